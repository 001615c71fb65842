"""Nested, correlated subqueries must give the answers of SQLite, which runs them row by row as written."""

import contextlib
import os
import random
import sqlite3
from collections import Counter

import pytest

from harness.client import SqlError

FIRST_SEED = int(os.environ.get("SKEP_SEED", "0"))
TABLE_ROWS = {"r": 9, "s": 6, "t": 3, "nothing_here": 0}
QUERIES_PER_SEED = 40


def table_statements():
    draw = random.Random(1)
    for table, n_rows in TABLE_ROWS.items():
        yield f"CREATE TABLE {table} (id INT, a INT, b INT)"
        values = ["NULL", "0", "1", "1", "2", "3"]
        rows = [f"({i}, {draw.choice(values)}, {draw.choice(values)})" for i in range(n_rows)]
        if rows:
            yield f"INSERT INTO {table} VALUES {', '.join(rows)}"


class Maker:
    """Each method takes the columns in scope, innermost last, and how many more levels it may nest."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.n_aliases = 0

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def alias(self):
        self.n_aliases += 1
        return f"x{self.n_aliases}"

    def column(self, scope):
        return self.random.choice(self.pick(scope, scope[-2:]))

    def value(self, scope, depth):
        if depth and self.random.random() < 0.3:
            return self.pick(
                lambda: self.scalar(scope, depth - 1),
                lambda: f"CASE ({self.test(scope, depth)}) WHEN true THEN 1 WHEN false THEN 0 END",
            )
        column = self.column(scope)
        return self.pick(column, column, column, f"{column} + {self.column(scope)}", f"coalesce({column}, 1)")

    def test(self, scope, depth):
        if not depth or self.random.random() < 0.4:
            operator = self.pick("=", "=", "=", "<", ">=", "<>")
            return f"{self.column(scope[-2:])} {operator} {self.value(scope, depth)}"
        negation = self.pick("", "NOT ")
        return self.pick(
            lambda: f"{negation}EXISTS ({self.query(scope, depth - 1, 1)})",
            lambda: f"{self.column(scope)} {negation}IN ({self.query(scope, depth - 1, 1)})",
            lambda: f"({self.test(scope, depth)} {self.pick('AND', 'OR')} {self.test(scope, depth - 1)})",
        )

    def table(self, scope, depth):
        alias = self.alias()
        if depth and self.random.random() < 0.25:
            source = f"({self.query(scope, depth - 1, 2)})"
        else:
            source = self.pick("r", "r", "r", "s", "s", "s", "t", "t", "nothing_here")
        return f"{source} {alias}", [f"{alias}.a", f"{alias}.b"]

    def rows(self, scope, depth):
        """FROM and WHERE, and their own columns."""
        source, own = self.table(scope, depth)
        if self.random.random() < 0.25:
            right, columns = self.table(scope, depth)
            own += columns
            kind = self.pick("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
            source += f" {kind} {right} ON {self.test(scope + own, 0)}"
        tests = [self.test(scope + own, depth) for _ in range(self.pick(0, 1, 1, 1, 2))]
        return f"FROM {source}{' WHERE ' * bool(tests)}{' AND '.join(tests)}", own

    def aggregate(self, own):
        name = self.pick("count", "min", "max", "sum")
        return self.pick("count(*)", f"{name}({self.pick('', '', 'DISTINCT ')}{self.column(own)})")

    def scalar(self, scope, depth):
        if self.random.random() < 0.2:
            alias = self.alias()
            value = self.value([*scope, f"{alias}.a", f"{alias}.b"], depth)
            return f"(SELECT {value} FROM s {alias} WHERE {alias}.id = {self.column(scope)})"
        rows, own = self.rows(scope, depth)
        added = self.pick("", "", f" + {self.column(scope)}")
        having = self.pick("", "", "", f" HAVING {self.aggregate(own)} <> 1")
        return f"(SELECT {self.aggregate(own)}{added} {rows}{having})"

    def select(self, scope, depth, width):
        rows, own = self.rows(scope, depth)
        shape = self.pick("plain", "plain", "plain", "distinct", "grouped", "total")
        if shape == "grouped":
            key = self.column(own)
            items = [self.aggregate(own), self.value([*scope, key], depth)]
            self.random.shuffle(items)
            rows += f" GROUP BY {key}"
            rows += self.pick("", lambda: f" HAVING {self.test([*scope, key, key], depth)}")
        elif shape == "total":
            items = [self.aggregate(own), self.aggregate(own)]
        else:
            items = [self.value(scope + own, depth) for _ in range(width)]
        named = ", ".join(f"{item} AS {name}" for item, name in zip(items, "ab"[:width], strict=False))
        return f"SELECT {'DISTINCT ' * (shape == 'distinct')}{named} {rows}"

    def query(self, scope, depth, width):
        query = self.select(scope, depth, width)
        if self.random.random() < 0.15:
            operator = self.pick("UNION ALL", "UNION", "INTERSECT", "EXCEPT")
            query += f" {operator} {self.select(scope, 0, width)}"
        return query


@pytest.fixture
def oracle(session):
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        for statement in table_statements():
            connection.execute(statement)
            session.run(statement)
        yield connection


def seeds():
    for number in range(60):
        marks = [pytest.mark.sample] * (number < 2) + [pytest.mark.full] * (number >= 10)
        yield pytest.param(FIRST_SEED + number, marks=marks)


@pytest.mark.parametrize("seed", list(seeds()))
def test_nested_subqueries(session, oracle, seed):
    maker = Maker(seed)
    for number in range(QUERIES_PER_SEED):
        sql = maker.query([], 1 + number % 3, 2)
        expected = [tuple(None if cell is None else str(cell) for cell in row) for row in oracle.execute(sql)]
        assert Counter(session.execute(sql).rows) == Counter(expected), sql


@pytest.mark.parametrize("seed", list(seeds()))
@pytest.mark.usefixtures("oracle")
def test_damaged_queries_fail_cleanly(session, seed):
    """Words are swapped for others of the query or for awkward ones, so that many still parse."""
    maker = Maker(seed)
    awkward = ["NULL", "*", "'x'", "1.5", "true", "count(*)", "(1, 2)", "grouping__id", "current_date", "a"]
    awkward += ["rank() OVER (ORDER BY a)", "sum(b) OVER ()", "explode(array(a))", "array(a)[0]", "map(a, b)"]
    awkward += [
        "named_struct('f', a).f",
        "rank(1) WITHIN GROUP (ORDER BY a)",
        "input__file__name",
        "corr(a, b)",
    ]
    for _ in range(5 * QUERIES_PER_SEED):
        ending = maker.pick(
            "", " ORDER BY a + 1 , 2", " WITH ROLLUP", " LIMIT 1", " QUALIFY row_number() OVER () = b"
        )
        words = (maker.query([], 2, 2) + ending).replace("(", " ( ").replace(")", " ) ").split()
        columns = [at for at, word in enumerate(words) if "." in word]
        for at in maker.random.choices(columns or [0], k=maker.pick(1, 2)):
            words[at] = maker.random.choice(maker.pick(awkward, words))
        sql = " ".join(words)
        try:
            session.execute(sql)
        except SqlError as error:
            assert error.state[:2] in ("42", "21", "0A"), f"{sql}\n{error}"


@pytest.mark.usefixtures("oracle")
@pytest.mark.parametrize(
    ("sql", "nearest"),
    [
        ("SELECT * FROM nothing_hree", "nothing_here"),
        ("DESCRIBE nothing_hree", "nothing_here"),
        ("ALTER TABLE nothing_hree ADD COLUMNS (z INT)", "nothing_here"),
        ("TRUNCATE TABLE nothing_hree", "nothing_here"),
        ("SELECT totl FROM (SELECT a AS total FROM r) q", "total"),
        ("SELECT q.totals FROM (SELECT a AS total FROM r) q", "total"),
        ("SELECT named_struct('alpha', 1).alpah", "alpha"),
        ("SELECT coalese(a, b) FROM r", "coalesce"),
        ("SELECT row_numbr() OVER () FROM r", "row_number"),
    ],
)
def test_misspelt_names_get_the_nearest(session, sql, nearest):
    with pytest.raises(SqlError, match=f"did you mean '{nearest}'"):
        session.execute(sql)
