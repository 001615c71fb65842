"""Money that moves between the rows of a transactional table is never made or lost.

Without --full, a seeded few of the steps of a commit are tried.
"""

import contextlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyhive.exc import OperationalError
from thrift.transport.TTransport import TTransportException

from faults.changes import UNKNOWN_OUTCOME
from faults.injection import Action, ShimmedSkep
from harness.client import SqlError
from harness.servers import MariaDb, Skep
from harness.transactions import EAGER_CLEANER, EAGER_INITIATOR, FULL, compactions, folders, location
from harness.usage import wait_until

N_ACCOUNTS, N_SESSIONS, OPENING = 8, 20, 1000
TOTAL = [(str(N_ACCOUNTS * OPENING), str(N_ACCOUNTS))]
LOST = (TTransportException, OSError, OperationalError)
# So that the calls which a fault is counted in are the statement's own.
NO_CHORES = {"hive.compactor.worker.threads": "0", "hive.compactor.cleaner.on": "false"}


@pytest.fixture(params=["sqlite", pytest.param("mariadb", marks=pytest.mark.full)])
def settings(request, tmp_path):
    shared = {"hive.metastore.warehouse.dir": str(tmp_path / "warehouse")}
    if request.param == "sqlite":
        yield shared | {"javax.jdo.option.ConnectionURL": f"jdbc:sqlite:{tmp_path}/metastore.db"}
        return
    with MariaDb(tmp_path / "mariadb") as mariadb:
        mariadb.init_metastore()
        yield shared | mariadb.metastore_settings()


@pytest.fixture
def victim(settings, shim, tmp_path):
    with ShimmedSkep(tmp_path / "victim", settings | NO_CHORES, shim) as server:
        yield server


def open_accounts(session):
    rows = ", ".join(f"({number}, {OPENING}, {number % 2})" for number in range(N_ACCOUNTS))
    session.run(
        "DROP TABLE IF EXISTS accounts PURGE",
        f"CREATE TABLE accounts (id INT, balance INT) PARTITIONED BY (p INT) {FULL}",
        f"INSERT INTO accounts VALUES {rows}",
    )


def transfer(payer, payee, amount):
    """An account that does not exist is opened, in a partition of its own."""
    return (
        f"MERGE INTO accounts USING (SELECT {payer} AS id, {-amount} AS change UNION ALL "
        f"SELECT {payee}, {amount}) s ON accounts.id = s.id "
        "WHEN MATCHED THEN UPDATE SET balance = balance + s.change "
        "WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.change, s.id)"
    )


def balances(session):
    return [int(balance) for balance in session.column("SELECT balance FROM accounts ORDER BY id")]


def run_with_fault(victim, sql, action, step):
    """Returns whether it took effect, or None if the answer does not say, and the steps that it made."""
    outcome = None
    with contextlib.suppress(*LOST), victim.session() as session:
        victim.arm(action, step)
        try:
            session.run(sql)
            outcome = True
        except SqlError as error:
            outcome = None if action == Action.KILL or UNKNOWN_OUTCOME in str(error) else False
    n_steps = victim.disarm()
    if n_steps >= step and action == Action.KILL:
        victim.kill()
        victim.start()
    return outcome, n_steps


@pytest.mark.parametrize("action", [Action.KILL, Action.FAIL_ONCE], ids=["crash", "error"])
def test_a_fault_at_each_step_of_a_merge(settings, victim, action, steps, tmp_path):
    """Whatever it left in place is not read, and is cleaned, even in a partition that it was to create."""
    old = [OPENING] * N_ACCOUNTS
    new = [OPENING - 5, *old[1:], 5]

    def attempt(step):
        open_accounts(session)
        outcome, n_steps = run_with_fault(victim, transfer(0, 99, 5), action, step)
        state = balances(session)
        assert state in {True: [new], False: [old], None: [old, new]}[outcome]
        session.run(
            "UPDATE accounts SET balance = 0 WHERE id < 0"
        )  # It takes the locks, so it aborts the dead.
        if state == old:
            path = location(session, "accounts")
            wait_until(lambda: (folders(path / "p=0"), folders(path / "p=99")) == (["delta_1_1_0"], []))
            session.run(transfer(0, 99, 5))
        assert balances(session) == new
        return n_steps

    with Skep(tmp_path / "other", settings | EAGER_CLEANER) as other, other.session() as session:
        steps(attempt)


