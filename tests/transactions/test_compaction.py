"""Compaction on request and by itself, and the cleaner."""

import pytest

from harness.client import SqlError
from harness.servers import Skep
from harness.transactions import (
    EAGER_CLEANER,
    EAGER_INITIATOR,
    FULL,
    INSERT_ONLY,
    Held,
    compactions,
    folders,
    location,
    shown,
)
from harness.usage import wait_until

WRITES = [
    "INSERT INTO t VALUES (1), (2), (3)",
    "UPDATE t SET n = 20 WHERE n = 2",
    "DELETE FROM t WHERE n = 3",
]


def inserts(table, numbers):
    return [f"INSERT INTO {table} VALUES ({number})" for number in numbers]


def numbers(session, table="t"):
    return [int(n) for n in session.column(f"SELECT n FROM {table} ORDER BY n")]


def compact(session, kind, table="t"):
    session.run(f"ALTER TABLE {table} COMPACT '{kind}' AND WAIT")
    wait_until(lambda: all(state != "ready for cleaning" for _, state in compactions(session, table)))


@pytest.mark.sample
def test_compaction_keeps_rows_and_their_ids(session):
    session.run(f"CREATE TABLE t (n INT) {FULL}", *WRITES)
    query, path = "SELECT ROW__ID, n FROM t ORDER BY n", location(session, "t")
    before = session.execute(query).rows
    compact(session, "minor")
    assert folders(path) == ["delete_delta_1_3_v", "delta_1_3_v"] and session.execute(query).rows == before
    compact(session, "major")
    assert folders(path) == ["base_3_v"] and session.execute(query).rows == before
    compact(session, "major")
    assert compactions(session, "t") == [("MAJOR", "refused"), ("MAJOR", "succeeded"), ("MINOR", "succeeded")]
    session.run("DELETE FROM t WHERE n = 1", "INSERT INTO t VALUES (4)")
    compact(session, "minor")
    assert folders(path) == ["base_3_v", "delete_delta_4_5_v", "delta_4_5_v"] and numbers(session) == [4, 20]


def test_a_table_without_rows_compacts_to_an_empty_base(session):
    session.run(f"CREATE TABLE t (n INT) {FULL}", *WRITES, "DELETE FROM t")
    compact(session, "major")
    assert folders(location(session, "t")) == ["base_4_v"] and numbers(session) == []


@pytest.mark.parametrize("stored_as", ["TEXTFILE", "PARQUET", "ORC"])
def test_insert_only_tables(session, stored_as):
    session.run(f"CREATE TABLE t (n INT) STORED AS {stored_as} {INSERT_ONLY}", *inserts("t", [1, 2]))
    path = location(session, "t")
    compact(session, "minor")
    assert folders(path) == ["delta_1_2_v"]
    session.run("INSERT INTO t VALUES (3)", "ALTER TABLE t CONCATENATE")
    wait_until(lambda: folders(path) == ["base_3_v"])
    assert numbers(session) == [1, 2, 3] and len(set(session.column("SELECT INPUT__FILE__NAME FROM t"))) == 1


def test_the_original_files_of_a_converted_table(session):
    session.run(
        "CREATE TABLE t (n INT) STORED AS ORC",
        *inserts("t", [1, 2, 3]),
        "ALTER TABLE t SET TBLPROPERTIES ('EXTERNAL' = 'false', 'transactional' = 'true')",
        "DELETE FROM t WHERE n = 2",
    )
    before = session.execute("SELECT ROW__ID, n FROM t ORDER BY n").rows
    compact(session, "major")
    [base] = folders(location(session, "t"))
    assert base.startswith("base_") and session.execute("SELECT ROW__ID, n FROM t ORDER BY n").rows == before


def test_partitions_in_the_background(session, database):
    session.run(
        f"CREATE TABLE t (n INT) PARTITIONED BY (p STRING) CLUSTERED BY (n) INTO 2 BUCKETS {FULL}",
        "INSERT INTO t VALUES (1, 'a/b'), (2, 'żółw'), (3, 'c')",
        "INSERT INTO t VALUES (4, 'a/b'), (5, 'żółw')",
        "ALTER TABLE t PARTITION (p = 'a/b') COMPACT 'minor'",
    )
    wait_until(lambda: compactions(session, "t") == [("MINOR", "succeeded")])
    session.run("ALTER TABLE t COMPACT 'major'")
    wait_until(lambda: compactions(session, "t")[0] == ("MAJOR", "succeeded"))
    assert numbers(session) == [1, 2, 3, 4, 5]
    for clauses, names in {
        "t": ["p=żółw", "p=a%2Fb"],
        f"DATABASE {database} ORDER BY compactionid": ["p=a%2Fb", "p=żółw"],
        "t PARTITION (p = 'a/b')": ["p=a%2Fb"],
        "t POOL 'default' TYPE 'major' STATUS 'succeeded'": ["p=żółw"],
        "t STATUS 'failed'": [],
        "t ORDER BY type DESC, partname LIMIT 1": ["p=a%2Fb"],
    }.items():
        assert [name for (name,) in shown(session, f"SHOW COMPACTIONS {clauses}", "partname")] == names
    newest = session.column("SHOW COMPACTIONS t")[0]
    assert session.column(f"SHOW COMPACTIONS COMPACTIONID = {newest}") == [newest]


