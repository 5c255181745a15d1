"""Whole queries, built from the inside out."""

import itertools
from dataclasses import dataclass, replace

from .expressions import COMPARISONS, Scope, listed, sort_keys
from .tables import RANDOM_TABLES, SAMPLE_TABLES, Kind, Relation, Value

MAX_JOINED_ROWS = 20_000
JOINS = ["JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN"]
EQUALITIES = ["=", "=", "IS NOT DISTINCT FROM"]
SET_OPERATORS = ["UNION", "UNION ALL", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"]


@dataclass(frozen=True)
class Query:
    # The statements that make its views. They must run first.
    views: list[str]
    sql: str
    # Whether the order of its rows is part of the answer.
    is_ordered: bool


def generate(random):
    """Yields queries without end."""
    numbers = itertools.count()
    while True:
        yield Builder(random, numbers).build()


def positions(relation):
    return [str(index + 1) for index in range(len(relation.columns))]


class Builder:
    """Makes one query. A method's `depth` is how many levels of queries may still be nested in what it makes."""

    def __init__(self, random, numbers):
        self.random = random
        self.numbers = numbers
        self.views = []
        self.common_tables = []
        self.named = []

    def chance(self, probability):
        return self.random.random() < probability

    def new_name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def build(self):
        if self.chance(0.15):
            query = self.random.choice([self.grouped, self.windowed])(self.name(self.regrouped_join()))
        else:
            query = self.query(self.random.choice([0, 1, 1, 2, 2]))
        is_ordered = self.chance(0.4)
        sql = self.ordered(query) if is_ordered else query.sql
        return Query(self.views, self.with_common_tables(sql), is_ordered)

    def with_common_tables(self, sql):
        return f"WITH {', '.join(self.common_tables)} {sql}" if self.common_tables else sql

    def ordered(self, query):
        keys = self.random.sample(positions(query), len(query.columns))
        return f"{query.sql} ORDER BY {sort_keys(self.random, keys)}"

    def query(self, depth):
        shapes = [self.plain, self.grouped, self.grouped, self.windowed, self.combined, self.with_subquery]
        source = self.source(depth)
        if self.chance(0.45):
            source = self.join(source, self.source(depth))
            if self.chance(0.35):
                source = self.join(source, self.source(0))
        query = self.random.choice(shapes)(source)
        if self.chance(0.1):
            limit = f"LIMIT {self.random.randint(1, 9)} OFFSET {self.random.choice([0, 0, 2])}"
            return replace(query, sql=f"SELECT * FROM ({self.ordered(query)} {limit}) AS {self.new_name('r')}")
        return query

    # What follows FROM.

    def source(self, depth):
        if self.named and self.chance(0.15):
            return self.alias(self.random.choice(self.named))
        if depth == 0 or self.chance(0.2):
            return self.alias(self.random.choice(RANDOM_TABLES * 2 + SAMPLE_TABLES))
        return self.name(self.query(depth - 1))

    def name(self, query):
        """Makes a query into a subquery, a common table expression or a view."""
        if self.chance(0.5):
            return self.alias(replace(query, sql=f"({query.sql})"))
        name = self.new_name("q")
        if self.chance(0.75):
            self.common_tables.append(f"{name} AS ({query.sql})")
        else:
            self.views.append(f"CREATE VIEW {name} AS {self.with_common_tables(query.sql)}")
        self.named.append(replace(query, sql=name))
        return self.alias(self.named[-1])

    def alias(self, relation):
        alias = self.new_name("r")
        columns = [Value(f"{alias}.{column.sql}", column.kind) for column in relation.columns]
        return Relation(f"{relation.sql} AS {alias}", columns, relation.max_rows)

    def match(self, left, right, comparison="="):
        """A condition between a column of each side."""
        pairs = [(a, b) for a in left.columns for b in right.columns if a.kind == b.kind]
        if not pairs:
            return f"(({left.columns[0].sql} IS NULL) = ({right.columns[0].sql} IS NULL))"
        a, b = self.random.choice(pairs)
        return f"({a.sql} {comparison} {b.sql})"

    def join(self, left, right):
        max_rows = (left.max_rows + 1) * (right.max_rows + 1)
        if max_rows > MAX_JOINED_ROWS:
            return left
        columns = left.columns + right.columns
        kind = self.random.choice(JOINS)
        sql = f"{left.sql} {kind} {right.sql}"
        if kind != "CROSS JOIN":
            comparison = self.random.choice(COMPARISONS if self.chance(0.25) else EQUALITIES)
            sql += f" ON {self.match(left, right, comparison)}"
            if self.chance(0.3):
                sql += f" {self.random.choice(['AND', 'AND', 'OR'])} {Scope(self.random, columns).condition()}"
        return Relation(sql, columns, max_rows)

    # The shapes of a SELECT.

    def select(self, values, source, condition=None, clauses="", distinct=False):
        if condition is None and self.chance(0.3):
            condition = Scope(self.random, source.columns).condition()
        # The same few names recur in every query, as they do in SQL that people write.
        columns = [Value(f"c{index}", value.kind) for index, value in enumerate(values)]
        items = ", ".join(f"{value.sql} AS {column.sql}" for value, column in zip(values, columns, strict=True))
        sql = f"SELECT {'DISTINCT ' if distinct else ''}{items} FROM {source.sql}"
        if condition:
            sql += f" WHERE {condition}"
        return Relation(sql + clauses, columns, source.max_rows)

    def values(self, source):
        scope = Scope(self.random, source.columns)
        return [scope.value() for _ in range(self.random.randint(1, 3))]

    def plain(self, source):
        return self.select(self.values(source), source, distinct=self.chance(0.5))

    def grouped(self, source):
        scope = Scope(self.random, source.columns)
        aggregates = [scope.aggregate() for _ in range(self.random.randint(1, 3))]
        if self.chance(0.2):
            label = Value(scope.literal(Kind.TEXT), Kind.TEXT)
            return self.select([label, *aggregates] if self.chance(0.5) else aggregates, source)
        keys = scope.some_columns(2)
        grouping = listed(keys)
        max_rows = source.max_rows
        if self.chance(0.1):
            grouping = f"{self.random.choice(['ROLLUP', 'CUBE'])} ({grouping})"
            max_rows = 3 * max_rows + 1
        elif self.chance(0.2):
            keys[0] = scope.value()
            grouping = ", ".join(str(index + 1) for index in range(len(keys)))
        clauses = f" GROUP BY {grouping}"
        if self.chance(0.2):
            clauses += f" HAVING {Scope(self.random, [scope.aggregate(), *aggregates]).condition()}"
        query = self.select(keys + aggregates, source, clauses=clauses, distinct=self.chance(0.1))
        return replace(query, max_rows=max_rows)

    def windowed(self, source):
        scope = Scope(self.random, source.columns)
        functions = [scope.window_of_peers() for _ in range(self.random.randint(1, 2))]
        if self.chance(0.4):
            functions[1:] = scope.windows_of_rows()
        clauses = ""
        if self.chance(0.15):
            clauses = f" QUALIFY {functions[-1].sql} {self.random.choice(['<=', '=', '>'])} "
            clauses += scope.literal(functions[-1].kind)
        return self.select(scope.some_columns(2) + functions, source, clauses=clauses, distinct=self.chance(0.1))

    def combined(self, source):
        left = self.select(self.values(source), source)
        other = self.source(0)
        scope = Scope(self.random, other.columns)
        right = self.select([scope.column(column.kind) for column in left.columns], other)
        sql = f"{left.sql} {self.random.choice(SET_OPERATORS)} {right.sql}"
        return Relation(sql, left.columns, left.max_rows + right.max_rows)

    def with_subquery(self, source):
        inner = self.source(0)
        outer_scope, inner_scope = Scope(self.random, source.columns), Scope(self.random, inner.columns)
        conditions = [self.match(inner, source)] if self.chance(0.6) else []
        if self.chance(0.4):
            conditions.append(inner_scope.condition())
        rest = f"FROM {inner.sql} WHERE {' AND '.join(conditions) or 'true'}"
        values = self.values(source)
        aggregate = inner_scope.aggregate()
        scalar = Value(f"(SELECT {aggregate.sql} {rest})", aggregate.kind)
        if self.chance(0.25):
            return self.select([*values, scalar], source)
        negation = self.random.choice(["", "NOT "])
        column = outer_scope.column()
        condition = self.random.choice(
            [
                f"{negation}EXISTS (SELECT 1 {rest})",
                f"{column.sql} {negation}IN (SELECT {inner_scope.column(column.kind).sql} {rest})",
                f"{outer_scope.column(scalar.kind).sql} {self.random.choice(COMPARISONS)} {scalar.sql}",
            ]
        )
        if self.chance(0.3):
            condition = f"({condition}) {self.random.choice(['AND', 'OR'])} {outer_scope.condition()}"
        return self.select(values, source, condition)

    def regrouped_join(self):
        """Totals, joined back to rows and grouped more finely. It is common in analyses, and rare by chance."""
        table = self.source(0)
        scope = Scope(self.random, table.columns)
        key = scope.column(Kind.SMALL, Kind.TEXT)
        totals = self.name(self.select([key, scope.aggregate()], table, clauses=" GROUP BY 1"))
        rows = self.source(0)
        joined = self.join(totals, rows)
        scope = Scope(self.random, joined.columns)
        keys = [totals.columns[0], joined.columns[-1] if self.chance(0.5) else scope.column()]
        return self.select([*keys, scope.aggregate()], joined, clauses=" GROUP BY 1, 2")
