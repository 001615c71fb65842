"""Random views, inserts and queries. Rewriting on, rewriting off and DuckDB must agree."""

import os
import random
from dataclasses import dataclass, replace

import duckdb
import pytest

from harness.compare import mismatch
from harness.derived import rebuild, views_used

FIRST_SEED = int(os.environ.get("SKEP_SEED", "0"))
TABLES = ["t", "u", "w"]
INTEGERS = ["k", "a", "b"]
COLUMNS = "k INT, a INT, b BIGINT, d DECIMAL(5,2), s VARCHAR(5)"


@dataclass(frozen=True)
class Query:
    """Expressions name the relations {0}, {1}..., so that each spelling can have its own aliases."""

    tables: list[str]
    conditions: list[str]
    keys: list[str]
    calls: list[str] | None  # None if it has no groups.

    def sql(self, rng):
        aliases = rng.sample(["p", "q", "r", "x", "y"], len(self.tables))
        sources = [f"{table} {alias}" for table, alias in zip(self.tables, aliases, strict=True)]
        items = [f"{item} AS c{i}" for i, item in enumerate(self.keys + (self.calls or []))]
        text = f"SELECT {', '.join(items)} FROM {', '.join(rng.sample(sources, len(sources)))}"
        if self.conditions:
            text += f" WHERE {' AND '.join(rng.sample(self.conditions, len(self.conditions)))}"
        if self.calls is not None and self.keys:
            text += f" GROUP BY {', '.join(self.keys)}"
        return text.format(*aliases)


def column(rng, n_tables, names=(*INTEGERS, "d", "s")):
    return f"{{{rng.randrange(n_tables)}}}.{rng.choice(names)}"


def predicate(rng, subject):
    def value():
        return f"'{rng.randrange(5)}'" if subject.endswith(".s") else str(rng.randrange(5))

    return rng.choice(
        [
            f"{subject} {rng.choice(['<', '<=', '>', '>=', '=', '<>'])} {value()}",
            f"{subject} {rng.choice(['IN', 'NOT IN'])} ({value()}, {value()}, {value()})",
            f"{subject} BETWEEN {value()} AND {value()}",
            f"({subject} < {value()} OR {subject} {rng.choice(['IS NULL', f'> {value()}'])})",
            f"{subject} IS NOT NULL",
        ]
    )


def call(rng, n_tables):
    function = rng.choice(["sum", "count", "min", "max", "avg"])
    return f"{function}({column(rng, n_tables, [*INTEGERS, 'd'])})"


def make_view(rng):
    tables = rng.choices(TABLES, k=rng.randint(1, 3))
    n = len(tables)
    conditions = [f"{{{i}}}.{rng.choice(INTEGERS)} = {column(rng, i, INTEGERS)}" for i in range(1, n)]
    conditions += [predicate(rng, column(rng, n)) for _ in range(rng.randrange(3))]
    if rng.random() < 0.4:
        return Query(tables, conditions, sorted({column(rng, n) for _ in range(6)}), None)
    measure = column(rng, n, [*INTEGERS, "d"])
    calls = ["count(*)", f"sum({measure})", f"count({measure})", call(rng, n), call(rng, n)]
    return Query(tables, conditions, sorted({column(rng, n) for _ in range(rng.randrange(5))}), calls)


def make_query(rng, view):
    """One near the view, which it may or may not be able to answer."""
    n, conditions, tables = len(view.tables), list(view.conditions), list(view.tables)

    def near():
        return rng.choice(view.keys) if view.keys and rng.random() < 0.9 else column(rng, n)

    if conditions and rng.random() < 0.35:
        changed = conditions.pop(rng.randrange(len(conditions)))
        conditions.append(predicate(rng, changed.lstrip("(").split()[0]))
    conditions += [predicate(rng, near()) for _ in range(rng.choice([0, 0, 1, 2]))]
    keys = {near() for _ in range(rng.randrange(4))}
    if rng.random() < 0.3:
        tables.append(rng.choice(TABLES))
        joined = near()
        conditions.append(f"{joined} = {{{n}}}.{joined[-1]}")
        keys.add(f"{{{n}}}.{rng.choice(INTEGERS)}")
    query = Query(tables, conditions, sorted(keys), None)
    if view.calls is None and keys and rng.random() < 0.5:
        return query
    pool = [f"{function}({near()})" for function in ("min", "max", "count")] + [
        "count(*)",
        call(rng, len(tables)),
    ]
    if view.calls:
        pool += 2 * [*view.calls, view.calls[1].replace("sum", "avg")]
    return replace(query, calls=rng.sample(pool, rng.randint(1, 3)))


def insert(rng, table, engines):
    def cell(name):
        number = rng.randrange(5)
        return (
            "NULL"
            if rng.random() < 0.15
            else {"d": f"{number}.25", "s": f"'{number}'"}.get(name, str(number))
        )

    rows = [f"({', '.join(cell(name) for name in 'kabds')})" for _ in range(rng.randint(1, 14))]
    for engine in engines:
        engine.execute(f"INSERT INTO {table} VALUES {', '.join(rows)}")


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(0, marks=pytest.mark.sample),
        1,
        *(pytest.param(n, marks=pytest.mark.full) for n in range(2, 40)),
    ],
)
def test_random_views(server, session, database, seed):
    rng = random.Random(FIRST_SEED + seed)
    n_rewritten = n_incremental = 0
    with duckdb.connect() as oracle, server.session([f"USE {database}"]) as plain:
        plain.run("SET hive.materializedview.rewriting=false")
        for table in TABLES:
            for engine in (session, oracle):
                engine.execute(f"CREATE TABLE {table} ({COLUMNS})")
            insert(rng, table, [session, oracle])
        for _ in range(8):
            view = make_view(rng)
            text = view.sql(rng)
            session.run(
                f"CREATE MATERIALIZED VIEW v STORED AS {rng.choice(['ORC', 'PARQUET', 'TEXTFILE'])} AS {text}"
            )
            for table in rng.sample(TABLES, rng.randrange(3)):
                insert(rng, table, [session, oracle])
            n_incremental += rebuild(server.port, f"{database}.v") == "incrementally"
            assert not mismatch(
                session.execute("SELECT * FROM v").rows, oracle.execute(text).fetchall(), False
            ), text
            for query in (make_query(rng, view).sql(rng) for _ in range(12)):
                ours, theirs = session.execute(query), plain.execute(query)
                assert ours.types == theirs.types, f"{text}\n{query}"
                assert sorted(ours.rows, key=repr) == sorted(theirs.rows, key=repr), f"{text}\n{query}"
                assert not mismatch(ours.rows, oracle.execute(query).fetchall(), False), f"{text}\n{query}"
                n_rewritten += bool(views_used(session, query))
            session.run("DROP MATERIALIZED VIEW v")
    assert n_rewritten >= 10 and (n_incremental or seed > 1)
