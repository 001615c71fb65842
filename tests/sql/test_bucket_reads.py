"""Buckets and skewed values spare reading, and never change an answer. DuckDB is the oracle."""

import re
import shutil

import duckdb
import pytest

from harness.compare import mismatch

COLUMNS = "n INT, s STRING, d DECIMAL(25,2), day DATE, v INT"
SOURCE = """
    SELECT CASE WHEN i % 97 > 0 THEN CAST(i * {step} % 3001 - 1000 AS INT) END AS n,
           'a common prefix ' || n AS s, CAST(n AS DECIMAL(25,2)) AS d,
           DATE '2020-01-01' + n AS day, CAST(i AS INT) AS v
    FROM range({rows}) t(i)"""
SOURCES = {"a": SOURCE.format(step=7, rows=12000), "b": SOURCE.format(step=11, rows=2000)}
NO_MAP_JOIN = "SET hive.auto.convert.join=false"
JOINS = [
    "SELECT x.v, y.v FROM x JOIN y ON {on}",
    "SELECT x.v, y.v FROM x LEFT JOIN y ON {on} AND x.v > y.v WHERE x.v % 3 = 0",
    "SELECT x.v, y.v FROM y LEFT JOIN x ON {on}",
    "SELECT x.v, y.v FROM x FULL JOIN y ON {on}",
    "SELECT v FROM x WHERE EXISTS (SELECT 1 FROM y WHERE {on})",
    "SELECT v FROM y WHERE NOT EXISTS (SELECT 1 FROM x WHERE {on} AND x.v < 900)",
]


@pytest.fixture
def oracle(session, tmp_path):
    with duckdb.connect() as connection:
        for table, source in SOURCES.items():
            (tmp_path / table).mkdir()
            connection.execute(f"CREATE TABLE {table} AS {source}")
            connection.execute(f"COPY {table} TO ? (FORMAT parquet)", [str(tmp_path / table / "data")])
            session.run(
                f"CREATE EXTERNAL TABLE {table} ({COLUMNS}) STORED AS PARQUET LOCATION '{tmp_path / table}'"
            )
        connection.execute("CREATE TABLE x AS FROM a; CREATE TABLE y AS FROM b")
        yield connection


def create(session, table, layout, source):
    session.run(f"CREATE TABLE {table} ({COLUMNS}) {layout}", f"INSERT INTO {table} SELECT * FROM {source}")


def check(session, oracle, sql):
    """Returns the plan."""
    assert mismatch(session.execute(sql).rows, oracle.execute(sql).fetchall(), ordered=False) is None
    return "\n".join(session.column(f"EXPLAIN {sql}"))


def n_files(plan):
    return int(re.search(r"files: (\d+)", plan)[1])


@pytest.mark.sample
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("keys", "condition", "most_files"),
    [
        ("n", "n = -7", 1),
        ("n", "n IN (5, 12, NULL, 99999999999) AND v > 5", 2),
        ("n", "(n = 5 AND v > 9) OR (n = 6 AND v < 9000)", 2),
        ("n", "n = 5 OR v = 3", 16),
        ("n", "n IS NULL", 16),
        ("s", "s = 'a common prefix 20'", 1),
        ("d", "d = 20", 1),
        ("day", "day = DATE '2020-02-01'", 1),
        ("n, s", "n IN (3, 4) AND s = 'a common prefix 4'", 2),
        ("n, s", "n = 4", 16),
    ],
)
def test_bucket_pruning(session, oracle, version, keys, condition, most_files):
    create(
        session,
        "x",
        f"CLUSTERED BY ({keys}) INTO 16 BUCKETS TBLPROPERTIES ('bucketing_version'='{version}')",
        "a",
    )
    assert n_files(check(session, oracle, f"SELECT v FROM x WHERE {condition}")) <= most_files


def test_a_bucket_sample_reads_only_its_buckets(session, oracle):
    create(session, "x", "CLUSTERED BY (n) INTO 12 BUCKETS STORED AS ORC", "a")
    for n_samples, files in [(4, 3), (8, 3), (24, 1), (5, 12)]:
        samples = [
            f"SELECT v FROM x TABLESAMPLE (BUCKET {k + 1} OUT OF {n_samples}) t" for k in range(n_samples)
        ]
        assert sorted(int(v) for sql in samples for v in session.column(sql)) == list(range(12000))
        assert n_files("\n".join(session.column(f"EXPLAIN {samples[1]}"))) == files


