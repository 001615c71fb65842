"""Materialized views over a transactional table, in a metastore that a Hive with transactions uses too."""

import pytest

from harness.derived import views_used
from harness.servers import HIVE_TRANSACTIONS, Hive, MariaDb, Skep

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]

QUERY = "SELECT k, sum(n) AS s FROM t GROUP BY k"
TRANSACTIONAL = "STORED AS ORC TBLPROPERTIES ('transactional'='true')"


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    with MariaDb(folder / "mariadb") as mariadb:
        skep = Skep(folder / "skep", mariadb.metastore_settings())
        mariadb.init_metastore(home=skep.home)
        with (
            skep,
            Hive(folder / "hive", mariadb.hive_settings(skep.home / "warehouse") | HIVE_TRANSACTIONS) as hive,
        ):
            yield skep, hive


def test_neither_trusts_the_others_build(skep, first, second, agreed):
    skep.run(f"CREATE TABLE t (k INT, n INT) {TRANSACTIONAL}", "INSERT INTO t VALUES (1, 1), (2, 0)")
    first.run(f"CREATE MATERIALIZED VIEW v {TRANSACTIONAL} AS {QUERY}")
    for total, engine in enumerate([second, first, first, second], start=1):
        skep.run("INSERT INTO t VALUES (2, 1)")
        rows = [("1", "1"), ("2", str(total))]
        assert agreed(QUERY) == rows
        engine.run("ALTER MATERIALIZED VIEW v REBUILD")
        assert agreed("SELECT * FROM v") == rows
        assert views_used(skep, QUERY) == (["v"] if engine is skep else [])
    second.run("DROP MATERIALIZED VIEW v", "DROP TABLE t")
