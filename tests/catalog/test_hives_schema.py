"""A metastore with the column types and indexes that Hive's own scripts give it, where skep's differ."""

import pytest

from harness.client import SqlError
from harness.paths import ROOT
from harness.servers import MariaDb, Skep
from harness.sqllogic import Player

pytestmark = pytest.mark.parametrize("metastore", [MariaDb], indirect=True, ids=["mariadb"])
NAME = "metastore_of_hive"


@pytest.fixture(scope="module")
def server(metastore, tmp_path_factory):
    metastore.init_metastore(NAME)
    tables = metastore.sql(
        "SELECT DISTINCT table_name FROM information_schema.columns "
        f"WHERE table_schema = '{NAME}' AND character_set_name = 'utf8mb4'"
    )
    script = [f"ALTER TABLE {table} CONVERT TO CHARACTER SET latin1 COLLATE latin1_bin" for [table] in tables]
    numbers = [
        f"MODIFY {name} DOUBLE(53,4)" for name in ("DOUBLE_LOW_VALUE", "DOUBLE_HIGH_VALUE", "AVG_COL_LEN")
    ]
    script += [f"ALTER TABLE {table} {', '.join(numbers)}" for table in ("TAB_COL_STATS", "PART_COL_STATS")]
    metastore.sql(";".join([*script, "DROP INDEX SKEP_PARTITIONS_BY_VALUE ON PARTITION_KEY_VALS"]), NAME)
    with Skep(tmp_path_factory.mktemp("skep"), metastore.metastore_settings(NAME)) as server:
        yield server


@pytest.mark.parametrize("topic", ["alter", "table", "view"])
def test_sql_files(server, tmp_path, topic):
    with server.session() as session:
        Player(session, ROOT / "tests" / "sql" / f"{topic}.test", tmp_path).check()


def test_numbers_that_its_statistics_cannot_hold(session):
    session.run(
        "CREATE TABLE t (x DOUBLE, y DOUBLE)",
        "INSERT INTO t VALUES (-1e300, CAST('NaN' AS DOUBLE)), (1e-9, CAST('Infinity' AS DOUBLE))",
        "ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS",
    )
    assert list(map(float, session.column("SELECT x FROM t ORDER BY x"))) == [-1e300, 1e-9]


def test_text_outside_latin1(session):
    session.run("CREATE TABLE t (n INT) PARTITIONED BY (p STRING)")
    with pytest.raises(SqlError, match="metastore"):
        session.run("INSERT INTO t VALUES (1, 'a'), (2, '🐢')")
    assert session.column("SHOW PARTITIONS t") == []


def test_searching_with_and_without_the_index_of_values(metastore, server, session, database):
    partitions = " ".join(f"PARTITION (a = '{n}', b = 'é€{n}')" for n in range(300))
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (a STRING, b STRING)", f"ALTER TABLE t ADD {partitions}"
    )

    def check(session):
        assert session.column("SHOW PARTITIONS t PARTITION (b = 'é€7')") == ["a=7/b=é€7"]
        assert session.column("SELECT n FROM t WHERE a = '🐢' AND b = 'ż'") == []

    check(session)
    metastore.init_metastore(NAME)
    assert metastore.sql("SHOW INDEX FROM PARTITION_KEY_VALS WHERE Key_name LIKE 'SKEP%'", NAME)
    with (
        Skep(server.folder / "later", metastore.metastore_settings(NAME)) as later,
        later.session([f"USE {database}"]) as other,
    ):
        check(other)
