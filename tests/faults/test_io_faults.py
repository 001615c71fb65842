"""Each of a statement's calls to the disk fails in turn: those that list, open and read, too, and those on
spills, exchanges, results and cache segments. It must then fail cleanly, or do without.

Without --full, a seeded few of the calls are tried.
"""

import os
import re

import pytest

from faults.changes import CHANGES, Trial, visible_files
from faults.injection import NEVER, Action, ShimmedSkep
from faults.reads import COLUMNS, READS
from harness import usage
from harness.client import SqlError
from harness.workloads import CREATE_THOUSAND, FORMATS

pytestmark = pytest.mark.sample
# The system's words for it, then SQLite's three.
NAMES_THE_CAUSE = re.compile(
    "Input/output error|disk I/O error|unable to open database|disk image is malformed"
)
STEADY = ["SET skep.exec.threads=1"]  # so that the Nth call is the same call each time


@pytest.fixture(scope="module")
def skep(tmp_path_factory, shim):
    with ShimmedSkep(tmp_path_factory.mktemp("skep"), {}, shim) as server:
        with server.session([CREATE_THOUSAND]) as session:
            session.run(f"CREATE TABLE t STORED AS PARQUET AS SELECT {COLUMNS} FROM thousand")
        yield server
    assert server.process.returncode == 0 and "CRITICAL" not in server.output(), server.output()


def leftovers(server):
    """The server keeps its lock, its logs, the metastore and the cache open. A worker keeps nothing."""
    folders = (str(server.home / "scratch") + "/", str(server.home / "warehouse"), str(server.folder / "db_"))
    return [
        *usage.files_under(server.home / "scratch"),
        *(name for name in usage.descriptors(server.process.pid) if name.startswith(folders)),
        *(
            name
            for pid in server.workers()
            for name in usage.descriptors(pid)
            if name.startswith((*folders, "/memfd:"))
        ),
    ]


def check_tidy(server):
    try:
        usage.wait_until(lambda: not leftovers(server), seconds=5)
    except AssertionError:
        pytest.fail(f"left behind: {leftovers(server)}")


def attempt(server, session, sql, call):
    """Returns the sorted rows, or None if it failed, and the number of calls."""
    server.arm(Action.FAIL_ANY_ONCE, call)
    try:
        rows = sorted(map(repr, session.execute(sql).rows))
    except SqlError as error:
        assert NAMES_THE_CAUSE.search(str(error)), call
        rows = None
    finally:
        n_calls = server.disarm()
    check_tidy(server)
    return rows, n_calls


def check_read(server, session, steps, sql, table="t"):
    expected, _ = attempt(server, session, sql, NEVER)
    assert expected

    def read(call):
        for file in visible_files(server.home / "warehouse" / table):
            os.utime(file)  # No cache knows it any more.
        rows, n_calls = attempt(server, session, sql, call)
        assert rows in (None, expected), call
        assert attempt(server, session, sql, NEVER)[0] == expected, f"a cache was spoilt at call {call}"
        return n_calls

    steps(read)


@pytest.mark.parametrize("setting", ["spill.force=true", "workers.per.query=2"])
@pytest.mark.parametrize("sql", READS.values(), ids=READS)
def test_operators(skep, steps, sql, setting):
    with skep.session([*STEADY, f"SET skep.exec.{setting}"]) as session:
        check_read(skep, session, steps, sql)


@pytest.mark.parametrize(
    "layout", [*(f"STORED AS {name}" for name in FORMATS), "CLUSTERED BY (s) SORTED BY (n) INTO 2 BUCKETS"]
)
def test_formats(skep, steps, database, layout):
    table, select = database, f"SELECT {COLUMNS}, n % 2 FROM thousand"
    with skep.session([*STEADY, "SET hive.exec.compress.output=true"]) as session:
        session.run(
            f"CREATE TABLE {table} (n INT, s STRING, d DECIMAL(20,3), a ARRAY<INT>) "
            f"PARTITIONED BY (k INT) {layout}",
            f"INSERT INTO {table} {select}",
        )
        check_read(skep, session, steps, f"SELECT * FROM {table}", table)
        total = 499500

        def overwrite(call):
            nonlocal total
            sql = f"INSERT OVERWRITE TABLE {table} SELECT n + 1, s, d, a, k FROM {table}"
            rows, n_calls = attempt(skep, session, sql, call)
            total += 0 if rows is None else 1000
            assert session.execute(f"SELECT count(*), sum(n) FROM {table}").rows == [("1000", str(total))], (
                call
            )
            return n_calls

        steps(overwrite)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_changes(skep, steps, change):
    def run(call):
        trial = Trial(change, skep, skep.folder)
        allowed = trial.run(skep, lambda: skep.arm(Action.FAIL_ANY_ONCE, call))
        n_calls = skep.disarm()
        assert not trial.error or NAMES_THE_CAUSE.search(trial.error), (call, trial.error)
        trial.check(allowed, skep)
        assert not trial.staging_folders(), call
        check_tidy(skep)
        return n_calls

    steps(run)
