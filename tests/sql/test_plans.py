"""The optimizer makes the choices that speed depends on, and keeps the answers while it does."""

import re
from pathlib import Path

import duckdb
import pytest

from harness.client import SqlError
from harness.compare import mismatch

TABLES = {
    "sale": "SELECT i AS id, i % 5000 AS item, i * 7 % 20000 AS buyer, CAST(i % 50 AS INT) AS qty "
    "FROM range(200000) t(i)",
    "item": "SELECT i AS id, i % 100 AS brand, 'item ' || i AS name FROM range(5000) t(i)",
    "buyer": "SELECT i AS id, i % 10 AS city FROM range(30000) t(i)",
}
COLUMNS = {
    "sale": "id BIGINT, item BIGINT, buyer BIGINT, qty INT",
    "item": "id BIGINT, brand BIGINT, name STRING",
    "buyer": "id BIGINT, city BIGINT",
}


@pytest.fixture(scope="module")
def oracle(shared_server, tmp_path_factory):
    with duckdb.connect() as connection, shared_server.session(["CREATE DATABASE plans"]) as session:
        for table, source in TABLES.items():
            folder = tmp_path_factory.mktemp(table)
            connection.execute(f"CREATE TABLE {table} AS {source}")
            connection.execute(f"COPY {table} TO ? (FORMAT parquet)", [str(folder / "data")])
            session.run(
                f"CREATE EXTERNAL TABLE plans.{table} ({COLUMNS[table]}) "
                f"STORED AS PARQUET LOCATION '{folder}'"
            )
        yield connection
        session.run("DROP DATABASE plans CASCADE")


@pytest.fixture
def analyze(server, oracle):
    """Checks a query's answer against DuckDB's, and returns its EXPLAIN ANALYZE."""
    with server.session(["USE plans"]) as session:

        def run(sql):
            assert mismatch(session.execute(sql).rows, oracle.execute(sql).fetchall(), ordered=False) is None
            return "\n".join(session.column(f"EXPLAIN ANALYZE {sql}"))

        yield run


def scans(plan, table):
    """The estimated and actual rows of each scan of a table."""
    pattern = rf"TableScan \(rows=(\d+) actual rows=(\d+).*\n *table: plans\.{table},"
    return [(int(estimated), int(actual)) for estimated, actual in re.findall(pattern, plan)]


def test_a_sample_sees_through_functions_and_correlation(analyze):
    [(estimated, actual)] = scans(
        analyze("SELECT count(*) FROM item WHERE name LIKE '%7' AND brand % 10 = 7"), "item"
    )
    assert actual == 500
    assert 400 < estimated < 600


def test_a_small_side_filters_an_aggregated_subquery(analyze):
    plan = analyze(
        "SELECT count(*) FROM sale s, item i WHERE s.item = i.id AND i.brand = 7 "
        "AND s.id > (SELECT min(o.id) FROM sale o WHERE o.item = i.id)"
    )
    assert [actual for _, actual in scans(plan, "sale")] == [2000, 2000]


def test_tables_are_joined_by_their_keys_in_any_written_order(analyze):
    plan = analyze(
        "SELECT city, count(*) FROM item i, buyer b, sale s "
        "WHERE (s.item = i.id AND s.buyer = b.id AND brand = 1) "
        "OR (s.item = i.id AND s.buyer = b.id AND brand = 2) "
        "GROUP BY city"
    )
    assert plan.count("Inner Join, keys") == 2
    assert "brand IN (1, 2)" in plan


@pytest.mark.parametrize(("test", "kind"), [("EXISTS", "Right Semi"), ("NOT EXISTS", "Right Anti")])
def test_a_semi_join_builds_from_its_smaller_side(analyze, test, kind):
    assert kind in analyze(
        f"SELECT count(*) FROM buyer b WHERE city = 3 AND {test} (SELECT 1 FROM sale s WHERE s.buyer = b.id)"
    )


@pytest.mark.parametrize(
    ("condition", "kind"), [("s.qty > 45", "Inner Join"), ("s.buyer IS NULL", "Anti Join")]
)
def test_a_predicate_ends_an_outer_join(analyze, condition, kind):
    plan = analyze(
        f"SELECT count(*), max(s.id) FROM buyer b LEFT JOIN sale s ON s.buyer = b.id WHERE {condition}"
    )
    assert kind in plan
    assert "Outer" not in plan


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN"])
def test_early_aggregation(analyze, join):
    plan = analyze(
        f"SELECT b.id, count(*), count(qty), sum(qty), min(qty) FROM buyer b {join} sale s ON s.buyer = b.id "
        "GROUP BY b.id"
    )
    assert "mode: hash, keys: buyer," in plan