def test_a_crash_at_each_step_of_compacting_and_cleaning(settings, shim, steps, tmp_path):
    """Another server finishes what was begun."""
    compact = "ALTER TABLE accounts PARTITION (p = 0) COMPACT 'major' AND WAIT"

    def attempt(step):
        open_accounts(session)
        session.run(transfer(0, 2, 5))
        before = balances(session)
        _, n_steps = run_with_fault(victim, compact, Action.KILL, step)
        assert balances(session) == before
        session.run(compact)
        wait_until(
            lambda: {state for _, state in compactions(session, "accounts")} <= {"succeeded", "refused"}
        )
        wait_until(lambda: folders(location(session, "accounts") / "p=0") == ["base_2_v"])
        assert balances(session) == before
        return n_steps

    no_worker = settings | {"hive.compactor.worker.threads": "0"}
    with (
        ShimmedSkep(tmp_path / "victim", no_worker, shim) as victim,
        Skep(tmp_path / "other", no_worker | EAGER_CLEANER) as other,
        other.session() as session,
    ):
        steps(attempt)


@pytest.mark.timeout(900)
def test_twenty_sessions_keep_the_total(settings, victim, steps, tmp_path):
    """They and two readers use a server that compacts all the time, while another crashes in a MERGE."""
    stop = threading.Event()

    def move_money(seed):
        rng, changes = random.Random(seed), [0] * (N_ACCOUNTS - 2)
        with steady.session() as session:
            while not any(changes) or not stop.is_set():
                payer, payee = rng.sample(range(len(changes)), 2)
                amount = rng.randint(1, 50)
                session.run(transfer(payer, payee, amount))
                changes[payer] -= amount
                changes[payee] += amount
        return changes

    def read():
        with steady.session() as session:
            while not stop.wait(0.005):
                assert session.execute("SELECT sum(balance), count(*) FROM accounts").rows == TOTAL

    def attempt(step):
        """The last two accounts are this writer's alone."""
        before = balances(session)[-1]
        outcome, n_steps = run_with_fault(
            victim, transfer(N_ACCOUNTS - 2, N_ACCOUNTS - 1, 1), Action.KILL, step
        )
        assert balances(session)[-1] - before in ([1] if outcome else [0, 1])
        return n_steps

    with Skep(tmp_path / "steady", settings | EAGER_INITIATOR) as steady, steady.session() as session:
        open_accounts(session)
        with ThreadPoolExecutor(N_SESSIONS + 2) as pool:
            writers = [pool.submit(move_money, seed) for seed in range(N_SESSIONS)]
            readers = [pool.submit(read) for _ in range(2)]
            try:
                steps(attempt)
                wait_until(lambda: ("MAJOR", "succeeded") in compactions(session, "accounts"))
            finally:
                stop.set()
        for reader in readers:
            reader.result()
        changes = zip(*(writer.result() for writer in writers), strict=True)
        assert balances(session)[:-2] == [OPENING + sum(change) for change in changes]
        assert "failed" not in {state for _, state in compactions(session, "accounts")}
    assert "WARNING" not in steady.output()


@pytest.mark.parametrize(
    "sql",
    [transfer(0, 99, 5), "ALTER TABLE accounts PARTITION (p = 0) COMPACT 'major' AND WAIT"],
    ids=["merge", "compaction"],
)
@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_folders_are_durable_and_in_place_before_they_count(victim, sql, tmp_path):
    """What a power cut would lose: all that was written, or changed in a folder, since it was last synced."""
    with victim.session() as session:
        open_accounts(session)
        session.run(transfer(0, 2, 5))
        victim.arm(Action.TRACE)
        session.run(sql)
        victim.disarm()
    unsynced, placed = set(), []
    for call, path, target in victim.trace():
        if path == tmp_path / "metastore.db-wal":
            assert not [name for name in unsynced if not any(".skep-staging" in part for part in name.parts)]
        elif not path.is_relative_to(tmp_path / "warehouse") or path.name == "_orc_acid_version":
            continue
        elif call == "sync":
            unsynced.discard(path)
        elif call in ("write", "create"):
            unsynced.add(path if call == "write" else path.parent)
        elif call == "rename":
            assert not [name for name in unsynced if name.is_relative_to(path)]
            unsynced.add(target.parent)
            placed.append(target.name)
    assert [name for name in placed if name.startswith(("base_", "delta_"))]
