"""The tables that the queries read: three of random rows, and some of the samples' own."""

import enum
from dataclasses import dataclass


class Kind(enum.Enum):
    # An integer that no arithmetic here takes past 64 bits.
    SMALL = enum.auto()
    # A Unix time in nanoseconds. A sum of a few does not fit 64 bits.
    TIME = enum.auto()
    # A rounded average.
    REAL = enum.auto()
    TEXT = enum.auto()
    FLAG = enum.auto()


@dataclass(frozen=True)
class Value:
    """An expression, or the name of a column."""

    sql: str
    kind: Kind


@dataclass(frozen=True)
class Relation:
    """A query, or what stands after `FROM`."""

    sql: str
    columns: list[Value]
    # An upper bound, which keeps joins small.
    max_rows: int


FIRST_TIME = 1_700_000_000_000_000_000

# Few values, so that there are ties to group and rows to join.
LITERALS = {
    Kind.SMALL: ["-2", "0", "1", "2", "3", "7"],
    Kind.TIME: [str(FIRST_TIME + offset) for offset in range(16)],
    Kind.REAL: ["0.5", "1.0", "2.25"],
    Kind.TEXT: ["''", "'baseline'", "'wide'", "'MatMul'", "'é'", "'baseline_again'"],
    Kind.FLAG: ["true", "false"],
}


def columns(**kinds):
    return [Value(name, kind) for name, kind in kinds.items()]


RANDOM_COLUMNS = columns(k=Kind.SMALL, v=Kind.SMALL, s=Kind.TEXT, t=Kind.TIME, u=Kind.TIME)
RANDOM_TABLES = [
    Relation("sparse", RANDOM_COLUMNS, 24),
    Relation("dense", RANDOM_COLUMNS, 16),
    Relation("few", RANDOM_COLUMNS, 5),
]
NULL_SHARES = {"sparse": 0.25, "dense": 0, "few": 0.15}

# These are scans of Parquet or of decoded files, into which filters and limits are pushed.
SAMPLE_TABLES = [
    Relation("steps", columns(run=Kind.TEXT, step=Kind.SMALL, start_ns=Kind.TIME), 36),
    Relation("first_ops", columns(run=Kind.TEXT, op_type=Kind.TEXT, step=Kind.SMALL, exec_id=Kind.SMALL), 54),
]


def random_row(random, null_share):
    cells = ["NULL" if random.random() < null_share else random.choice(LITERALS[it.kind]) for it in RANDOM_COLUMNS]
    return f"({', '.join(cells)})"


def create_statements(random):
    """Each holds `{unsigned}` where the engine's name for an unsigned 64-bit integer goes."""
    statements = ["CREATE VIEW first_ops AS SELECT * FROM ops WHERE step < 3 AND exec_id % 74 < 6"]
    for table in RANDOM_TABLES:
        rows = [random_row(random, NULL_SHARES[table.sql]) for _ in range(table.max_rows - 1)]
        rows.append(rows[0])
        statements.append(
            f"CREATE TABLE {table.sql} AS SELECT k::BIGINT AS k, v::INT AS v, s::VARCHAR AS s, t::BIGINT AS t, "
            f"CAST(u AS {{unsigned}}) AS u FROM (VALUES {', '.join(rows)}) AS given(k, v, s, t, u)"
        )
    return statements
