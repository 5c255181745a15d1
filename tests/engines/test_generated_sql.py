"""Generated queries give the same rows in steplake and in DuckDB.

STEPLAKE_SQL_SEED chooses other data and queries, and STEPLAKE_SQL_COUNT how many with rows each setting gets.
"""

import os
from collections import Counter
from random import Random

import pyarrow as pa
import pytest
from generated_sql import queries, tables
from support import SAMPLES, DuckDB, attach, steplake

SEED = os.environ.get("STEPLAKE_SQL_SEED", "0")
COUNT = int(os.environ.get("STEPLAKE_SQL_COUNT", "120"))
LOGS = SAMPLES / "recorded/logs"

# Each setting gets other plans. Under a limit, for one, joins merge sorted rows and do not hash them.
SETTINGS = {
    "one_thread": ["--threads", "1"],
    "four_threads": ["--threads", "4"],
    "memory_limit": ["--threads", "2", "--memory-limit", "1G"],
}

# An error is no wrong answer, but an engine that refused everything must not pass.
MAX_REFUSED_SHARE = 0.05


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    dataset = tmp_path_factory.mktemp("generated") / "lake"
    steplake("export", "--parquet", dataset, LOGS)
    return dataset


def rows_of(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def answers_of_duckdb(random, duckdb):
    """Queries, each with its rows, until COUNT have any. A third have none, and those prove less."""
    answers = []
    with_rows_count = 0
    generated = queries.generate(random)
    while with_rows_count < COUNT:
        query = next(generated)
        for view in query.views:
            duckdb.run(view)
        rows = duckdb.connection.execute(query.sql).fetchall()
        answers.append((query, rows))
        with_rows_count += bool(rows)
    return answers


def answers_of_steplake(setup, generated, arguments, folder):
    """For each query its rows, or the text of its error. One shell runs them all."""
    lines = [".timer off", *(f"{statement};" for statement in setup)]
    for index, query in enumerate(generated):
        lines += [f"{view};" for view in query.views]
        # The error for this command, which does not exist, parts one query's errors from the next one's.
        lines += [f".save {index}.arrow", f"{query.sql};", ".next"]
    ran = steplake("shell", *arguments, input="\n".join(lines).encode(), cwd=folder, exits=(1,))
    assert "panicked" not in ran.stderr
    *errors, _ = ran.stderr.split("error: there is no command `.next`")
    assert len(errors) == len(generated)
    answers = []
    for index, error in enumerate(errors):
        result = folder / f"{index}.arrow"
        if result.exists():
            answers.append(rows_of(pa.ipc.open_file(result.read_bytes()).read_all()))
        else:
            answers.append(error[error.index("error: ") :].strip())
    return answers


def difference(actual, expected, is_ordered):
    """Says how the rows differ, if they do. Numbers are compared by value, whatever their types."""
    extra, missing = Counter(actual) - Counter(expected), Counter(expected) - Counter(actual)
    if extra or missing:
        return f"only in steplake: {list(extra.elements())[:5]}\nonly in DuckDB: {list(missing.elements())[:5]}"
    if is_ordered and actual != expected:
        return "the rows are in another order"
    return None


@pytest.mark.parametrize("setting", SETTINGS)
def test_generated_queries_give_the_rows_that_duckdb_gives(setting, dataset, tmp_path):
    random = Random(f"{SEED} {setting}")
    setup = tables.create_statements(random)
    duckdb = attach(DuckDB(), dataset)
    for statement in setup:
        duckdb.run(statement.format(unsigned="UBIGINT"))
    generated, expected_answers = zip(*answers_of_duckdb(random, duckdb), strict=True)

    source = LOGS if setting == "one_thread" else dataset
    our_setup = [statement.format(unsigned="BIGINT UNSIGNED") for statement in setup]
    answers = answers_of_steplake(our_setup, generated, [*SETTINGS[setting], source], tmp_path)

    wrong, refused = [], []
    overflow_count = with_rows_count = 0
    for query, answer, expected in zip(generated, answers, expected_answers, strict=True):
        text = ";\n".join([*query.views, query.sql])
        if not isinstance(answer, str):
            with_rows_count += bool(expected)
            if problem := difference(answer, expected, query.is_ordered):
                wrong.append(f"{text}\n{problem}")
        elif "a sum does not fit" in answer:
            # DuckDB adds in 128 bits.
            overflow_count += 1
        else:
            refused.append(f"{text}\n{answer}")

    print(f"{setting}: {len(wrong)} wrong, {len(refused)} refused, {overflow_count} overflowed, of {len(generated)}")
    assert not wrong, "\n\n".join([*setup, *sorted(wrong, key=len)])
    assert len(refused) <= MAX_REFUSED_SHARE * len(generated), "\n\n".join(refused)
    assert with_rows_count >= 0.8 * COUNT, "too few queries gave any rows to compare"
