"""Percentiles of groups whose values several threads have gathered, against DuckDB."""

import duckdb
import pytest

from harness.compare import mismatch
from harness.workloads import CONFIGURATIONS

pytestmark = pytest.mark.sample
ROWS = """SELECT i AS id, CAST(hash(i) % 100003 AS BIGINT) AS dense,
    IF(i % 7 = 0 OR i < 150000, NULL, i) AS sparse,
    IF(hash(i, 1) % 10 = 0, i % 3, 3) AS kind FROM range(400000) t(i)"""


@pytest.fixture(scope="module")
def oracle(shared_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    with duckdb.connect() as connection, shared_server.session(["CREATE DATABASE percentiles"]) as session:
        connection.execute(f"CREATE TABLE numbers AS {ROWS}")
        connection.execute("COPY numbers TO ? (FORMAT parquet, ROW_GROUP_SIZE 10000)", [str(folder / "data")])
        connection.execute("CREATE MACRO percentile(x, p) AS quantile_cont(x, p)")
        session.run(
            "CREATE EXTERNAL TABLE percentiles.numbers (id BIGINT, dense BIGINT, sparse BIGINT, kind BIGINT) "
            f"STORED AS PARQUET LOCATION '{folder}'"
        )
        yield connection


@pytest.mark.parametrize("configuration", ["default", "small-batches", "two-workers", "spill"])
@pytest.mark.parametrize(
    "key", ["id < 0", "kind", "id < 25000", "id % 1000", "id % 9000", "CAST(kind AS STRING)"]
)
def test_by_key(server, oracle, key, configuration):
    sql = (
        "SELECT percentile(dense, 0.95), percentile(id, 0), percentile(id, 0.5), percentile(sparse, 0.25), "
        "percentile(sparse, 1), count(sparse), max(CAST(dense AS STRING)) "
        f"FROM numbers GROUP BY {key} ORDER BY min(id)"
    )
    with server.session(["USE percentiles", *CONFIGURATIONS[configuration]]) as session:
        assert mismatch(session.execute(sql).rows, oracle.execute(sql).fetchall(), ordered=True) is None
