"""Who waits for whom, who wins, and what SHOW and ABORT do meanwhile."""

import pytest

from harness.client import FickleSession, SqlError
from harness.servers import Skep
from harness.transactions import FULL, Held, folders, location, shown
from harness.usage import wait_until

ADD = "MERGE INTO t USING {rows} s ON t.n = s.n WHEN MATCHED THEN UPDATE SET v = v + 1"
OPTIMISTIC = "SET hive.txn.xlock.write = false"
ABORTED = 10263


@pytest.fixture(autouse=True)
def table(session):
    session.run(
        f"CREATE TABLE t (n INT, v INT) PARTITIONED BY (p INT) {FULL}",
        "INSERT INTO t VALUES (1, 0, 1), (2, 0, 2)",
    )


def values(session):
    return [int(v) for v in session.column("SELECT v FROM t ORDER BY n")]


def locks(session):
    return sorted(set(shown(session, "SHOW LOCKS t", "lock_state", "lock_type")))


def start_waiting(server, use, session, sql):
    waiter = FickleSession(server.port, use)
    operation = waiter.start(sql)
    wait_until(lambda: any(state == "WAITING" for state, _ in locks(session)))
    return waiter, operation


def writer_of_t(session):
    [(txn_id,)] = set(shown(session, "SHOW LOCKS t", "transaction_id"))
    return txn_id


@pytest.mark.sample
@pytest.mark.threads
def test_an_update_waits_for_another_and_sees_its_rows(server, use, session):
    first = Held(server, use, ADD)
    assert (writer_of_t(session), "OPEN", "tester") in shown(
        session, "SHOW TRANSACTIONS", "txnid", "state", "user"
    )
    waiter, operation = start_waiting(server, use, session, "UPDATE t SET v = 10 * v")
    assert locks(session) == [("ACQUIRED", "EXCL_WRITE"), ("WAITING", "EXCL_WRITE")]
    queue = shown(session, "SHOW LOCKS t", "lockid", "lock_state", "blocked_by")
    assert {blocker for _, _, blocker in queue if blocker.strip()} == {queue[0][0]}
    assert values(session) == [0, 0]
    first.finish()
    waiter.finish(operation)
    assert values(session) == [10, 0] and locks(session) == []


def test_an_insert_waits_for_no_update_and_is_not_seen_by_it(server, use, session):
    held = Held(server, use, ADD, n=3)
    session.run("INSERT INTO t VALUES (3, 7, 1)")
    assert values(session) == [0, 0, 7]
    held.finish()
    assert values(session) == [0, 0, 7]


@pytest.mark.parametrize(
    ("sql", "left"),
    [
        ("INSERT OVERWRITE TABLE t PARTITION (p = 1) VALUES (1, 5)", [5, 0]),
        ("ALTER TABLE t DROP PARTITION (p = 1)", [0]),
    ],
)
def test_removing_files_waits_for_an_insert(server, use, session, sql, left):
    held = Held(server, use, "INSERT INTO t PARTITION (p = 1) SELECT n, 9 FROM {rows} s", n=3)
    session.run("INSERT OVERWRITE TABLE t PARTITION (p = 2) VALUES (2, 0)")
    waiter, operation = start_waiting(server, use, session, sql)
    assert locks(session) == [("ACQUIRED", "SHARED_WRITE"), ("WAITING", "EXCLUSIVE")]
    held.finish()
    waiter.finish(operation)
    assert values(session) == left


def test_a_cancelled_waiter_leaves_the_queue(server, use, session):
    held = Held(server, use, ADD)
    waiter, operation = start_waiting(server, use, session, "DELETE FROM t")
    waiter.cancel(operation)
    wait_until(lambda: locks(session) == [("ACQUIRED", "EXCL_WRITE")])
    held.finish()
    assert values(session) == [1, 0]


@pytest.mark.sample
def test_without_exclusive_locks_the_first_to_commit_wins(server, use, session, database):
    loser, elsewhere = Held(server, [*use, OPTIMISTIC], ADD), Held(server, [*use, OPTIMISTIC], ADD, n=2)
    assert locks(session) == [("ACQUIRED", "SHARED_WRITE")]
    session.run(OPTIMISTIC, "UPDATE t SET v = 5 WHERE n = 1")
    with pytest.raises(
        SqlError, match=f"due to a write conflict on {database}/t/p=1 committed by"
    ) as failure:
        loser.finish()
    assert failure.value.number == ABORTED
    elsewhere.finish()
    assert values(session) == [5, 1]


def test_an_aborted_transaction_frees_its_locks_and_cannot_commit(server, use, session):
    held = Held(server, use, ADD)
    txn_id, before = writer_of_t(session), folders(location(session, "t") / "p=1")
    session.run(f"ABORT TRANSACTIONS {txn_id} 999999")
    assert (txn_id, "ABORTED") in shown(session, "SHOW TRANSACTIONS", "txnid", "state")
    session.run("UPDATE t SET v = 5 WHERE n = 2")
    with pytest.raises(SqlError, match=f"aborted the transaction txnid:{txn_id}"):
        held.finish()
    assert values(session) == [0, 5] and folders(location(session, "t") / "p=1") == before


def test_the_locks_of_a_dead_server_go_at_once(settings, use, session, tmp_path):
    with Skep(tmp_path, settings) as other:
        Held(other, use, ADD)
        txn_id = writer_of_t(session)
        other.kill()
    session.run("UPDATE t SET v = v + 5")
    assert values(session) == [5, 5]
    assert (txn_id, "OPEN") not in shown(session, "SHOW TRANSACTIONS", "txnid", "state")


def test_write_ids_follow_a_renamed_table_and_go_with_a_dropped_one(session):
    session.run(
        "UPDATE t SET v = 1",
        "ALTER TABLE t RENAME TO u",
        "ALTER TABLE u PARTITION (p = 1) RENAME TO PARTITION (p = 3)",
        "UPDATE u SET v = v + p",
        f"CREATE TABLE t (n INT) {FULL}",
        "INSERT INTO t VALUES (1)",
    )
    assert session.column("SELECT v FROM u ORDER BY n") == ["4", "3"]
    session.run("DROP TABLE u", f"CREATE TABLE u (n INT) {FULL}", "INSERT INTO u VALUES (1)")
    assert (
        session.column("SELECT ROW__ID.writeid FROM t")
        == session.column("SELECT ROW__ID.writeid FROM u")
        == ["1"]
    )
