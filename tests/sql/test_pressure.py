"""Hot keys, huge partitions and little memory must not change an answer. DuckDB gives the expected ones."""

import os
import time
from pathlib import Path

import duckdb
import pytest

from harness.client import FickleSession, SqlError
from harness.compare import mismatch
from harness.servers import Skep
from harness.usage import files_under, wait_until
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

# Nine rows in ten have k = 7, most have d = 5, and `v` has a long run of NULLs.
FACTS = """
SELECT i::INT AS id, if(hash(i, 1) % 10 > 0, 7, nullif(hash(i, 2) % 3000, 0))::INT AS k,
    if(hash(i, 3) % 3 > 0, 5, nullif(hash(i, 4) % 40, 0))::INT AS d,
    if(hash(i, 5) % 9 = 0 OR i BETWEEN 9000 AND 40000, NULL, hash(i, 6) % 1000)::INT AS v,
    'a text of some length ' || hash(i, 7) % 250000 AS s, if(i % 50000 = 77, NULL, i // 3)::BIGINT AS t,
    if(i % 90000 = 5, 'nan'::DOUBLE, nullif(hash(i, 8) % 100000, 3) / 7) AS x
FROM range({n_rows}) r(i)"""
COLUMNS = "id INT, k INT, d INT, v INT, s STRING, t BIGINT, x DOUBLE"
SIZES = {"facts": 600_000, "few": 3000}
MODES = {
    "default": [],
    "24MB": ["SET skep.exec.memory.limit=24MB", "SET skep.exec.threads=2"],
    "three-workers": ["SET skep.exec.workers.per.query=3", "SET hive.auto.convert.join=false"],
}
FORCED = ["SET skep.exec.spill.force=true"]
BY_KEY = "PARTITION BY k"
CALLS = [
    "row_number() OVER ({p} ORDER BY id)",
    "rank() OVER ({p} ORDER BY d)",
    "dense_rank() OVER ({p} ORDER BY d DESC NULLS FIRST)",
    "floor(percent_rank() OVER ({p} ORDER BY d) * 1000 + cume_dist() OVER ({p} ORDER BY d) * 777)",
    "ntile(13) OVER ({p} ORDER BY id)",
    "lag(v, 5000, -1) OVER ({p} ORDER BY id) + lead(id, 2) OVER ({p} ORDER BY id)",
    "sum(v) OVER ({p} ORDER BY d)",
    "count(v) OVER ({p} ORDER BY d RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
    "max(v) OVER ({p} ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING)",
    "min(t) OVER ({p} ORDER BY id ROWS BETWEEN 4 FOLLOWING AND UNBOUNDED FOLLOWING)",
    "sum(v) OVER ({p} ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING)",
    "sum(v) OVER ({p} ORDER BY t RANGE BETWEEN 900 PRECEDING AND 3 FOLLOWING)",
    "count(*) OVER ({p} ORDER BY t DESC NULLS LAST RANGE BETWEEN UNBOUNDED PRECEDING AND 40 FOLLOWING)",
    "last_value(v IGNORE NULLS) OVER ({p} ORDER BY id ROWS UNBOUNDED PRECEDING)",
    "first_value(v IGNORE NULLS) OVER ({p} ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
    "length(max(s) OVER ({p})) + count(v) OVER ({p})",
    "count(DISTINCT s) OVER ({p}) + sum(DISTINCT v) OVER ({p}) + count(v) OVER ({p})",
    "count(DISTINCT v % 5) OVER ({p} ORDER BY id ROWS BETWEEN 5 PRECEDING AND 1 FOLLOWING)",
    "count(v) OVER ({p} ORDER BY d RANGE BETWEEN 2 PRECEDING AND 1 PRECEDING) "
    "+ dense_rank() OVER ({p} ORDER BY d) + max(v) OVER ({p} ORDER BY d)",
    "sum(v) OVER ({p} ORDER BY v DESC NULLS FIRST RANGE BETWEEN CURRENT ROW AND 400 FOLLOWING)",
    "count(DISTINCT v) OVER ({p} ORDER BY d) "
    "+ sum(DISTINCT v) OVER ({p} ORDER BY d RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)",
    "lag(v, 50000) OVER ({p} ORDER BY id)",
]
# The second join key keeps the hot one from making every pair.
JOINS = [
    f"SELECT count(*), count(a.id), count(b.id), sum(a.id % 97 * (b.id % 89)) FROM {a} a {kind} JOIN {b} b "
    f"ON a.k = b.k AND {condition}"
    for kind in ("INNER", "LEFT", "RIGHT", "FULL")
    for a, b, condition in [("facts", "(SELECT k, min(id) id FROM few GROUP BY k)", "b.id < 2500")]
] + [
    "SELECT /*+ MAPJOIN(b) */ count(*), count(b.s), sum(b.id) FROM (SELECT * FROM few WHERE id < 40) a "
    "LEFT JOIN facts b ON a.k = b.k AND a.v = b.v + a.id % 2 * b.d",
    "SELECT /*+ MAPJOIN(b) */ count(*), count(b.s), sum(b.id) FROM (SELECT * FROM few WHERE id < 9) a "
    "LEFT JOIN facts b ON b.id < a.id * a.id OR b.id > 599000 + a.v",
    "SELECT count(*), sum(a.v), max(b.s) FROM facts a JOIN facts b ON a.t = b.t",
]
GROUPS = [
    "SELECT count(*), sum(n * n), sum(total % 11) FROM "
    "(SELECT s, count(*) n, sum(v) total FROM facts GROUP BY s) g",
    "SELECT d, count(DISTINCT s), count(DISTINCT k), count(DISTINCT t), sum(v), count(*) "
    "FROM facts GROUP BY d",
    "SELECT count(*), sum(a + b + c + n) FROM (SELECT sum(DISTINCT d) a, count(DISTINCT s) b, "
    "count(DISTINCT v) c, count(v) n FROM facts GROUP BY s, d) g",
    "SELECT count(*), count(s), count(k), sum(n * n) FROM "
    "(SELECT d, k, s, count(*) n FROM facts GROUP BY CUBE (d, k, s)) g",
    "SELECT count(*) FROM facts WHERE d = (SELECT DISTINCT d FROM few WHERE d = 9)",
]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """DuckDB with the tables, and the statements that declare them to skep."""
    folder, duck, statements = tmp_path_factory.mktemp("pressure"), duckdb.connect(), []
    for name, n_rows in SIZES.items():
        (folder / name).mkdir()
        duck.execute(f"CREATE TABLE {name} AS {FACTS.format(n_rows=n_rows)}")
        duck.execute(f"COPY {name} TO '{folder / name}/data' (FORMAT parquet, ROW_GROUP_SIZE 20480)")
        statements.append(
            f"CREATE EXTERNAL TABLE {name} ({COLUMNS}) STORED AS PARQUET LOCATION '{folder / name}'"
        )
    return duck, statements


