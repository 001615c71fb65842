"""A home that the last release wrote opens whole. released/ holds it as text, and says how it was made."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from harness.client import SqlError
from harness.paths import ROOT
from harness.servers import MariaDb, Skep
from harness.sqllogic import Player

pytestmark = pytest.mark.sample
RELEASED = Path(__file__).with_name("released")


@pytest.fixture
def session(tmp_path):
    server = Skep(tmp_path)
    server.home.mkdir(mode=0o700)
    for name, contents in json.loads((RELEASED / "warehouse.json").read_text()).items():
        path = server.home / "warehouse" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes.fromhex(contents))
    with contextlib.closing(sqlite3.connect(server.home / "metastore.db")) as metastore:
        metastore.executescript((RELEASED / "metastore.sql").read_text().replace("$HOME", str(server.home)))
    with server, server.session() as session:
        yield session


def test_all_of_it_reads_as_it_was_written(session):
    assert session.execute("DESCRIBE DATABASE shop").rows[0][1] == "żółw"
    assert session.execute("DESCRIBE shop.sales").rows[0] == ("n", "int", "note")
    assert session.execute("SELECT * FROM shop.sales ORDER BY n").rows == [
        ("1", '["x","y"]', "2024-01-01", "a/b"),
        ("2", '["z"]', None, "c"),
    ]
    assert session.execute("SELECT * FROM prices").rows == [
        ("1.25", "1500-01-02 03:04:05.123456789", "1500-01-02")
    ]
    assert dict(row[:2] for row in session.execute("DESCRIBE FORMATTED prices price").rows)["max"] == "1.25"
    assert session.execute("SELECT a, default.loud(b) FROM named WHERE b = 'c'").rows == [("3", "C")]
    assert session.column("SELECT s FROM interrupted") == ["new"]


def test_it_takes_what_the_release_could_not_store(session):
    session.run(
        "INSERT INTO shop.sales SELECT 3, array('w'), '2024-01-01', 'a/b'",
        "ANALYZE TABLE shop.sales PARTITION (d, s) COMPUTE STATISTICS FOR COLUMNS n",
        "ALTER TABLE prices ADD CONSTRAINT pk PRIMARY KEY (price) DISABLE",
        "CREATE TABLE skewed (n INT, s STRING) SKEWED BY (n) ON (1) STORED AS DIRECTORIES",
        "INSERT INTO skewed SELECT n, s FROM shop.sales",
    )
    assert session.column("SELECT n FROM skewed WHERE s = 'a/b' ORDER BY n") == ["1", "3"]
    session.run("DROP DATABASE shop CASCADE", "DROP TABLE prices", "DROP TABLE skewed")
    assert session.column("SHOW TABLES") == ["interrupted", "named"]


def test_a_mysql_metastore_works_before_it_is_initialized_again(tmp_path):
    with MariaDb(tmp_path / "mariadb") as metastore:
        metastore.init_metastore()
        metastore.sql("DROP TABLE SKEP_INDEXES, SKEP_BUILDS")
        builds = [
            "CREATE INDEX i ON TABLE u (n) AS 'COMPACT'",
            "CREATE MATERIALIZED VIEW v AS SELECT n FROM u",
        ]
        server = Skep(tmp_path / "skep", metastore.metastore_settings())
        with server, server.session() as session:
            for topic in ["alter", "database", "partition", "view"]:
                with server.session() as own:
                    Player(own, ROOT / "tests" / "sql" / f"{topic}.test", tmp_path).check()
            session.run("CREATE TABLE u AS SELECT 1 AS n")
            for build in builds:
                with pytest.raises(SqlError, match="skep metastore init"):
                    session.run(build)
            assert session.column("SHOW TABLES") == ["u"]
            assert session.column("SHOW INDEX ON u") == session.column("SHOW MATERIALIZED VIEWS") == []
        metastore.init_metastore()
        with server, server.session(builds) as session:
            assert session.column("SELECT n FROM v") == ["1"]


def test_init_lets_the_transaction_tables_on_mariadb_hold_any_partition_name(tmp_path):
    with MariaDb(tmp_path / "mariadb") as metastore:
        metastore.init_metastore()
        metastore.sql("DROP INDEX CTC_DATABASE ON COMPLETED_TXN_COMPONENTS")
        for table, column in metastore.sql(
            "SELECT TABLE_NAME, COLUMN_NAME FROM information_schema.COLUMNS "
            "WHERE TABLE_SCHEMA = database() AND COLUMN_NAME RLIKE '^[A-Z]+_PARTITION$'"
        ):
            metastore.sql(f"ALTER TABLE {table} MODIFY {column} VARCHAR(767) CHARACTER SET latin1")
        metastore.init_metastore()
        with Skep(tmp_path / "skep", metastore.metastore_settings()) as server, server.session() as session:
            session.run(
                "CREATE TRANSACTIONAL TABLE t (n INT) PARTITIONED BY (p STRING) STORED AS ORC",
                *["INSERT INTO t PARTITION (p = 'żółw') VALUES (1)"] * 2,
                "UPDATE t SET n = 2",
                "ALTER TABLE t COMPACT 'major' AND WAIT",
            )
            assert session.execute("SELECT * FROM t").rows == [("2", "żółw")] * 2