def test_an_open_write_bounds_compaction_and_holds_back_cleaning(server, use, session):
    session.run(f"CREATE TABLE t (n INT) {FULL}", *inserts("t", [1, 2]))
    path = location(session, "t")
    held = Held(server, use, "MERGE INTO t USING {rows} s ON t.n = s.n WHEN MATCHED THEN DELETE")
    session.run("INSERT INTO t VALUES (4)", "ALTER TABLE t COMPACT 'major' AND WAIT")
    assert compactions(session, "t") == [("MAJOR", "ready for cleaning")]
    assert folders(path) == ["base_2_v", "delta_1_1_0", "delta_2_2_0", "delta_4_4_0"]
    held.finish()
    wait_until(lambda: compactions(session, "t") == [("MAJOR", "succeeded")])
    assert len(folders(path)) == 3 and numbers(session) == [2, 4]


def test_a_running_reader_outlives_compaction_and_cleaning(server, use, session):
    session.run(
        f"CREATE TABLE t (n INT) {FULL}",
        *WRITES,
        "INSERT INTO t SELECT 100 + pos FROM (SELECT posexplode(split(space(999), ''))) s",
    )
    total = session.value("SELECT sum(n) FROM t")
    reader = Held(
        server,
        [*use, "SET hive.llap.io.enabled = false"],
        "SELECT sum(t.n) FROM t LEFT JOIN {rows} s ON t.n = s.n",
    )
    session.run("DELETE FROM t WHERE n = 1", "ALTER TABLE t COMPACT 'major' AND WAIT")
    assert reader.finish().rows == [(total,)]


def test_a_failure_is_recorded_and_changes_nothing(session):
    session.run(f"CREATE TABLE t (n INT) {FULL}", *inserts("t", [1, 2]))
    path = location(session, "t")
    damaged, before = next(path.glob("delta*/bucket*")), folders(path)
    intact = damaged.read_bytes()
    damaged.write_bytes(b"not ORC")
    with pytest.raises(SqlError, match=damaged.name):
        compact(session, "major")
    [(state, message)] = shown(session, "SHOW COMPACTIONS t", "state", "errormessage")
    assert state == "failed" and damaged.name in message and folders(path) == before
    damaged.write_bytes(intact)
    compact(session, "major")
    assert numbers(session) == [1, 2]


def test_a_temporary_table_is_compacted_at_once(session):
    session.run(f"CREATE TEMPORARY TABLE t (n INT) {FULL}", *WRITES, "ALTER TABLE t COMPACT 'major'")
    assert folders(location(session, "t")) == ["base_3_v"] and numbers(session) == [1, 20]


def test_the_queue_without_a_worker(tmp_path):
    with (
        Skep(tmp_path, EAGER_CLEANER | {"hive.compactor.worker.threads": "0"}) as server,
        server.session([f"CREATE TABLE t (n INT) {FULL}", *WRITES]) as session,
    ):
        session.run("ALTER TABLE t COMPACT 'minor'", "ALTER TABLE t COMPACT 'major'")
        assert compactions(session, "t") == [("MAJOR", "initiated")]
        session.run("ABORT COMPACTIONS 1 7", "ALTER TABLE t COMPACT 'minor'", "ALTER TABLE t RENAME TO u")
        assert compactions(session, "u") == [("MINOR", "initiated"), ("MAJOR", "aborted")]
        compact(session, "minor", "u")
        assert compactions(session, "u")[0] == ("MINOR", "succeeded")
        session.run("DROP TABLE u")
        assert compactions(session, "") == []


@pytest.mark.sample
@pytest.mark.threads
def test_the_initiator(tmp_path):
    def table(name, properties=""):
        return f"CREATE TABLE {name} (n INT) {FULL[:-1]}{properties})"

    settings = EAGER_INITIATOR | {"hive.compactor.delta.num.threshold": "2"}
    with Skep(tmp_path, settings) as server, server.session() as session:
        session.run(table("exempt", ", 'no_auto_compaction' = 'true'"), *inserts("exempt", range(4)))
        session.run(table("few"), *inserts("few", range(2)))
        session.run(table("many", ", 'compactorthreshold.hive.compactor.delta.pct.threshold' = '1000'"))
        session.run(
            table("replaced"), "INSERT INTO replaced VALUES (1)", "INSERT OVERWRITE TABLE replaced VALUES (2)"
        )
        wait_until(lambda: folders(location(session, "replaced")) == ["base_2"])
        for name, added, expected in [
            ("many", range(3), ["base_3_v"]),
            ("many", range(3, 6), ["base_3_v", "delta_4_6_v"]),
            ("replaced", [3], ["base_3_v"]),
        ]:
            session.run(*inserts(name, added))
            wait_until(lambda: folders(location(session, name)) == expected)  # noqa: B023
        assert compactions(session, "exempt") == compactions(session, "few") == []
        assert numbers(session, "many") == list(range(6)) and numbers(session, "replaced") == [2, 3]
    assert "WARNING" not in server.output()


def test_a_table_that_is_truncated_and_filled_again_loses_its_old_folders(tmp_path):
    refill = ["INSERT INTO t VALUES (1)", "TRUNCATE TABLE t", "INSERT INTO t VALUES (2)"]
    with Skep(tmp_path, {"hive.compactor.initiator.on": "false"}) as server, server.session() as session:
        session.run(f"CREATE TABLE t (n INT) {FULL}", *refill)
    with Skep(tmp_path, EAGER_INITIATOR) as server, server.session() as session:
        wait_until(lambda: folders(location(session, "t")) == ["base_2", "delta_3_3_0"])
        assert numbers(session) == [2]
