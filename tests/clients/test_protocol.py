"""The calls and lifetimes that pyhive and JDBC do not reach on their own."""

import os
import pwd
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyhive import hive
from TCLIService import ttypes
from thrift.Thrift import TException

from harness.client import connect
from harness.paths import BINARY
from harness.servers import Skep
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

pytestmark = [pytest.mark.sample, pytest.mark.threads]
NEXT, PRIOR, FIRST = 0, 1, 4


def execute(connection, sql, **options):
    reply = connection.client.ExecuteStatement(
        ttypes.TExecuteStatementReq(connection.sessionHandle, sql, **options)
    )
    assert reply.status.errorMessage is None
    return reply.operationHandle


def fetch(connection, operation, orientation=NEXT, max_rows=1000):
    return connection.client.FetchResults(ttypes.TFetchResultsReq(operation, orientation, max_rows))


def status(connection, operation):
    return connection.client.GetOperationStatus(ttypes.TGetOperationStatusReq(operation, True))


def test_rewinding_on_another_connection(server, session, database):
    session.run(CREATE_THOUSAND)
    with connect(server.port, database=database) as first, connect(server.port, auth="NOSASL") as second:
        operation = execute(first, "SELECT n FROM thousand ORDER BY n", runAsync=True)
        steps = [(FIRST, 600, 0, 600), (NEXT, -1, 600, 1000), (NEXT, 5, 1000, 1000), (FIRST, 3, 0, 3)]
        for orientation, max_rows, start, end in steps:
            rows = fetch(second, operation, orientation, max_rows).results
            assert (rows.startRowOffset, rows.columns[0].i32Val.values) == (start, list(range(start, end)))
        assert fetch(second, operation, PRIOR).status.sqlState == "0A000"
        assert status(second, operation).progressUpdateResponse.progressedPercentage == 1
        second.client.CloseOperation(ttypes.TCloseOperationReq(operation))
        assert "Invalid OperationHandle" in fetch(first, operation).status.errorMessage


def test_fetches_prepared_in_advance_follow_the_client(server, session, database):
    """Each is large enough for the server to start on the next, whether or not it is then wanted."""
    session.run(CREATE_THOUSAND)
    with connect(server.port, database=database) as connection:
        operation = execute(connection, "SELECT n, repeat('x', 2000) FROM thousand ORDER BY n")
        steps = [(NEXT, 100)] * 3 + [(NEXT, 150), (NEXT, 1), (NEXT, 150), (FIRST, 150)] + [(NEXT, 425)] * 3
        start = 0
        for orientation, max_rows in [*steps, (FIRST, 100)]:
            start = 0 if orientation == FIRST else start
            end = min(start + max_rows, 1000)
            rows = fetch(connection, operation, orientation, max_rows).results
            assert (rows.startRowOffset, rows.columns[0].i32Val.values) == (start, list(range(start, end)))
            start = end


def test_a_reply_spans_frames(server, session, database):
    session.run(CREATE_THOUSAND)
    with connect(server.port, database=database) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT repeat('é', 3000 + n) FROM thousand")
        assert sorted(cursor.fetchall()) == [("é" * (3000 + n),) for n in range(1000)]


def test_an_overlay_lasts_one_statement(server):
    with connect(server.port, configuration={"set:hivevar:v": "session"}) as connection:
        for overlay, expected in [({"k": "overlay"}, "session overlay"), ({}, "session ${hiveconf:k}")]:
            operation = execute(connection, "SELECT '${v} ${hiveconf:k}'", confOverlay=overlay)
            assert fetch(connection, operation).results.columns[0].stringVal.values == [expected]


def test_idle_sessions_close_unless_connected_or_running(tmp_path):
    with Skep(tmp_path, {"hive.server2.idle.session.timeout": "500ms"}) as server:
        busy, idle = (connect(server.port, scheme="http") for _ in range(2))
        execute(busy, CREATE_THOUSAND)
        operation = execute(busy, ENDLESS_QUERY, runAsync=True)
        connected = connect(server.port)
        time.sleep(3)
        assert status(busy, operation).operationState == ttypes.TOperationState.RUNNING_STATE
        execute(connected, "SELECT 1")
        with pytest.raises(hive.OperationalError, match="Invalid SessionHandle"):
            idle.cursor().execute("SELECT 1")


