"""A statement that is cancelled, or whose client has gone, gives up its cores and memory at once.

"At once" is judged by the processor time spent after the cancel, which a busy machine does not stretch.
"""

import os
import signal
import time

import pytest

from harness import usage
from harness.client import FickleSession, SqlError
from harness.servers import Skep
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

BUSY_SECONDS = 0.15
LINGERING_SECONDS = 0.4
LARGE_MEGABYTES = 150

MILLION = "(SELECT a.n * 1000 + b.n AS n FROM thousand a, thousand b)"
BILLION = f"(SELECT m.n * 1000L + c.n AS n FROM {MILLION} m, thousand c)"
WIDE = f"(SELECT n, concat(repeat('x', 200), hash(n * 7919)) AS s FROM {BILLION} b)"

LONG = {
    "scan": "SELECT max(md5(concat(repeat(s, 2000), n))) FROM stored",
    "cross join": ENDLESS_QUERY,
    "join without a match": f"SELECT count(*) FROM {MILLION} x JOIN {MILLION} y "
    "ON x.n % 2 = y.n % 2 AND x.n + y.n < hash(x.n, y.n) % 1",
    "window": "SELECT max(c) FROM "
    "(SELECT size(collect_set(n % 3) OVER (ORDER BY n ROWS 300000 PRECEDING)) c "
    f"FROM {MILLION} m) w",
    "regular expression": f"SELECT count(*) FROM {MILLION} m "
    "WHERE concat(repeat('ab', 20000), n) RLIKE '(a|b)*?b[ab]{9}[cd]'",
    "edit distance": "SELECT max(levenshtein(repeat('ab', 20000 + n), repeat('ba', 20000))) FROM thousand",
    "script": f"SELECT count(*) FROM (SELECT TRANSFORM(n) USING 'cat' AS n FROM {BILLION} b) t",
    "deaf script": "SELECT TRANSFORM(n) USING 'sh -c \"sha1sum /dev/zero; true\"' AS n FROM thousand",
    "write": f"INSERT OVERWRITE TABLE target SELECT n, 'x' FROM {BILLION} b",
}
LARGE = {
    "sort": f"SELECT * FROM {WIDE} w ORDER BY s",
    "aggregation": f"SELECT s, count(*) FROM {WIDE} w GROUP BY s",
    "join": f"SELECT count(*) FROM {WIDE} x FULL JOIN {WIDE} y ON x.s = y.s",
    "window": f"SELECT rank() OVER (ORDER BY s) FROM {WIDE} w",
}
LONG_TO_COMPILE = {
    "joins": " UNION ALL ".join(
        f"SELECT t0.n + {i} FROM thousand t0 "
        + " ".join(f"JOIN thousand t{t} ON t{t}.n = t{t // 2}.n + {i}" for t in range(1, 40))
        for i in range(400)
    ),
    "constants": "SELECT "
    + ", ".join(f"levenshtein(repeat('ab', 1000 + {i}), repeat('ba', 1000))" for i in range(3000)),
}


@pytest.fixture(scope="module")
def skep(tmp_path_factory):
    with Skep(tmp_path_factory.mktemp("skep"), {"skep.pool.threads": "2"}) as server:
        with server.session([CREATE_THOUSAND]) as session:
            session.run(
                f"CREATE TABLE stored STORED AS ORC AS SELECT n, 'text' AS s FROM {MILLION} m",
                "CREATE TABLE target STORED AS PARQUET AS SELECT 7L AS n, 'kept' AS s",
            )
        yield server


