"""Native functions against DuckDB's answers to the same questions in plain SQL, under each configuration."""

import duckdb
import pytest

from harness.compare import mismatch
from harness.native import definitions
from harness.workloads import CONFIGURATIONS

ROWS = """
    SELECT i AS id, (hash(i, 1) % 9000)::INT AS many, (hash(i, 2) % 5)::INT AS few,
        if(hash(i, 3) % 7 = 0, NULL, hash(i, 4) % 100)::INT AS x, (hash(i, 5) % 4)::SMALLINT AS w,
        if(hash(i, 6) % 9 = 0, NULL, repeat('ab ', (hash(i, 7) % 3)::INT) || hash(i, 8) % 999999999999) AS s
    FROM range(30000) t(i)"""
MACROS = [
    "distance(x, y) AS sqrt(x::DOUBLE * x + y::DOUBLE * y)",
    "weighted_mean(x, w) AS sum(x * w) / nullif(sum(if(x IS NULL, 0, w)), 0)",
    "debt(x) AS nullif(-count(*), -13)",
    "last_text(s) AS max(s)",
    "same(x) AS x",
]
SAME_IN_BOTH = [
    "SELECT count(distance(x, w)), sum(floor(distance(x, 4) * 8)) FROM t WHERE distance(few, w) > 2",
    "SELECT distance(few, w), count(*) FROM t GROUP BY distance(few, w)",
    "SELECT count(*) FROM t a JOIN t b ON same(a.id) = b.many WHERE same(b.s) LIKE 'ab%'",
    "SELECT weighted_mean(x, w), debt(x), last_text(s) FROM t",
    "SELECT weighted_mean(x, w), debt(x), last_text(s) FROM t WHERE x > 1000",
    "SELECT many, weighted_mean(x, w), debt(x), last_text(s), count(*) FROM t GROUP BY many",
    "SELECT few, debt(s) FROM t GROUP BY few HAVING debt(s) < -6000",
    "SELECT few, w, debt(x), weighted_mean(x, 2) FROM t GROUP BY ROLLUP (few, w)",
    "SELECT few, debt(x), count(DISTINCT x), count(DISTINCT w) FROM t GROUP BY few",
    "SELECT id, (SELECT debt(x) FROM t b WHERE b.id < 13 * a.id AND b.id < 14) FROM t a WHERE id < 3",
    "SELECT id, (SELECT debt(x) FROM t b WHERE b.many = a.id) FROM t a WHERE id BETWEEN 8990 AND 9010",
]
FRAMES = [
    "PARTITION BY many",
    "PARTITION BY few ORDER BY id",
    "ORDER BY id ROWS BETWEEN 5 PRECEDING AND 2 PRECEDING",
    "PARTITION BY few ORDER BY many RANGE BETWEEN 3 PRECEDING AND 3 FOLLOWING",
]
WORDS = "(SELECT id, unnest(string_split(s, ' ')) AS word FROM t)"
PAIRS = [
    *((sql, sql) for sql in SAME_IN_BOTH),
    *(
        (
            f"SELECT id, debt(x) OVER f, last_text(s) OVER f FROM t WHERE id < 6000 WINDOW f AS ({frame})",
            f"SELECT id, nullif(-count(*) OVER f, -13), max(s) OVER f "
            f"FROM t WHERE id < 6000 WINDOW f AS ({frame})",
        )
        for frame in FRAMES
    ),
    ("SELECT few, debt_of_rows(*) FROM t GROUP BY few", "SELECT few, -count(*) FROM t GROUP BY few"),
    (
        "SELECT few, debt(DISTINCT x), debt(DISTINCT w), debt(x) FROM t GROUP BY few",
        "SELECT few, -count(DISTINCT (x, 1)), -count(DISTINCT w), -count(*) FROM t GROUP BY few",
    ),
    (
        "SELECT id, debt(DISTINCT x) OVER (PARTITION BY few ORDER BY id) FROM t WHERE id < 900",
        "SELECT id, nullif(-count(DISTINCT (x, 1)) OVER (PARTITION BY few ORDER BY id), -13) "
        "FROM t WHERE id < 900",
    ),
    (
        "SELECT length(word), count(*), sum(id) FROM t LATERAL VIEW words(s) v GROUP BY length(word)",
        f"SELECT length(word), count(*), sum(id) FROM {WORDS} GROUP BY length(word)",
    ),
    (
        "SELECT count(*), count(i), sum(i), sum(id) "
        "FROM t LATERAL VIEW OUTER series(x * w) v WHERE id < 3000",
        "SELECT sum(greatest(n, 1)), sum(n), sum(n * (n - 1) // 2), sum(id * greatest(n, 1)) "
        "FROM (SELECT id, coalesce(x * w, 0) AS n FROM t WHERE id < 3000)",
    ),
    (
        "SELECT count(*), sum(i) FROM (SELECT series(10000)) s",
        "SELECT count(*), sum(i) FROM range(10000) s(i)",
    ),
]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """The statement that makes it, and DuckDB's answers."""
    folder = tmp_path_factory.mktemp("rows")
    with duckdb.connect() as oracle:
        oracle.execute(f"CREATE TABLE t AS {ROWS}")
        for part in range(3):
            oracle.execute(f"COPY (FROM t WHERE id % 3 = {part}) TO '{folder}/{part}' (FORMAT parquet)")
        for macro in MACROS:
            oracle.execute(f"CREATE MACRO {macro}")
        answers = [oracle.execute(sql).fetchall() for _, sql in PAIRS]
    columns = "id BIGINT, many INT, few INT, x INT, w SMALLINT, s STRING"
    return f"CREATE EXTERNAL TABLE t ({columns}) STORED AS PARQUET LOCATION '{folder}'", answers


@pytest.mark.parametrize(
    "configuration",
    [
        pytest.param(name, marks=[pytest.mark.sample, pytest.mark.threads] if name == "spill" else [])
        for name in CONFIGURATIONS
    ],
)
def test_answers(session, example, probes, table, configuration):
    create, answers = table
    session.run(
        create,
        *definitions(example, "distance", "weighted_mean", "words"),
        *definitions(probes, "same", "debt", "debt_of_rows", "last_text", "series"),
        *CONFIGURATIONS[configuration],
    )
    for (sql, _), expected in zip(PAIRS, answers, strict=True):
        assert mismatch(session.execute(sql).rows, expected, ordered=False) is None, sql
