"""Values, conditions, aggregates and window functions over the columns of one `FROM`."""

from .tables import LITERALS, Kind, Value

COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]
FRAME_BOUNDS = [
    "UNBOUNDED PRECEDING",
    "2 PRECEDING",
    "1 PRECEDING",
    "CURRENT ROW",
    "1 FOLLOWING",
    "2 FOLLOWING",
    "UNBOUNDED FOLLOWING",
]


def listed(values):
    return ", ".join(value.sql for value in values)


def sort_keys(random, expressions):
    return ", ".join(
        f"{sql} {random.choice(['ASC', 'DESC'])} NULLS {random.choice(['FIRST', 'LAST'])}" for sql in expressions
    )


class Scope:
    def __init__(self, random, columns):
        self.random = random
        self.columns = columns

    def chance(self, probability):
        return self.random.random() < probability

    def some_columns(self, at_most):
        return self.random.sample(self.columns, self.random.randint(1, min(at_most, len(self.columns))))

    def column(self, *kinds):
        """A column of one of these kinds, or a literal if there is none."""
        fitting = [column for column in self.columns if not kinds or column.kind in kinds]
        return self.random.choice(fitting) if fitting else Value(self.literal(kinds[0]), kinds[0])

    def literal(self, kind):
        return self.random.choice(LITERALS[kind])

    def operand(self, kind):
        return self.column(kind).sql if self.chance(0.5) else self.literal(kind)

    def value(self):
        """Most often a bare column, since only that carries a key along."""
        column = self.column()
        if self.chance(0.7):
            return column
        if self.chance(0.15):
            return Value(f"({self.condition()})", Kind.FLAG)
        other = self.operand(column.kind)
        forms = [
            f"coalesce({column.sql}, {other})",
            f"nullif({column.sql}, {other})",
            f"CASE WHEN {self.condition()} THEN {column.sql} ELSE {other} END",
            f"CASE WHEN {self.condition()} THEN {column.sql} END",
        ]
        if column.kind == Kind.SMALL:
            forms += [f"({column.sql} + {other})", f"({column.sql} - {other})", f"({column.sql} % 3 * -2)"]
        if column.kind == Kind.TEXT:
            forms += [f"({column.sql} || {other})", f"substr({column.sql}, 1, 1)"]
        return Value(self.random.choice(forms), column.kind)

    def condition(self):
        if self.chance(0.25):
            return f"({self.condition()} {self.random.choice(['AND', 'OR', 'OR'])} {self.condition()})"
        if self.chance(0.1):
            return f"NOT ({self.condition()})"
        column = self.column()
        negation = self.random.choice(["", "NOT "])
        first, second = self.operand(column.kind), self.operand(column.kind)
        forms = [
            f"({column.sql} {self.random.choice(COMPARISONS)} {first})",
            f"({column.sql} {self.random.choice(COMPARISONS)} {self.literal(column.kind)})",
            f"({column.sql} IS {negation}NULL)",
            f"({column.sql} {negation}IN ({first}, {second}{', NULL' if self.chance(0.15) else ''}))",
            f"({column.sql} {negation}BETWEEN {first} AND {second})",
        ]
        if column.kind == Kind.TEXT:
            forms.append(f"({column.sql} {negation}LIKE '%e%')")
        return self.random.choice(forms)

    def aggregate(self, over=""):
        """With `over`, it is a window function."""
        distinct = "DISTINCT " if self.chance(0.25) else ""
        clauses = f" FILTER (WHERE {self.condition()})" if self.chance(0.15) else ""
        clauses += over
        function = self.random.choice(["count(*)", "count", "sum", "sum", "sum", "min", "max", "avg"])
        if function == "count(*)":
            return Value(f"count(*){clauses}", Kind.SMALL)
        if function == "count":
            return Value(f"count({distinct}{self.value().sql}){clauses}", Kind.SMALL)
        if function == "avg":
            # DataFusion has no avg(DISTINCT …) over a frame that slides.
            distinct = "" if over else distinct
            average = f"avg({distinct}{self.column(Kind.SMALL).sql}){clauses}"
            # An average such as 3.3375 lies half way, and its last bit would decide how it is rounded.
            return Value(f"round({average} + 1e-9, 3)", Kind.REAL)
        if function == "sum":
            argument = self.column(Kind.TIME if self.chance(0.15) else Kind.SMALL)
        else:
            argument = self.column(Kind.SMALL, Kind.TIME, Kind.REAL, Kind.TEXT)
        return Value(f"{function}({distinct}{argument.sql}){clauses}", argument.kind)

    def partition(self):
        return f"PARTITION BY {listed(self.some_columns(2))} " if self.chance(0.5) else ""

    def frame(self, units, bounds=FRAME_BOUNDS):
        start = self.random.randrange(len(bounds) - 1)
        end = self.random.randrange(max(start, 1), len(bounds))
        return f" {units} BETWEEN {bounds[start]} AND {bounds[end]}"

    def window_of_peers(self):
        """A window function that gives the same value to rows that tie."""
        if self.chance(0.15):
            return self.aggregate(f" OVER ({self.partition()})")
        keys = self.some_columns(self.random.choice([1, 1, 2]))
        window = f"{self.partition()}ORDER BY {sort_keys(self.random, [key.sql for key in keys])}"
        if self.chance(0.25):
            return Value(f"{self.random.choice(['rank', 'dense_rank'])}() OVER ({window})", Kind.SMALL)
        if self.chance(0.15):
            window += self.frame("GROUPS")
        elif self.chance(0.3):
            takes_offsets = [key.kind for key in keys] == [Kind.SMALL]
            window += self.frame("RANGE", FRAME_BOUNDS if takes_offsets else FRAME_BOUNDS[::3])
        return self.aggregate(f" OVER ({window})")

    def windows_of_rows(self):
        """Window functions that tell rows apart. They share an order by all the columns, so only equal rows tie."""
        keys = self.random.sample([column.sql for column in self.columns], len(self.columns))
        window = f"{self.partition()}ORDER BY {sort_keys(self.random, keys)}"
        column = self.column()
        shift = self.random.choice(["lag", "lead"])
        pick = self.random.choice([f"first_value({column.sql})", f"last_value({column.sql})"])
        functions = [
            Value(f"row_number() OVER ({window})", Kind.SMALL),
            Value(f"ntile(3) OVER ({window})", Kind.SMALL),
            Value(f"{shift}({column.sql}, {self.random.randint(1, 2)}) OVER ({window})", column.kind),
            Value(f"{pick} OVER ({window}{self.frame('ROWS')})", column.kind),
            Value(f"nth_value({column.sql}, 2) OVER ({window}{self.frame('ROWS')})", column.kind),
            self.aggregate(f" OVER ({window}{self.frame('ROWS')})"),
            self.aggregate(f" OVER ({window}{self.frame('ROWS')})"),
        ]
        return self.random.sample(functions, self.random.randint(1, 2))