class Meter:
    """Of the server, its workers and their scripts. It remembers those that have ended."""

    def __init__(self, server):
        self.server, self.seconds = server, {}

    def processes(self):
        return [self.server.process.pid, *self.server.workers()]

    def cpu_seconds(self):
        for pid in self.processes():
            self.seconds[pid] = max(self.seconds.get(pid, 0), usage.cpu_seconds(pid))
        return sum(self.seconds.values())

    def megabytes(self):
        return sum(map(usage.resident_megabytes, self.processes()))

    def await_work(self, is_enough=lambda: True):
        start, deadline = self.cpu_seconds(), time.monotonic() + 60
        while self.cpu_seconds() < start + BUSY_SECONDS or not is_enough():
            assert time.monotonic() < deadline, "the statement is not long enough"
            time.sleep(0.01)

    def check_stops(self):
        start, n_quiet = self.cpu_seconds(), 0
        while n_quiet < 5:
            time.sleep(0.01)
            assert self.cpu_seconds() < start + LINGERING_SECONDS
            n_quiet = 0 if any(map(usage.is_running, self.processes())) else n_quiet + 1


def cancel(session, sql, meter, is_enough=lambda: True):
    operation = session.start(sql)
    meter.await_work(is_enough)
    session.cancel(operation)
    meter.check_stops()
    with pytest.raises(SqlError, match="cancelled"):
        session.finish(operation)


def hang_up(session, sql, meter):
    with session.send(sql):
        meter.await_work()
    meter.check_stops()


def check_tidy(server):
    usage.wait_until(lambda: not list(server.home.glob("scratch/**/script-*")))
    usage.wait_until(lambda: not list(server.home.glob("warehouse/*/.skep-staging-*")))
    with server.session() as session:
        assert session.execute("SELECT * FROM target").rows == [("7", "kept")]
    assert not usage.files_under(server.home / "scratch")


@pytest.mark.parametrize("kind", LONG)
def test_cancelling_frees_the_cores(skep, kind):
    with FickleSession(skep.port) as session:
        cancel(session, LONG[kind], Meter(skep))
    check_tidy(skep)


def test_a_cancelled_build_leaves_a_view_as_it_was(skep):
    create = f"CREATE MATERIALIZED VIEW {{}} AS SELECT max(hash(b.n, g.n)) h FROM {BILLION} b, gate g"
    with skep.session(["CREATE TABLE gate (n INT)", create.format("built")]) as other:
        other.run("INSERT INTO gate VALUES (1), (2), (3), (4)")
        with FickleSession(skep.port) as session:
            for sql in [create.format("unbuilt"), "ALTER MATERIALIZED VIEW built REBUILD"]:
                cancel(session, sql, Meter(skep))
        assert other.column("SHOW MATERIALIZED VIEWS") == ["built"]
        assert other.column("SELECT h FROM built") == [None]
    check_tidy(skep)


@pytest.mark.parametrize("is_http", [False, True], ids=["binary", "http"])
@pytest.mark.parametrize("kind", ["cross join", "deaf script", "write"])
def test_hanging_up_in_a_blocking_call_frees_the_cores(skep, kind, is_http):
    hang_up(FickleSession(skep.port, is_http=is_http), LONG[kind], Meter(skep))
    check_tidy(skep)


@pytest.mark.parametrize("kind", LONG_TO_COMPILE)
def test_hanging_up_ends_compiling(skep, kind):
    hang_up(FickleSession(skep.port), LONG_TO_COMPILE[kind], Meter(skep))


@pytest.mark.parametrize("kind", LARGE)
def test_cancelling_frees_the_memory(skep, kind):
    meter = Meter(skep)
    before = meter.megabytes()
    with FickleSession(skep.port) as session:
        cancel(session, LARGE[kind], meter, lambda: meter.megabytes() > before + LARGE_MEGABYTES)
        assert meter.megabytes() < before + LARGE_MEGABYTES / 5
    check_tidy(skep)


def test_a_killed_worker_leaves_no_script_behind(skep):
    with FickleSession(skep.port) as session:
        operation = session.start(LONG["deaf script"])
        Meter(skep).await_work()
        scripts = [pid for pid in skep.workers() if usage.parent(pid) != skep.process.pid]
        os.kill(usage.parent(scripts[0]), signal.SIGKILL)
        with pytest.raises(SqlError, match="signal 9"):
            session.finish(operation)
    usage.wait_until(lambda: all(map(usage.is_gone, scripts)))
    check_tidy(skep)
