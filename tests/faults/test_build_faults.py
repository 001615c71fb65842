"""A build of an index or a materialized view is whole or absent, and no fault in it changes an answer."""

import contextlib
import uuid

import pytest
from thrift.transport.TTransport import TTransportException

from faults.changes import UNKNOWN_OUTCOME, visible_files
from faults.injection import Action, ShimmedSkep
from harness.client import SqlError
from harness.derived import ALWAYS_INDEX, indexes_used, views_used

QUERY = "SELECT n, p FROM t WHERE n IN (1, 4) ORDER BY n, p"
ANSWER = [("1", "1"), ("1", "3"), ("4", "1")]
INDEX = "CREATE INDEX i ON TABLE t (n) AS 'COMPACT' IN TABLE d"
ROWS = "CREATE MATERIALIZED VIEW d PARTITIONED ON (p) AS SELECT n, p FROM t"
GROUPS = "CREATE MATERIALIZED VIEW d PARTITIONED ON (p) AS SELECT n, count(*) c, p FROM t GROUP BY n, p"
REBUILD = "ALTER MATERIALIZED VIEW d REBUILD"
# What precedes the last insert, and the statement under test.
BUILDS = {
    "create-index": ([], INDEX),
    "rebuild-index": ([INDEX], "ALTER INDEX i ON t REBUILD"),
    "create-view": ([], ROWS),
    "append": ([ROWS], REBUILD),
    "merge": ([GROUPS], REBUILD),
}
OLD, NEW = ["1", "2"], ["1", "1", "2", "4"]


@pytest.fixture(scope="module")
def server(shim, tmp_path_factory):
    with ShimmedSkep(tmp_path_factory.mktemp("builds"), {}, shim) as server:
        yield server


def keys_of_build(server, database, folder):
    """Checks the query's answer too, and that the folder holds no other files than the build's."""
    with server.session([f"USE {database}", ALWAYS_INDEX]) as session:
        assert session.execute(QUERY).rows == ANSWER
        session.run("CREATE TABLE later AS SELECT 1 AS n", "DROP TABLE later PURGE")
        if "d" not in session.column("SHOW TABLES"):
            assert not visible_files(folder / "d") and not session.column("SHOW INDEX ON t")
            return None
        rows = session.execute("SELECT n, INPUT__FILE__NAME FROM d ORDER BY n").rows
        assert {f"file:{path}" for path in visible_files(folder / "d")} == {file for _, file in rows}
        keys = [key for key, _ in rows]
        if keys == NEW:
            assert indexes_used(session, QUERY) or views_used(session, "SELECT DISTINCT n FROM t")
        assert session.execute("SELECT count(DISTINCT n) FROM t").rows == [("3",)]
        return keys


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(
    "action", [Action.KILL, pytest.param(Action.FAIL_ONCE, marks=pytest.mark.full)], ids=["crash", "error"]
)
def test_a_fault_at_each_step(server, build, action, steps, tmp_path):
    earlier, statement = BUILDS[build]

    def attempt(step):
        database = f"db_{uuid.uuid4().hex[:12]}"
        folder, old = tmp_path / database, OLD if earlier else None
        allowed = [old, NEW]
        with (
            contextlib.suppress(TTransportException, ConnectionError),
            server.session([f"CREATE DATABASE {database} LOCATION '{folder}'", f"USE {database}"]) as session,
        ):
            session.run(
                "CREATE TABLE t (n INT) PARTITIONED BY (p INT)",
                "INSERT INTO t VALUES (1, 1), (2, 2)",
                *earlier,
                "INSERT INTO t VALUES (4, 1), (1, 3)",
            )
            server.arm(action, step)
            try:
                session.run(statement)
                allowed = [NEW]
            except SqlError as error:
                allowed = allowed if action == Action.KILL or UNKNOWN_OUTCOME in str(error) else [old]
        n_steps = server.disarm()
        if action == Action.KILL and n_steps >= step:
            server.kill()
            server.start()
        keys = keys_of_build(server, database, folder)
        assert keys in allowed
        if keys != NEW:
            with server.session([f"USE {database}"]) as session:
                session.run(statement)
            assert keys_of_build(server, database, folder) == NEW
        return n_steps

    steps(attempt)