@pytest.mark.parametrize(
    "sets", ["ROLLUP(qty, item % 4)", "CUBE(qty, item)", "GROUPING SETS ((qty), (item))"]
)
def test_grouping_sets_copy_groups_and_not_rows(analyze, sets):
    plan = analyze(f"SELECT qty, count(*), sum(id), max(buyer) FROM sale GROUP BY {sets}")
    assert max(map(int, re.findall(r"Expand Operator .* actual rows=(\d+)", plan))) <= 20000


def test_a_shared_query_is_filtered_for_all_of_its_readers(analyze):
    plan = analyze(
        "WITH total AS (SELECT buyer, qty, sum(id) AS n FROM sale GROUP BY buyer, qty) "
        "SELECT count(*) FROM total a JOIN total b ON a.buyer + 7 = b.buyer "
        "WHERE a.qty = 1 AND a.n > 5 AND b.qty = 2"
    )
    assert [actual for _, actual in scans(plan, "sale")] == [8000]


def test_partitions_are_pruned_across_a_join(session):
    session.run(
        "CREATE TABLE p (n INT) PARTITIONED BY (day INT)",
        *(f"INSERT INTO p PARTITION (day={day}) VALUES ({day}0)" for day in range(1, 5)),
    )
    sql = "SELECT a.n + b.n FROM p a JOIN p b ON a.day = b.day WHERE a.day IN (2, 3) ORDER BY 1"
    assert session.column(sql) == ["40", "60"]
    assert "\n".join(session.column(f"EXPLAIN {sql}")).count("partitions read: 2 (day=2, day=3)") == 2
    assert re.findall(r"@p@([^\"]+)", session.value(f"EXPLAIN DEPENDENCY {sql}")) == ["day=2", "day=3"]


def test_what_may_fail_meets_only_the_rows_that_it_was_given(server, oracle):
    with server.session(["USE plans"]) as session:
        rows = "SELECT s.item AS item FROM sale s JOIN item i ON s.item = i.id AND i.name = 'item 3'"
        assert session.value(f"SELECT count(*) FROM ({rows}) q WHERE assert_true(item = 3) IS NULL") == "40"


def test_only_optional_passes_can_be_disabled(session):
    session.run("SET skep.optimizer.disabled.passes=add_exchanges")
    with pytest.raises(SqlError, match="add_exchanges"):
        session.execute("SELECT 1")
    session.run("SET skep.optimizer.disabled.passes=order_joins")
    assert session.value("SELECT 1") == "1"


UNION_BRANCHES = [
    "SELECT id FROM sale WHERE qty = 1 AND item < 99",
    "SELECT buyer FROM sale",
    "SELECT max(id) FROM sale WHERE qty = 2",
    "SELECT sum(qty) FROM sale GROUP BY buyer",
    "SELECT s.id FROM sale s JOIN item i ON s.item = i.id WHERE i.brand = 3",
    "SELECT s.id FROM sale s JOIN item i ON s.item = i.id WHERE i.name = 'absent'",
    "SELECT count(*) FROM (SELECT id FROM sale LIMIT 7) t",
    "SELECT id FROM (SELECT id FROM sale ORDER BY buyer, id LIMIT 5) t",
    "SELECT rank() OVER (PARTITION BY item ORDER BY id) FROM sale WHERE id > 190000",
]


@pytest.mark.sample
def test_the_branches_of_a_union_share_one_scan(analyze):
    plan = analyze(" UNION ALL ".join([*UNION_BRANCHES, "SELECT id FROM buyer"]))
    assert re.findall(r"shared scan: (\d+)", plan) == ["1"] * len(UNION_BRANCHES)


def test_a_union_reads_its_table_once(own_server, tmp_path):
    (tmp_path / "t").mkdir()
    (tmp_path / "t" / "rows").write_text("".join(f"{n}\n" for n in range(1_000_000)))
    create = f"CREATE EXTERNAL TABLE t (n INT) LOCATION '{tmp_path}/t'"
    with own_server.session(["SET hive.llap.io.enabled=false", create]) as session:

        def bytes_read():
            counts = [Path(f"/proc/{pid}/io").read_text() for pid in own_server.workers()]
            return sum(int(re.search(r"rchar: (\d+)", text)[1]) for text in counts)

        session.execute("SELECT max(n) FROM t")
        before = bytes_read()
        branches = [f"SELECT count(*) FROM t WHERE n % 10 <= {k}" for k in range(10)]
        rows = session.execute(" UNION ALL ".join(branches)).rows
        assert [int(count) for (count,) in rows] == list(range(100_000, 1_000_001, 100_000))
        assert 1 <= (bytes_read() - before) / (tmp_path / "t" / "rows").stat().st_size < 2


def test_a_limit_in_a_correlated_subquery_counts_for_each_row(analyze):
    analyze(
        "SELECT i.id, (SELECT s.id + 1 FROM sale s WHERE s.item = i.id ORDER BY s.id DESC LIMIT 1 OFFSET 2) "
        "FROM item i WHERE brand = 3"
    )