@pytest.mark.parametrize("scheme", [None, "http"])
def test_a_synchronous_query_ends_with_its_client(tmp_path, scheme):
    script = f"import sys, pyhive.hive as h; h.connect('127.0.0.1', int(sys.argv[1]), {scheme!r})"
    script += ".cursor().execute(print(flush=True) or sys.argv[2])"
    with (
        Skep(tmp_path, {"skep.pool.max.queries": "1"}) as server,
        server.session([CREATE_THOUSAND]) as session,
    ):
        command = [sys.executable, "-c", script, str(server.port), ENDLESS_QUERY]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as client:
            client.stdout.readline()
            time.sleep(1)
            client.kill()
        session.run("SET hive.query.timeout.seconds=30")
        assert session.value("SELECT max(n) FROM thousand") == "999"


def test_a_waiting_client_hears_that_the_server_is_stopping(tmp_path):
    with Skep(tmp_path) as server, ThreadPoolExecutor() as pool:
        cursor = connect(server.port).cursor()
        cursor.execute(CREATE_THOUSAND)
        waiting = pool.submit(cursor.execute, ENDLESS_QUERY)
        time.sleep(1)
        assert server.stop() == 0
        assert "the server is stopping" in str(waiting.exception())


def test_sigterm_lets_statements_finish_and_be_fetched(tmp_path):
    with Skep(tmp_path) as server:
        cursor, other = (connect(server.port).cursor() for _ in range(2))
        cursor.execute("SELECT TRANSFORM('kept') USING 'sh -c \"sleep 1; cat\"' AS x", async_=True)
        server.process.terminate()
        time.sleep(0.3)
        with pytest.raises(hive.OperationalError, match="The server is stopping"):
            other.execute("SELECT 1")
        with pytest.raises(hive.OperationalError, match="The server is stopping"):
            connect(server.port)
        assert cursor.fetchall() == [("kept",)]
        cursor.close()
        assert server.process.wait(10) == 0


def test_draining_ends_at_its_timeout(tmp_path):
    with Skep(tmp_path, {"hive.server2.graceful.stop.timeout": "1s"}) as server:
        cursor = connect(server.port).cursor()
        cursor.execute(CREATE_THOUSAND)
        cursor.execute(ENDLESS_QUERY, async_=True)
        server.process.terminate()
        assert server.process.wait(20) == 0


def test_connections_have_a_limit(tmp_path):
    with Skep(tmp_path, {"hive.server2.thrift.max.worker.threads": "3"}) as server:
        connections = []
        with pytest.raises(TException, match="limit of 3 connections"):
            connections.extend(connect(server.port) for _ in range(4))
        connections[0].cursor().execute("SELECT 1")


def test_a_wider_address_needs_the_insecure_setting(tmp_path):
    command = [BINARY, "serve", "--home", tmp_path, "--hiveconf", "hive.server2.thrift.bind.host=0.0.0.0"]
    run = subprocess.run([*command, "--port", "0"], capture_output=True, text=True, timeout=30, check=False)
    [line] = run.stderr.splitlines()
    assert run.returncode == 1
    assert "skep.server.insecure.allow.anyone" in line


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_the_insecure_setting_admits_anyone(tmp_path):
    with Skep(tmp_path, {"skep.server.insecure.allow.anyone": "true"}) as server:
        connect(server.port).close()  # imports what it needs while it still can
        os.seteuid(pwd.getpwnam("nobody").pw_uid)
        try:
            connect(server.port).close()
        finally:
            os.seteuid(0)


def test_a_shared_folder_is_not_taken_as_the_home(tmp_path):
    (tmp_path / "photos").mkdir()
    tmp_path.chmod(0o755)
    command = [BINARY, "serve", "--home", tmp_path, "--port", "0"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    assert "open to other users" in run.stderr
    assert tmp_path.stat().st_mode & 0o777 == 0o755
