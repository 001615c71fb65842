"""A change is whole or absent, whichever of its steps or of its recovery's meets a fault.

Two servers share one metastore. Without --full, a seeded few of the steps are tried.
"""

import contextlib
import os
import random
import signal
import subprocess
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyhive.exc import OperationalError
from thrift.transport.TTransport import TTransportException

from faults.changes import CHANGES, OLD, UNKNOWN_OUTCOME, Trial
from faults.injection import Action, Cut, Proxy, ShimmedSkep
from harness.client import SqlError
from harness.servers import MariaDb, Skep

each_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
METASTORES = ["sqlite", pytest.param("mariadb", marks=pytest.mark.full)]
only_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
only_mariadb = pytest.mark.parametrize("settings", ["mariadb"], indirect=True)


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    with MariaDb(tmp_path_factory.mktemp("mariadb")) as server:
        server.init_metastore()
        yield server


@pytest.fixture(params=METASTORES)
def settings(request, tmp_path):
    if request.param == "mariadb":
        return request.getfixturevalue("mariadb").metastore_settings()
    return {"javax.jdo.option.ConnectionURL": f"jdbc:sqlite:{tmp_path}/metastore.db"}


@pytest.fixture
def first(settings, shim, tmp_path):
    with ShimmedSkep(tmp_path / "first", settings, shim) as server:
        yield server


@pytest.fixture
def second(settings, shim, tmp_path):
    with ShimmedSkep(tmp_path / "second", settings, shim) as server:
        yield server


def restart(*servers):
    for server in servers:
        server.kill()
    for server in servers:
        server.start()


def crash(trial, server, step):
    """Returns the states allowed and the steps made. The server is left dead if it came to `step`."""
    allowed = trial.run(server, lambda: server.arm(Action.KILL, step))
    n_steps = server.disarm()
    if n_steps < step:
        return allowed, n_steps
    server.kill()
    return allowed if allowed != [OLD] else [OLD, trial.change.new], n_steps


@each_change
def test_a_crash_at_each_step(first, second, change, steps, tmp_path):
    def attempt(step):
        trial = Trial(change, second, tmp_path)
        allowed, n_steps = crash(trial, first, step)
        assert n_steps >= step or allowed == [change.new], trial.error
        state = trial.check(allowed, second)
        assert not trial.staging_folders()
        if n_steps >= step:
            first.start()
        assert trial.state(first) == state
        return n_steps

    steps(attempt)


def find_commit_point(first, second, change, folder):
    """The first step at which a crash leaves the new state."""
    low, high = 1, 64
    while low < high:
        middle = (low + high) // 2
        trial = Trial(change, second, folder)
        if crash(trial, first, middle)[1] >= middle:
            first.start()
        low, high = (middle + 1, high) if trial.state(second) == OLD else (low, middle)
    return low


@pytest.mark.parametrize(
    "name", [name if name == "overwrite" else pytest.param(name, marks=pytest.mark.full) for name in CHANGES]
)
@pytest.mark.parametrize("is_committed", [False, True], ids=["undoing", "publishing"])
def test_a_crash_at_each_step_of_recovery(first, second, name, is_committed, steps, tmp_path):
    """The first server dies on one side of the commit point, and the second while it clears up after it."""
    change = CHANGES[name]
    first_step = find_commit_point(first, second, change, tmp_path) - (not is_committed)
    if not first_step:
        pytest.skip("this change touches no file before it commits")

    def attempt(step):
        trial = Trial(change, second, tmp_path)
        allowed, _ = crash(trial, first, first_step)
        second.arm(Action.KILL, step)
        with contextlib.suppress(TTransportException, ConnectionError), second.session() as session:
            session.run(*[f"ALTER DATABASE {trial.database} SET OWNER USER u"] * 2)
        n_steps = second.disarm()
        restart(first, second)
        trial.check(allowed, first)
        assert not trial.staging_folders()
        return n_steps

    steps(attempt)


@each_change
@pytest.mark.parametrize("action", [Action.FAIL_ONCE, Action.FILL_DISK], ids=["error", "full"])
@only_sqlite
def test_a_disk_that_fails_at_each_step(first, change, action, steps, tmp_path):
    """The answer is true, even if the server then dies before the disk recovers."""

    def attempt(step):
        trial = Trial(change, first, tmp_path)
        allowed = trial.run(first, lambda: first.arm(action, step))
        assert first.process.poll() is None, first.output()
        if action == Action.FILL_DISK:
            first.kill()
        n_steps = first.disarm()
        if action == Action.FILL_DISK:
            first.start()
        else:
            assert len(allowed) == 1, trial.error
        trial.check(allowed, first)
        return n_steps

    steps(attempt)


