"""Rows that crowd into one key, or come a partition at a time, must not exhaust time or memory."""

import duckdb
import pytest

from harness.compare import mismatch

pytestmark = pytest.mark.sample
TABLE_ROWS = {"big": 1_000_000, "small": 300_000}


@pytest.fixture(scope="module")
def oracle(shared_server, tmp_path_factory):
    with duckdb.connect() as connection, shared_server.session(["CREATE DATABASE skew"]) as session:
        for table, n_rows in TABLE_ROWS.items():
            folder = tmp_path_factory.mktemp(table)
            connection.execute(
                f"CREATE TABLE {table} AS SELECT i AS id, IF(i % 100 = 0, i, NULL) AS rare, "
                f"IF(i % 1000 = 0, '{table}', 'kind ' || i % 3) AS kind FROM range({n_rows}) t(i)"
            )
            connection.execute(f"COPY {table} TO ? (FORMAT parquet)", [str(folder / "data")])
            session.run(
                f"CREATE EXTERNAL TABLE skew.{table} (id BIGINT, rare BIGINT, kind STRING) "
                f"STORED AS PARQUET LOCATION '{folder}'"
            )
        yield connection


def check(server, oracle, sql, *settings):
    with server.session(["USE skew", "SET hive.query.timeout.seconds=20", *settings]) as session:
        assert mismatch(session.execute(sql).rows, oracle.execute(sql).fetchall(), ordered=True) is None


@pytest.mark.parametrize(("outer", "inner"), [("big", "small"), ("small", "big")])
@pytest.mark.parametrize(
    "condition",
    [
        "kind IN (SELECT kind FROM {})",
        "NOT EXISTS (SELECT 1 FROM {} b WHERE b.kind = a.kind)",
        "id < 5 OR kind NOT IN (SELECT kind FROM {})",
    ],
)
def test_subquery_with_few_keys(server, oracle, outer, inner, condition):
    check(server, oracle, f"SELECT count(*), sum(id) FROM {outer} a WHERE {condition.format(inner)}")


def test_outer_join_with_mostly_null_keys(server, oracle):
    sql = (
        "SELECT count(*), sum(a.id), sum(b.id), max(a.kind), max(b.kind) "
        "FROM big a FULL JOIN big b ON a.rare = b.rare"
    )
    check(server, oracle, sql, "SET skep.exec.memory.limit=32MB")


def test_groups_that_arrive_a_partition_at_a_time(server, oracle):
    groups = "SELECT count(*) n FROM big GROUP BY concat(repeat(kind, 30), id)"
    settings = ["SET skep.exec.memory.limit=40MB", "SET skep.exec.workers.per.query=2"]
    check(server, oracle, f"SELECT count(*), max(n) FROM ({groups}) t", *settings)


def test_subquery_keeps_one_row_of_each_key(server, oracle):
    sql = "SELECT count(*), sum(id) FROM big WHERE id < 5 OR kind IN (SELECT kind FROM big WHERE id % 3 > 0)"
    check(server, oracle, sql, "SET skep.exec.memory.limit=16MB")