def disagreements(session, duck, queries, ordered=False):
    found = {}
    for sql in queries:
        try:
            rows = session.execute(sql.replace(" IGNORE NULLS)", ", true)")).rows
            found[sql] = mismatch(rows, duck.execute(sql).fetchall(), ordered)
        except SqlError as error:
            found[sql] = str(error)
    return {sql: difference for sql, difference in found.items() if difference}


@pytest.mark.parametrize(
    ("table", "settings", "partition"),
    [
        pytest.param("few", FORCED, "", marks=pytest.mark.sample, id="forced"),
        pytest.param("few", FORCED, BY_KEY, marks=pytest.mark.sample, id="forced-by-key"),
        pytest.param("facts", MODES["24MB"], "", marks=pytest.mark.full, id="24MB"),
        pytest.param("facts", MODES["24MB"], BY_KEY, id="24MB-by-key"),
        pytest.param("facts", [], "", marks=pytest.mark.full, id="default"),
        pytest.param("facts", MODES["three-workers"], BY_KEY, marks=pytest.mark.full, id="workers-by-key"),
    ],
)
def test_huge_window_partitions(session, tables, table, settings, partition):
    duck, statements = tables
    session.run(*statements, *settings)
    digest = "SELECT count(w), sum(CAST(w AS BIGINT) % 1009 * (id % 1013)) FROM (SELECT id, {} w FROM {}) a"
    assert disagreements(session, duck, [digest.format(c.format(p=partition), table) for c in CALLS]) == {}


