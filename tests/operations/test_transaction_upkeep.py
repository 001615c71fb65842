"""Transactional tables through the trash and a backup, and the size of Hive's transaction tables."""

import contextlib
import sqlite3

import pytest

from harness.client import SqlError
from harness.servers import Skep
from harness.transactions import EAGER_INITIATOR, FULL, INSERT_ONLY, folders, location, shown
from harness.usage import wait_until

CREATE = [f"CREATE TABLE t (n INT) {FULL}", "INSERT INTO t VALUES (1), (2)", "DELETE FROM t WHERE n = 1"]


def in_metastore(server, *statements):
    with contextlib.closing(sqlite3.connect(server.home / "metastore.db")) as metastore, metastore:
        return [metastore.execute(sql).fetchall() for sql in statements][-1]


def make_last_write_hives(server, state):
    """As a Hive on another machine would have left it long ago."""
    last = "(SELECT max(T2W_TXNID) FROM TXN_TO_WRITE_ID)"
    in_metastore(
        server,
        f"UPDATE TXNS SET TXN_STATE = '{state}', TXN_AGENT_INFO = NULL, TXN_LAST_HEARTBEAT = 1 "
        f"WHERE TXN_ID = {last}",
        "INSERT INTO TXN_COMPONENTS SELECT T2W_TXNID, T2W_DATABASE, T2W_TABLE, NULL, 'i', T2W_WRITEID "
        f"FROM TXN_TO_WRITE_ID WHERE T2W_TXNID = {last}",
    )


@pytest.mark.sample
def test_a_dropped_table_comes_back_without_its_aborted_writes(tmp_path, command):
    with Skep(tmp_path, {"hive.compactor.cleaner.on": "false"}) as server, server.session(CREATE) as session:
        session.run("INSERT INTO t VALUES (3)")
        make_last_write_hives(server, "a")
        assert session.column("SELECT n FROM t") == ["2"]
        session.run("DROP TABLE t")
        command(server, "trash", "restore", command(server, "trash", "list").splitlines()[1].split()[0])
        session.run("UPDATE t SET n = 10 * n")
        assert session.column("SELECT n FROM t") == ["20"]


def test_overwritten_files_do_not_come_back_once_their_table_is_transactional(own_server, command):
    with own_server.session(["CREATE TABLE t (n INT) STORED AS ORC", "INSERT INTO t VALUES (1)"]) as session:
        session.run(
            "INSERT OVERWRITE TABLE t VALUES (2)",
            "ALTER TABLE t SET TBLPROPERTIES ('transactional' = 'true')",
            "INSERT OVERWRITE TABLE t VALUES (3)",
        )
        entry = command(own_server, "trash", "list").splitlines()[1].split()[0]
        command(own_server, "trash", "restore", entry, "--replace", failure="has become transactional")
        assert session.column("SELECT n FROM t") == ["3"]


def test_a_restored_metastore_reads_what_was_written_and_compacted_since(own_server, command, tmp_path):
    with own_server.session(CREATE) as session:
        session.run(
            f"CREATE TABLE parted (n INT) PARTITIONED BY (p INT) {FULL}",
            "CREATE TABLE to_full STORED AS ORC AS SELECT explode(array(1, 2)) AS n",
            "CREATE TABLE to_insert_only AS SELECT 1 AS n",
        )
        command(own_server, "metastore", "backup", tmp_path / "backup")
        session.run(
            "INSERT INTO t VALUES (3)",
            "ALTER TABLE t COMPACT 'major' AND WAIT",
            "INSERT INTO t VALUES (4)",
            "INSERT INTO parted VALUES (1, 1), (2, 1), (3, 2)",
            "DELETE FROM parted WHERE n = 1",
            "ALTER TABLE parted COMPACT 'major' AND WAIT",
            "ALTER TABLE to_full SET TBLPROPERTIES ('transactional' = 'true')",
            "DELETE FROM to_full WHERE n = 1",
            f"ALTER TABLE to_insert_only SET {INSERT_ONLY}",
            "INSERT OVERWRITE TABLE to_insert_only VALUES (2)",
        )
    own_server.stop()
    command(own_server, "metastore", "restore", tmp_path / "backup", "--replace")
    own_server.start()
    with own_server.session(["DELETE FROM t WHERE n = 3"]) as session:
        assert session.column("SELECT n FROM t ORDER BY n") == ["2", "4"]
        session.run("INSERT INTO parted VALUES (4, 1)", "MSCK REPAIR TABLE parted")
        assert session.column("SELECT n FROM parted ORDER BY n") == ["2", "3", "4"]
        assert (
            session.column("SELECT n FROM to_full") == session.column("SELECT n FROM to_insert_only") == ["2"]
        )


def test_a_transaction_without_a_heartbeat_is_aborted_and_cleaned(tmp_path):
    with Skep(tmp_path, EAGER_INITIATOR) as server, server.session(CREATE) as session:
        session.run("INSERT INTO t VALUES (3)")
        make_last_write_hives(server, "o")
        assert session.column("SELECT n FROM t") == ["2"]
        session.run("INSERT INTO t VALUES (4)")
        assert shown(session, "SHOW TRANSACTIONS", "state") == [("ABORTED",)]
        wait_until(lambda: not in_metastore(server, "SELECT 1 FROM TXN_COMPONENTS"))
        assert "delta_3_3_0" not in folders(location(session, "t"))
        wait_until(lambda: len(in_metastore(server, "SELECT 1 FROM COMPLETED_TXN_COMPONENTS")) == 2)


@pytest.mark.full
def test_the_transaction_tables_are_trimmed(own_server):
    with own_server.session([*CREATE, "INSERT INTO t VALUES (3)"]) as session:
        make_last_write_hives(own_server, "a")
        session.run("INSERT INTO t VALUES (4)", "ALTER TABLE t COMPACT 'minor' AND WAIT")
        rows = "SELECT 1 FROM TXN_TO_WRITE_ID UNION ALL SELECT 1 FROM WRITE_SET UNION ALL SELECT 1 FROM TXNS"
        wait_until(lambda: len(in_metastore(own_server, rows)) == 1)
        assert session.column("SELECT n FROM t ORDER BY n") == ["2", "4"]


def test_the_schema_of_hive_3_can_only_be_read(own_server):
    with own_server.session([*CREATE, "INSERT INTO t VALUES (3)"]):
        make_last_write_hives(own_server, "a")
    own_server.stop()
    in_metastore(
        own_server,
        "UPDATE VERSION SET SCHEMA_VERSION = '3.1.0'",
        "CREATE TABLE NEXT_TXN_ID AS SELECT max(TXN_ID) + 1 AS NTXN_NEXT FROM TXNS",
        "DELETE FROM TXNS WHERE TXN_STATE = 'c'",
        *(
            f"DROP TABLE {name}"
            for name in ("TXN_LOCK_TBL", "MIN_HISTORY_WRITE_ID", "COMPACTION_METRICS_CACHE")
        ),
    )
    own_server.start()
    with own_server.session() as session:
        assert session.column("SELECT n FROM t") == ["2"]
        assert shown(session, "SHOW TRANSACTIONS", "state") == [("ABORTED",)]
        for sql in (
            "DELETE FROM t",
            "ALTER TABLE t COMPACT 'major'",
            "SHOW COMPACTIONS",
            "ABORT TRANSACTIONS 1",
        ):
            with pytest.raises(SqlError, match=r"0A000.*Hive 3\.1"):
                session.run(sql)
        session.run("DROP TABLE t")
    assert (
        not in_metastore(own_server, "SELECT 1 FROM NEXT_WRITE_ID") and "WARNING" not in own_server.output()
    )