def test_a_real_disk_fills_up(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", disk], check=False).returncode:
        pytest.skip("this user may not mount a file system")
    places = {
        "javax.jdo.option.ConnectionURL": f"jdbc:sqlite:{disk}/metastore.db",
        "hive.metastore.warehouse.dir": f"{disk}/warehouse",
    }
    server = Skep(tmp_path / "skep", places)
    try:
        with server, server.session(["CREATE TABLE t (n INT, s STRING)"]) as session:
            (disk / "ballast").write_bytes(bytes(1 << 20))
            kept = []
            for number, size in enumerate([3_000_000] * 3 + [300_000] * 10 + [10_000] * 40 + [1] * 10):
                try:
                    session.run(f"INSERT INTO t SELECT {number}, repeat('x', {size})")
                    kept.append(str(number))
                except SqlError as error:
                    assert "No space left" in str(error) or "disk is full" in str(error)
                assert session.column("SELECT n FROM t ORDER BY n") == kept
            assert 0 < len(kept) < number
            (disk / "ballast").unlink()
            session.run("INSERT INTO t VALUES (100, '')")
            assert session.column("SELECT n FROM t ORDER BY n") == [*kept, "100"]
            assert not list(disk.rglob(".skep-staging-*"))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def proxy(mariadb):
    with contextlib.closing(Proxy(mariadb.port)) as proxy:
        yield proxy


@pytest.fixture
def remote(settings, mariadb, proxy, tmp_path):
    """A server that reaches MariaDB through the proxy."""
    settings = {key: value.replace(f":{mariadb.port}/", f":{proxy.port}/") for key, value in settings.items()}
    with Skep(tmp_path / "remote", settings) as server:
        yield server


@pytest.mark.full
@each_change
@only_mariadb
def test_a_lost_connection_at_each_request(remote, second, proxy, change, steps, tmp_path):
    """The server reconnects, and answers truly. Only at COMMIT does it matter which way the loss goes."""

    trial = Trial(change, second, tmp_path)

    def attempt(step, cut=Cut.ANSWER):
        nonlocal trial
        allowed = trial.run(remote, lambda: proxy.arm(cut, step))
        n_steps = proxy.disarm()
        was_commit = n_steps >= step and proxy.requests[step - 1].endswith(b"COMMIT")
        assert allowed == [trial.state(second)], trial.error
        if allowed != [OLD] or was_commit:
            trial.check(allowed, remote)
            assert not trial.staging_folders()
            trial = Trial(change, second, tmp_path)
        if was_commit and cut is Cut.ANSWER:
            attempt(step, Cut.REQUEST)
        return n_steps

    steps(attempt)


@pytest.mark.sample
@pytest.mark.parametrize("cut", Cut, ids=lambda cut: cut.name.lower())
@pytest.mark.parametrize("meanwhile", ["nothing", "recovery", "outage"])
@only_mariadb
def test_a_lost_connection_at_the_commit_point(settings, remote, proxy, cut, meanwhile, tmp_path):
    change = CHANGES["insert"]
    trial = Trial(change, remote, tmp_path)
    expected = change.new if cut is Cut.ANSWER else OLD
    with Skep(tmp_path / "other", settings) as other:
        if meanwhile == "recovery":
            proxy.before_cut = lambda: trial.state(other)
        if meanwhile == "outage":
            proxy.before_cut = lambda: setattr(proxy, "refuses", True)
        allowed = trial.run(remote, lambda: proxy.arm_after(b"IS_COMMITTED = 1", cut))
        proxy.refuses = False
        assert UNKNOWN_OUTCOME in trial.error if meanwhile == "outage" else allowed == [expected]
        trial.check([expected], remote, other)


@each_change
@only_sqlite
def test_the_order_of_syncs(first, change, tmp_path):
    """What a power cut would lose: all that was written, or changed in a folder, since it was last synced."""
    trial = Trial(change, first, tmp_path)
    assert trial.run(first, lambda: first.arm(Action.TRACE)) == [change.new], trial.error
    first.disarm()
    log, unsynced, n_commits, n_moves = tmp_path / "metastore.db-wal", set(), 0, 0

    def is_staged(path):
        return any(part.startswith(".skep-staging") for part in path.parts)

    for call, path, target in first.trace():
        if path != log and not (path.is_relative_to(trial.folder.parent) and trial.database in str(path)):
            continue
        if call == "sync":
            unsynced.discard(path)
            n_commits += path == log
        elif path == log:
            assert unsynced <= {log}, "the metastore records what is not yet durable"
            unsynced.add(log)
        elif call == "write":
            assert is_staged(path), "a file is written in place"
            unsynced.add(path)
        elif call == "create":
            unsynced.add(path.parent)
        elif call == "rename" or path.parent == trial.inbox:
            # The first commit takes the lock, and the second is the commit point.
            assert n_commits == 2 and log not in unsynced, "a file moves outside publishing"
            unsynced.discard(path)
            unsynced |= {end.parent for end in (path, target) if end.name and not is_staged(end)}
            n_moves += 1
    assert (unsynced, n_commits) == (set(), 3) and n_moves


def test_twenty_sessions_insert_into_one_new_partition(first, second, database):
    with first.session([f"CREATE DATABASE {database}", f"USE {database}"]) as session:
        session.run("CREATE TABLE t (n INT) PARTITIONED BY (p STRING)")
        start = threading.Barrier(20)

        def insert(number):
            with (first, second)[number % 2].session([f"USE {database}"]) as writer:
                start.wait()
                writer.run(f"INSERT INTO t PARTITION (p = 'new') VALUES ({number})")

        with ThreadPoolExecutor(20) as pool:
            list(pool.map(insert, range(20)))
        assert session.column("SELECT n FROM t ORDER BY n") == [str(number) for number in range(20)]
        assert session.column("SHOW PARTITIONS t") == ["p=new"]


@pytest.mark.parametrize(
    ("rewrite", "buckets"),
    [
        ("ALTER TABLE t CONCATENATE", ""),
        ("INSERT OVERWRITE TABLE t SELECT * FROM t", ""),
        ("INSERT OVERWRITE TABLE t SELECT * FROM t", "CLUSTERED BY (n) SORTED BY (n) INTO 2 BUCKETS"),
    ],
    ids=["concatenate", "overwrite", "buckets"],
)
def test_rewriting_a_table_keeps_what_is_added_meanwhile(first, second, database, rewrite, buckets):
    done = threading.Event()

    def repeat(server, sql):
        answers = []
        with server.session([f"USE {database}"]) as session:
            while not done.wait(0.001):
                answers += session.execute(sql).rows
        return answers

    with first.session([f"CREATE DATABASE {database}", f"USE {database}"]) as session:
        session.run(f"CREATE TABLE t (n INT) {buckets} STORED AS ORC", "INSERT INTO t VALUES (1)")
        with ThreadPoolExecutor(2) as pool:
            rewriting = pool.submit(repeat, second, rewrite)
            reading = pool.submit(repeat, first, "SELECT count(*), count(DISTINCT n), max(n) FROM t")
            try:
                session.run(*(f"INSERT INTO t VALUES ({number})" for number in range(2, 31)))
            finally:
                done.set()
        rewriting.result()
        assert all(len(set(answer)) == 1 for answer in reading.result())
        assert session.column("SELECT n FROM t ORDER BY n") == [str(number) for number in range(1, 31)]


def test_random_kills(request, first, second, database):
    """Writers on both servers, of which one or its worker keeps being killed, and a reader on the other."""
    n_kills = 200 if request.config.getoption("--full") else 10
    rng, stop = random.Random(1), threading.Event()
    with second.session([f"CREATE DATABASE {database}", f"USE {database}"]) as session:
        for table in ("appended", "replaced"):
            session.run(f"CREATE TABLE {table} (id STRING) PARTITIONED BY (p INT)")
        session.run("INSERT INTO replaced VALUES ('', 0), ('', 1), ('', 2)")

    def write(server, verb):
        """Returns the ids that were acknowledged."""
        done = set()
        while not stop.is_set():
            expected = [TTransportException, OSError, SqlError, OperationalError] if server is first else []
            with contextlib.suppress(*expected), server.session([f"USE {database}"]) as writer:
                while not stop.is_set():
                    id_ = uuid.uuid4().hex
                    writer.run(f"INSERT {verb} VALUES ('{id_}', 0), ('{id_}', 1), ('{id_}', 2)")
                    done.add(id_)
                    time.sleep(0.02 * (server is second))
            time.sleep(0.002)
        return done

    def read():
        with second.session([f"USE {database}"]) as reader:
            while not stop.wait(0.005):
                assert reader.execute("SELECT count(*), count(DISTINCT id) FROM replaced").rows == [
                    ("3", "1")
                ]

    with ThreadPoolExecutor(5) as pool:
        appends = [pool.submit(write, server, "INTO appended") for server in (first, second)]
        others = [pool.submit(write, s, "OVERWRITE TABLE replaced PARTITION (p)") for s in (first, second)]
        others.append(pool.submit(read))
        try:
            for _ in range(n_kills):
                time.sleep(rng.uniform(0, 0.06))
                for worker in first.workers()[: rng.randrange(2)]:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(worker, signal.SIGKILL)
                    time.sleep(rng.uniform(0, 0.01))
                restart(first)
        finally:
            stop.set()
    for future in others:
        future.result()
    with first.session([f"USE {database}"]) as session:
        counts = dict(session.execute("SELECT id, count(*) FROM appended GROUP BY id").rows)
    assert set(counts.values()) == {"3"}
    assert set(counts) >= appends[0].result() | appends[1].result()
