"""Starting, stopping and killing the server and its workers."""

import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from thrift.transport.TTransport import TTransportException

from harness.client import Session, SqlError, connect
from harness.servers import Skep
from harness.usage import cpu_seconds, is_gone, wait_until
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

pytestmark = [pytest.mark.sample, pytest.mark.threads]
BUSY_SECONDS = 0.3


def start_busy_worker(server, pool, sql):
    """Returns the statement's future, and the worker that is burning time on it."""
    before = {pid: cpu_seconds(pid) for pid in server.workers()}
    future = pool.submit(Session(server.port).execute, sql)
    busy = wait_until(
        lambda: [pid for pid in server.workers() if cpu_seconds(pid) > before.get(pid, 0) + BUSY_SECONDS]
    )
    return future, busy[0]


@pytest.fixture
def pool(own_server):
    with own_server.session([CREATE_THOUSAND, "CREATE TABLE kept AS SELECT 7L AS n"]):
        pass
    with ThreadPoolExecutor(1) as pool:
        yield pool
        own_server.stop()  # Ends a statement that a failed test has left running.


def refusal(server):
    process = subprocess.run(server.command(), capture_output=True, text=True, timeout=60, check=False)
    assert process.returncode > 0
    [line] = process.stderr.splitlines()
    return line


def test_ready_line_and_private_home(own_server):
    wait_until(lambda: f"jdbc:hive2://127.0.0.1:{own_server.port}" in own_server.output())
    assert own_server.home.stat().st_mode & 0o077 == 0


def test_taken_port(tmp_path):
    server = Skep(tmp_path)
    with socket.create_server(("127.0.0.1", server.port)):
        assert str(server.port) in refusal(server)


def test_home_in_use(own_server):
    assert str(own_server.home) in refusal(Skep(own_server.folder))
    with own_server.session() as session:
        assert session.value("SELECT 1") == "1"


def test_site_file_and_command_line(tmp_path):
    server = Skep(tmp_path, {"hive.exec.max.dynamic.partitions": "7"})
    server.home.mkdir(mode=0o700)
    (server.home / "hive-site.xml").write_text(
        "<configuration>"
        "<property><name>hive.auto.convert.join</name><value>false</value></property>"
        "<property><name>hive.exec.max.dynamic.partitions</name><value>5</value></property>"
        "</configuration>"
    )
    with server, server.session() as session:
        assert session.value("SET hive.auto.convert.join").endswith("=false")
        assert session.value("SET hive.exec.max.dynamic.partitions").endswith("=7")


@pytest.mark.parametrize(
    "sql", [ENDLESS_QUERY, f"INSERT OVERWRITE TABLE kept {ENDLESS_QUERY}"], ids=["read", "write"]
)
def test_killed_worker_costs_one_statement(own_server, pool, sql):
    with own_server.session() as bystander:
        future, worker = start_busy_worker(own_server, pool, sql)
        os.kill(worker, signal.SIGKILL)
        with pytest.raises(SqlError, match="(?i)worker"):
            future.result(60)
        assert bystander.value("SELECT sum(n) FROM thousand") == "499500"
        assert bystander.column("SELECT n FROM kept") == ["7"]


def test_killed_idle_workers_are_replaced(own_server):
    with own_server.session([CREATE_THOUSAND]) as session:
        assert session.value("SELECT sum(n) FROM thousand") == "499500"
        for worker in own_server.workers():
            os.kill(worker, signal.SIGKILL)
            wait_until(lambda worker=worker: is_gone(worker))
        assert session.value("SELECT sum(n) FROM thousand") == "499500"


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)], ids=["interrupt", "kill"]
)
def test_stopping_mid_write_keeps_the_old_rows(own_server, pool, stop, status):
    future, _ = start_busy_worker(own_server, pool, f"INSERT OVERWRITE TABLE kept {ENDLESS_QUERY}")
    workers = own_server.workers()
    own_server.process.send_signal(stop)
    assert own_server.process.wait(30) == status
    assert isinstance(future.exception(30), SqlError | TTransportException)
    wait_until(lambda: all(map(is_gone, workers)))
    own_server.start()
    with own_server.session() as session:
        assert session.column("SELECT n FROM kept") == ["7"]


def test_a_vanished_client_frees_its_worker(own_server):
    with own_server.session([CREATE_THOUSAND]):
        pass
    connection = connect(own_server.port)
    cursor = connection.cursor()
    cursor.execute(ENDLESS_QUERY, async_=True)
    cursor.poll()
    connection._transport.close()

    def is_idle():
        before = [cpu_seconds(pid) for pid in own_server.workers()]
        time.sleep(0.5)
        return before == [cpu_seconds(pid) for pid in own_server.workers()]

    wait_until(is_idle)