def test_only_sealed_files_are_trusted(session, oracle, tmp_path):
    create(session, "x", f"CLUSTERED BY (n) INTO 4 BUCKETS STORED AS PARQUET LOCATION '{tmp_path}/x'", "a")
    create(session, "y", "CLUSTERED BY (n) INTO 4 BUCKETS", "b")
    shutil.copy(tmp_path / "b" / "data", tmp_path / "x" / "000001_0")
    oracle.execute("INSERT INTO x FROM b")
    session.run(NO_MAP_JOIN)
    for key in range(4):
        assert n_files(check(session, oracle, f"SELECT v FROM x WHERE n = {key}")) == 2
    assert "BucketMapJoin" not in check(session, oracle, JOINS[0].format(on="x.n = y.n"))
    for change in ["CLUSTERED BY (n) INTO 8 BUCKETS", "CLUSTERED BY (v) INTO 4 BUCKETS"]:
        session.run(f"ALTER TABLE y {change}")
        assert n_files(check(session, oracle, "SELECT v FROM y WHERE n = -989 AND v = 1")) == 4


@pytest.mark.parametrize(
    "setting",
    [
        pytest.param("skep.exec.batch.rows=4096", marks=pytest.mark.sample),
        "skep.exec.workers.per.query=3",
        "skep.exec.spill.force=true",
    ],
)
@pytest.mark.parametrize("keys", ["n", "s", "d", "day, s"])
@pytest.mark.parametrize("is_sorted", [False, True], ids=["hashed", "merged"])
def test_bucket_joins(session, oracle, is_sorted, keys, setting):
    order = f"SORTED BY ({keys})" if is_sorted else ""
    create(session, "x", f"CLUSTERED BY ({keys}) {order} INTO 8 BUCKETS STORED AS PARQUET", "a")
    create(session, "y", f"CLUSTERED BY ({keys}) {order} INTO 12 BUCKETS STORED AS ORC", "b WHERE v % 2 = 0")
    session.run("INSERT INTO y SELECT * FROM b WHERE v % 2 = 1", NO_MAP_JOIN, f"SET {setting}")
    on = " AND ".join(f"x.{key} = y.{key}" for key in keys.split(", "))
    for join in JOINS:
        plan = check(session, oracle, join.format(on=on))
        assert ("BucketMapJoin: true, buckets: 4" in plan, "Sorted Merge" in plan) == (True, is_sorted)


@pytest.mark.parametrize(
    ("layout", "on"),
    [
        ("CLUSTERED BY (n) INTO 4 BUCKETS TBLPROPERTIES ('bucketing_version'='1')", "x.n = y.n"),
        ("CLUSTERED BY (n) INTO 3 BUCKETS", "x.n = y.n"),
        ("CLUSTERED BY (v) INTO 4 BUCKETS", "x.n = y.n"),
        ("CLUSTERED BY (n, v) INTO 4 BUCKETS", "x.n = y.n"),
        ("CLUSTERED BY (n) INTO 4 BUCKETS", "x.n = y.n + 1"),
    ],
)
def test_unlike_buckets_are_not_joined_by_bucket(session, oracle, layout, on):
    create(session, "x", "CLUSTERED BY (n) INTO 4 BUCKETS", "a")
    create(session, "y", layout, "b")
    session.run(NO_MAP_JOIN)
    assert "BucketMapJoin" not in check(session, oracle, JOINS[0].format(on=on))


@pytest.mark.sample
def test_skewed_values_are_pruned(session, oracle):
    create(session, "x", "SKEWED BY (n) ON (5, 12, 19) STORED AS DIRECTORIES", "a")
    expected = {"n = 5": 1, "n IN (5, 19)": 2, "n = 6": 1, "n > 10": 3, "n IS NULL": 1, "n = 5 OR v = 1": 4}
    for condition, files in expected.items():
        assert n_files(check(session, oracle, f"SELECT v FROM x WHERE {condition}")) == files
    session.run("ALTER TABLE x SKEWED BY (n) ON (5, 6) STORED AS DIRECTORIES")
    assert n_files(check(session, oracle, "SELECT v FROM x WHERE n = 6")) == 3


@pytest.mark.parametrize("workers", [1, 3])
def test_small_files_are_read_once_each(session, tmp_path, workers):
    for n in range(3000):
        (tmp_path / f"{n:04}").write_text(f"{n}\n")
    (tmp_path / "1500 and large").write_text("0\n" * 3_000_000)
    session.run(
        f"CREATE EXTERNAL TABLE t (n INT) LOCATION '{tmp_path}'", f"SET skep.exec.workers.per.query={workers}"
    )
    assert session.execute("SELECT count(*), sum(n) FROM t").rows == [("3003000", str(sum(range(3000))))]
