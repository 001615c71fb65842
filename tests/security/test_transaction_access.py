"""Who may see and stop transactions and compactions."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pyhive import hive

from harness.security import User, denied, skep_with_users
from harness.transactions import FULL
from harness.usage import wait_until


@pytest.fixture
def server(tmp_path):
    with skep_with_users(
        tmp_path, ["admin", "alice", "bob"], {"hive.compactor.worker.threads": "0"}
    ) as running:
        yield running


def test_only_an_owner_compacts_and_only_readers_hear_of_it(server):
    admin, alice, bob = (User(server, name) for name in ("admin", "alice", "bob"))
    alice("CREATE DATABASE d", f"CREATE TABLE d.t (n INT) {FULL}", *["INSERT INTO d.t VALUES (1)"] * 2)
    alice("ALTER TABLE d.t COMPACT 'major'")
    assert (
        len(alice("SHOW COMPACTIONS")) == 1 and bob("SHOW COMPACTIONS") == bob("SHOW COMPACTIONS d.t") == []
    )
    denied(bob, "SHOW COMPACTIONS d.t PARTITION (p = 1)", "SHOW LOCKS d.t PARTITION (p = 1)")
    alice("GRANT ALL ON d.t TO USER bob")
    assert len(bob("SHOW COMPACTIONS")) == 1
    denied(bob, "ALTER TABLE d.t COMPACT 'minor'", "ALTER TABLE d.t CONCATENATE", "ABORT COMPACTIONS 1")
    assert admin("SET ROLE admin", "ABORT COMPACTIONS 1", "SHOW COMPACTIONS")[0][5] == "aborted"
    alice("ALTER TABLE d.t COMPACT 'major' AND WAIT")
    assert bob("SELECT count(*) FROM d.t") == [(2,)]


def test_a_user_sees_and_aborts_only_their_own_transactions(server, tmp_path):
    admin, holder, alice, waiter, bob = (
        User(server, name) for name in ("admin", "admin", "alice", "alice", "bob")
    )
    alice("CREATE DATABASE d", f"CREATE TABLE d.t (n INT) {FULL}", "INSERT INTO d.t VALUES (1)")
    (tmp_path / "gate").write_text(f"while [ ! -e {tmp_path}/open ]; do sleep 0.01; done; cat")
    admin("SET ROLE admin")
    with ThreadPoolExecutor(2) as pool:
        try:
            held = pool.submit(
                holder,
                "SET ROLE admin",
                f"INSERT OVERWRITE TABLE d.t SELECT TRANSFORM(n) "
                f"USING 'sh {tmp_path}/gate' AS (n INT) FROM d.t",
            )
            wait_until(lambda: admin("SHOW LOCKS"))
            waiting = pool.submit(waiter, "DELETE FROM d.t")
            [(own, *_)] = wait_until(lambda: alice("SHOW TRANSACTIONS"))
            [other] = {row[0] for row in admin("SHOW TRANSACTIONS")} - {own}
            assert bob("SHOW TRANSACTIONS") == bob("SHOW LOCKS") == [] and alice("SHOW LOCKS")
            denied(bob, f"ABORT TRANSACTIONS {own}")
            denied(alice, f"ABORT TRANSACTIONS {own} {other}")
            alice(f"ABORT TRANSACTIONS {own}")
            with pytest.raises(hive.OperationalError, match="aborted"):
                waiting.result()
        finally:
            (tmp_path / "open").touch()
        held.result()
    assert alice("SELECT n FROM d.t") == [(1,)]