@pytest.mark.parametrize("mode", MODES)
def test_hot_keys_in_joins_and_groups(session, tables, mode):
    duck, statements = tables
    session.run(*statements, *MODES[mode])
    assert disagreements(session, duck, JOINS + GROUPS) == {}


@pytest.mark.parametrize(
    "key", ["t DESC NULLS LAST", "t DESC NULLS FIRST", "t NULLS LAST", "v NULLS FIRST", "x DESC NULLS LAST"]
)
def test_top_rows(session, tables, key):
    duck, statements = tables
    session.run(*statements)
    queries = [
        f"SELECT id, s FROM facts WHERE d <> 5 OR t IS NULL ORDER BY {key}, id LIMIT 30",
        f"SELECT a.id, b.id FROM facts a JOIN few b ON a.v = b.id ORDER BY a.{key}, a.id LIMIT 20 OFFSET 25",
    ]
    assert disagreements(session, duck, queries, ordered=True) == {}


def test_distinct_values_to_the_end_of_a_partition(session, tables):
    """Each frame has half the table's rows, on average."""
    duck, statements = tables
    session.run(*statements)
    call = "count(DISTINCT t) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)"
    expected = duck.execute("SELECT sum(n) FROM (SELECT max(id) + 1 n FROM facts WHERE t >= 0 GROUP BY t)")
    assert session.value(f"SELECT sum(x) FROM (SELECT {call} x FROM facts) w") == str(expected.fetchone()[0])


def test_top_rows_spare_the_scan_most_blocks(session, tables):
    session.run(*tables[1], "SET skep.exec.threads=2")
    plan = "\n".join(session.column("EXPLAIN ANALYZE SELECT s FROM facts ORDER BY id DESC LIMIT 5"))
    assert int(plan.partition("skipped rows=")[2].split()[0].rstrip(")")) > SIZES["facts"] * 0.8


@pytest.mark.parametrize("stored_as", ["PARQUET", "ORC", "TEXTFILE"])
def test_dynamic_partitions_are_written_within_the_limit(session, tables, tmp_path, stored_as):
    duck, statements = tables
    session.run(
        *statements,
        *MODES["24MB"],
        f"CREATE EXTERNAL TABLE t (id INT, s STRING) PARTITIONED BY (p INT) STORED AS {stored_as} "
        f"LOCATION '{tmp_path}'",
        "INSERT INTO t SELECT id, s, k % 90 FROM facts",
    )
    totals = "SELECT {}, count(*), sum(id), max(s) FROM {} GROUP BY {}"
    expected = duck.execute(totals.format("k % 90", "facts", "k % 90")).fetchall()
    assert mismatch(session.execute(totals.format("p", "t", "p")).rows, expected, ordered=False) is None
    assert len(files_under(tmp_path)) < 4 * len(expected)


def nicenesses(server):
    found = set()
    for worker in server.workers():
        for thread in Path(f"/proc/{worker}/task").iterdir():
            try:
                found.add(os.getpriority(os.PRIO_PROCESS, int(thread.name)) - os.nice(0))
            except ProcessLookupError:
                continue
    return found


@pytest.mark.sample
@pytest.mark.threads
def test_a_short_query_passes_long_ones(tmp_path):
    """Four endless queries fill the ordinary places, and two more wait ahead of the short one."""
    with Skep(tmp_path, {"skep.pool.max.queries": "5"}) as server, FickleSession(server.port) as session:
        session.run(CREATE_THOUSAND)
        operations = [session.start(ENDLESS_QUERY) for _ in range(6)]
        wait_until(lambda: max(nicenesses(server)) > 0)
        time.sleep(0.2)
        assert session.value("SELECT sum(n) FROM thousand") == str(sum(range(1000)))
        for operation in operations:
            session.cancel(operation)
        wait_until(lambda: nicenesses(server) <= {0})
        assert session.value("SELECT count(*) FROM thousand") == "1000"
