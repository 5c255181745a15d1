"""Random queries whose rows the SQL standard settles, so that two engines must agree on them.

`tables` has the data, `expressions` makes what goes into a clause, and `queries` puts clauses together.

What is left to each dialect is never generated:

- `/`, which rounds integers down in steplake and not in DuckDB;
- an `ORDER BY` without `NULLS FIRST` or `NULLS LAST`;
- `+`, `-` and `*` of numbers that could overflow, and sums of numbers that were rounded;
- `LIMIT`, `row_number` or a `ROWS` frame over an order that has ties between different rows.
"""
