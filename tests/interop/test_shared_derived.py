"""Indexes and materialized views in a metastore that Hive uses too."""

import pytest

from harness.client import SqlError
from harness.derived import ALWAYS_INDEX, fact, indexes_used, views_used

pytestmark = pytest.mark.full

QUERY = "SELECT k, sum(n) AS s FROM t GROUP BY k"


@pytest.fixture(autouse=True)
def table(skep):
    skep.run("CREATE TABLE t (k INT, n INT)", "INSERT INTO t VALUES (1, 1), (1, 2), (2, 5)", ALWAYS_INDEX)


def test_hive_sees_an_index_as_a_table(skep, hive, agreed):
    create = "CREATE INDEX i ON TABLE t (k) AS 'COMPACT' IN TABLE own"
    query = "SELECT n FROM t WHERE k = 2"
    skep.run(create)
    assert agreed("SELECT k, size(`_offsets`) FROM own") == [("1", "2"), ("2", "1")]
    hive.run("INSERT INTO t VALUES (2, 6)")
    assert agreed(query) == [("5",), ("6",)] and indexes_used(skep, query) == ["i"]
    hive.run("DROP TABLE own")
    assert skep.column("SHOW INDEX ON t") == [] and agreed(query) == [("5",), ("6",)]
    skep.run(create)
    hive.run("DROP TABLE t")
    skep.run("DROP TABLE own")


def test_each_rebuilds_and_drops_the_others_view(skep, first, second, agreed):
    first.run(f"CREATE MATERIALIZED VIEW v DISABLE REWRITE PARTITIONED ON (k) AS {QUERY}")
    assert second.column("SHOW MATERIALIZED VIEWS") == ["v"]
    assert fact(second, "v", "Table Type") == "MATERIALIZED_VIEW"
    with pytest.raises(SqlError, match="materialized view"):
        second.run("DROP TABLE t")
    for total, engine in enumerate([second, first, second], start=6):
        skep.run("INSERT INTO t VALUES (2, 1)")
        engine.run("ALTER MATERIALIZED VIEW v REBUILD")
        assert agreed("SELECT k, s FROM v") == [("1", "3"), ("2", str(total))]
        skep.run("ALTER MATERIALIZED VIEW v ENABLE REWRITE")
        assert views_used(skep, QUERY) == (["v"] if engine is skep else [])
        assert agreed(QUERY) == [("1", "3"), ("2", str(total))]
    second.run("DROP MATERIALIZED VIEW v")
    first.run("DROP TABLE t")
