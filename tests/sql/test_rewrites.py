"""The optimizer keeps the meaning of deeply nested queries over tables full of repeats and NULLs."""

import itertools
import os
import random

import duckdb
import pytest

from harness.compare import mismatch
from harness.workloads import CONFIGURATIONS

FIRST_SEED = int(os.environ.get("SKEP_SEED", "0"))
QUERIES_PER_SEED = 25
TABLE_ROWS = {"r": 14, "s": 9, "t": 5, "u": 1}
VARIANTS = ["default", "default", "shuffle-joins", "two-workers", "unoptimized"]


class NestedQueryMaker:
    """Every relation has the integer columns a, b and c, so that any can stand anywhere."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.tables = list(TABLE_ROWS)

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def column(self, aliases):
        return f"{self.pick(*aliases)}.{self.pick('a', 'a', 'b', 'c')}"

    def value(self, aliases):
        column = self.column(aliases)
        if self.random.random() < 0.7:
            return column
        return self.pick(
            f"({self.pick(0, 1, 2)} + 0)",
            f"({column} + {self.column(aliases)})",
            f"coalesce({column}, 1)",
            lambda: f"CASE WHEN {self.condition(aliases)} THEN {column} ELSE {self.pick(2, 'NULL')} END",
        )

    def condition(self, aliases):
        column, number = self.column(aliases), self.pick(0, 1, 2, 3)
        return self.pick(
            f"{column} {self.pick('=', '<>', '<=', '>=')} {number}",
            f"{column} {self.pick('=', '<=', '<>')} {self.column(aliases)}",
            f"{column} IS {self.pick('', 'NOT ')}NULL",
            f"{column} {self.pick('', 'NOT ')}IN ({number}, 1, {self.pick(2, 4, 4, 'NULL')})",
            lambda: f"{self.value(aliases)} < {number + 1}",
            lambda: f"({self.condition(aliases)} {self.pick('OR', 'OR', 'AND')} {self.condition(aliases)})",
            lambda: f"NOT ({self.condition(aliases)})",
        )

    def subquery_condition(self, aliases, depth):
        alias, source = self.relation(depth)
        outer, negation = self.column(aliases), self.pick("", "NOT ")
        correlated = f"FROM {source} WHERE {alias}.a = {outer}"
        test = self.pick(
            f"{outer} {negation}IN (SELECT {alias}.b FROM {source})",
            f"{negation}EXISTS (SELECT 1 {correlated})",
            f"{negation}EXISTS (SELECT 1 {correlated} AND {alias}.b <> {self.column(aliases)})",
            f"{self.column(aliases)} >= (SELECT {self.pick('min', 'count')}({alias}.b) {correlated})",
            f"{outer} <= (SELECT max({alias}.c) FROM {source})",
        )
        return self.pick(test, test, lambda: f"({test} OR {self.condition(aliases)})")

    def relation(self, depth):
        alias = f"x{next(self.numbers)}"
        is_table = depth == 0 or self.random.random() < 0.5
        return alias, f"{self.pick(*self.tables) if is_table else f'({self.query(depth - 1)})'} {alias}"

    def source(self, depth):
        alias, sql = self.relation(depth)
        aliases = [alias]
        for _ in range(self.pick(0, 1, 1, 2, 3)):
            alias, relation = self.relation(depth)
            left, right = self.value(aliases), self.column([alias])
            aliases.append(alias)
            on = f"{left} {self.pick('=', '=', '=', '=', 'IS NOT DISTINCT FROM')} {right}"
            on = self.pick(on, on, lambda: f"({on}) AND {self.condition(aliases)}")  # noqa: B023
            sql += f" {self.pick('INNER', 'INNER', 'LEFT', 'LEFT', 'RIGHT', 'FULL')} JOIN {relation} ON {on}"
        conditions = [self.condition(aliases) for _ in range(self.pick(0, 0, 1, 1, 2))]
        conditions += [self.subquery_condition(aliases, depth) for _ in range(self.pick(0, 0, 0, 1))]
        return aliases, f"FROM {sql} WHERE {' AND '.join(conditions)}" if conditions else f"FROM {sql}"

    def aggregate(self, aliases):
        function = self.pick("count", "count", "sum", "min", "max")
        call = self.pick("count(*)", *[f"{function}({self.pick('', 'DISTINCT ')}{self.value(aliases)})"] * 3)
        return f"CAST({call} % 5 AS INT)"

    def window(self, aliases):
        """Ties in its order do not change any of these."""
        call = self.pick("rank()", "count(*)", f"max({self.value(aliases)})")
        partition = self.pick("", *[f"PARTITION BY {self.column(aliases)}"] * 3)
        return f"CAST({call} OVER ({partition} ORDER BY {self.column(aliases)} NULLS LAST) % 5 AS INT)"

    def select(self, depth):
        aliases, source = self.source(depth)
        n_keys = self.pick(None, None, None, 0, 1, 2)
        if n_keys is None:
            a, b, c = (self.value(aliases) for _ in range(3))
            c = self.pick(c, c, c, self.window(aliases))
            return f"SELECT {self.pick('', '', '', 'DISTINCT ')}{a} AS a, {b} AS b, {c} AS c {source}"
        keys = [self.column(aliases) for _ in range(n_keys)]
        a, b, c = keys + [self.aggregate(aliases) for _ in range(3 - n_keys)]
        grouping = self.pick("{}", "{}", "{}", "ROLLUP({})", "CUBE({})").format(
            ", ".join(dict.fromkeys(keys))
        )
        return f"SELECT {a} AS a, {b} AS b, {c} AS c {source}" + f" GROUP BY {grouping}" * bool(keys)

    def query(self, depth):
        order = "ORDER BY a NULLS FIRST, b DESC NULLS LAST, c NULLS LAST"
        return self.pick(
            *[lambda: self.select(depth)] * 4,
            lambda: f"{self.select(depth)} {self.pick('UNION', 'UNION ALL')} {self.select(depth)}",
            lambda: f"SELECT * FROM ({self.select(depth)}) q {order} LIMIT 6 OFFSET {self.pick(0, 2)}",
        )

    def statement(self):
        shared = self.query(0)
        self.tables = [*TABLE_ROWS, "w", "w"]
        query = self.query(self.pick(0, 1, 1, 2))
        self.tables = list(TABLE_ROWS)
        return f"WITH w AS ({shared}) SELECT a, b, c, count(*) FROM ({query}) q GROUP BY a, b, c"


@pytest.fixture(scope="module")
def oracle(shared_server):
    draw = random.Random(0).choice
    with duckdb.connect() as connection, shared_server.session() as session:
        connection.execute("PRAGMA disable_optimizer")
        session.run("CREATE DATABASE rewrites", "USE rewrites")
        for table, n_rows in TABLE_ROWS.items():
            rows = [f"({', '.join(draw(['NULL', *'01234']) for _ in 'abc')})" for _ in range(n_rows)]
            for engine in (connection, session):
                engine.execute(f"CREATE TABLE {table} (a INT, b INT, c INT)")
                for part in filter(None, (rows[::2], rows[1::2])):
                    engine.execute(f"INSERT INTO {table} VALUES {', '.join(part)}")
        yield connection
        session.run("DROP DATABASE rewrites CASCADE")


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(n, marks=[pytest.mark.sample] * (n < 5) + [pytest.mark.full] * (n >= 15))
        for n in range(200)
    ],
)
def test_nested_queries(server, oracle, seed):
    maker = NestedQueryMaker(FIRST_SEED + seed)
    with server.session(["USE rewrites", *CONFIGURATIONS[VARIANTS[seed % len(VARIANTS)]]]) as session:
        for _ in range(QUERIES_PER_SEED):
            sql = maker.statement()
            print(sql)
            assert mismatch(session.execute(sql).rows, oracle.execute(sql).fetchall(), ordered=False) is None


def test_a_total_does_not_pass_over_a_part_that_overflows(session):
    """The total has 39 digits, and Hive's manual makes a DECIMAL that does not fit NULL."""
    rows = ", ".join([f"(1, {'9' * 38}BD)"] * 20 + ["(2, 5BD)"] * 20)
    session.run(
        "CREATE TABLE t (k INT, x DECIMAL(38,0))",
        f"INSERT INTO t VALUES {rows}",
        "CREATE TABLE u AS SELECT DISTINCT k FROM t",
    )
    assert session.column("SELECT sum(x) FROM t GROUP BY ROLLUP (k) ORDER BY k") == [None, "100", None]
    assert session.value("SELECT sum(x) FROM t JOIN u ON t.k = u.k") is None
    assert session.execute("SELECT sum(x), count(DISTINCT k) FROM t").rows == [(None, "2")]
