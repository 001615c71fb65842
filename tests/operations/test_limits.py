"""Past a row of docs/limits.md, the client is told which, and its session goes on."""

import contextlib
import http.client
import socket
import struct
import time

import pytest
from pyhive import hive
from thrift.Thrift import TException

from harness.client import SqlError, connect
from harness.security import password_of, skep_with_users
from harness.servers import Skep
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

REQUEST_MEMORY = "skep.server.request.memory"
SASL_LOGIN = b"\x01\0\0\0\x05PLAIN\x02\0\0\0\x04\0u\0p"


def refused(reason):
    return pytest.raises((hive.OperationalError, TException, SqlError), match=reason)


def answer(connection, sql="SELECT 1"):
    with contextlib.closing(connection.cursor()) as cursor:
        cursor.execute(sql)
        return cursor.fetchall()[0][0]


@pytest.mark.parametrize("scheme", [None, "http"])
def test_sessions(tmp_path, scheme):
    with Skep(tmp_path, {"skep.server.max.sessions": "2"}) as server:
        first, second = (connect(server.port, scheme=scheme) for _ in range(2))
        with refused("limit of 2 sessions.*skep.server.max.sessions"):
            connect(server.port, scheme=scheme)
        first.close()
        assert answer(connect(server.port, scheme=scheme)) == answer(second) == 1


def test_sessions_of_one_user(tmp_path):
    with Skep(tmp_path, {"hive.server2.limit.connections.per.user": "1"}) as server, connect(server.port):
        with refused("hive.server2.limit.connections.per.user"):
            connect(server.port)
        assert answer(hive.connect("127.0.0.1", server.port, username="other")) == 1


@pytest.mark.parametrize("options", [{"auth": "NOSASL"}, {"scheme": "http"}], ids=["nosasl", "http"])
def test_connections(tmp_path, options):
    with Skep(tmp_path, {"hive.server2.thrift.max.worker.threads": "3"}) as server:
        held = []
        with refused("limit of 3 connections"):
            held.extend(connect(server.port) for _ in range(4))
        with refused("limit of 3 connections"):
            held.extend(connect(server.port, auth="NOSASL") for _ in range(3 - len(held)))
            connect(server.port, **options)


def test_open_statements(tmp_path):
    with Skep(tmp_path, {"skep.server.max.operations.per.session": "2"}) as server:
        server.session([CREATE_THOUSAND])
        connection = connect(server.port)
        cursors = [connection.cursor() for _ in range(3)]
        for cursor in cursors:
            cursor.execute("SELECT 1")
        with refused("Invalid OperationHandle"):
            cursors[0].fetchall()
        assert cursors[1].fetchall() == [(1,)]
        for _ in range(2):
            connection.cursor().execute(ENDLESS_QUERY, async_=True)
        with refused("skep.server.max.operations.per.session"):
            answer(connection)


def test_waiting_queries(tmp_path):
    with Skep(tmp_path, {"skep.pool.max.queries": "1", "skep.pool.max.queued": "1"}) as server:
        session = server.session([CREATE_THOUSAND])
        cursors = [connect(server.port).cursor() for _ in range(3)]
        for cursor in cursors:
            cursor.execute(ENDLESS_QUERY, async_=True)
        while not (errors := [error for cursor in cursors if (error := cursor.poll().errorMessage)]):
            time.sleep(0.02)
        assert "skep.pool.max.queued" in errors[0]
        for cursor in cursors:
            cursor.close()
        time.sleep(0.2)
        assert session.value("SELECT max(n) FROM thousand") == "999"


def test_results_that_are_not_closed(tmp_path):
    sql = "SELECT repeat(md5(CAST(n AS STRING)), 100) FROM thousand"
    with Skep(tmp_path, {"skep.result.spool.size": "5MB"}) as server:
        session = server.session([CREATE_THOUSAND])
        cursor = connect(server.port).cursor()
        cursor.execute(sql)
        with refused("skep.result.spool.size"):
            session.execute(sql)
        assert session.value("SELECT max(n) FROM thousand") == "999"
        cursor.close()
        assert len(session.column(sql)) == 1000


@pytest.mark.full
def test_an_idle_http_connection_ends_and_its_session_stays(tmp_path):
    with Skep(tmp_path, {"hive.server2.thrift.http.max.idle.time": "1s"}) as server:
        binary, over_http = connect(server.port), connect(server.port, scheme="http")
        peer = http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)
        peer.request("POST", "/cliservice", b"", {"Content-Type": "application/x-thrift"})
        assert not (reply := peer.getresponse()).will_close and reply.read()
        assert peer.sock.recv(1) == b""
        assert answer(binary) == answer(over_http) == 1


@pytest.mark.full
def test_idle_operations(tmp_path):
    with Skep(tmp_path, {"hive.server2.idle.operation.timeout": "100ms"}) as server:
        cursor = connect(server.port).cursor()
        cursor.execute("SELECT 1")
        time.sleep(2.2)
        with refused("Invalid OperationHandle"):
            cursor.fetchall()


def test_http_headers(server):
    peer = http.client.HTTPConnection("127.0.0.1", server.port)
    peer.request("POST", "/cliservice", b"", {f"X-{i}": "x" * 1000 for i in range(90)})
    assert b"headers are larger than 81920 bytes" in peer.getresponse().read()


@pytest.mark.full
def test_time_to_log_in_and_connections_that_have_not(tmp_path):
    with skep_with_users(tmp_path, ["alice"]) as server, contextlib.ExitStack() as stack:

        def log_in():
            return hive.connect(
                "127.0.0.1", server.port, None, "alice", "default", "LDAP", password=password_of("alice")
            )

        connection, start = log_in(), time.monotonic()
        silent = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60)) for _ in range(513)
        ]
        with refused("512 connections from this address have not logged in"):
            log_in()
        assert silent[0].recv(1) == b""
        assert 19 < time.monotonic() - start < 40
        assert all(peer.recv(1) == b"" for peer in silent)
        time.sleep(0.5)
        assert answer(connection) == answer(log_in()) == 1


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SET key{} = {}", "settings and variables may take at most"),
        ("SET hivevar:name{} = {}", "settings and variables may take at most"),
        ("CREATE TEMPORARY MACRO m{}() '{}'", "bytes of macros and temporary functions"),
    ],
    ids=["settings", "variables", "macros"],
)
def test_what_a_session_keeps(server, sql, reason):
    with server.session() as session:
        with refused(reason):
            session.run(*(sql.format(i, "x" * 1_000_000) for i in range(20)))
        assert session.value("SELECT 1") == "1"


@pytest.mark.sample
def test_replacing_and_resetting_settings_frees_their_room(server):
    with server.session() as session:
        for i in range(10):
            session.run(*(f"SET {key} = {'x' * 1_000_000}" for key in ["same", f"key{i}"]))
            session.run(f"RESET key{i}" if i % 2 else "RESET")
        assert session.value("SELECT length('${hiveconf:same}')") == "1000000"


def test_added_files(server, tmp_path):
    paths = [tmp_path / str(i) for i in range(1001)]
    for path in paths:
        path.touch()
    with server.session() as session:
        with refused("at most 1000 added files"):
            session.run(f"ADD FILES {' '.join(map(str, paths))}")
        session.run(f"DELETE FILE {paths[0]}", f"ADD FILE {paths[-1]}")


@pytest.mark.parametrize("scheme", [None, "http"])
@pytest.mark.sample
def test_large_messages_together(tmp_path, scheme):
    sql = f"SELECT length('{'x' * 2_000_000}')"
    with Skep(tmp_path, {REQUEST_MEMORY: "20MB"}) as server:
        connection = connect(server.port, scheme=scheme)
        with socket.create_connection(("127.0.0.1", server.port)) as slow:
            length = struct.pack(">i", 20 << 20)
            slow.sendall(SASL_LOGIN + struct.pack(">i", 21 << 20) + b"\x80\1\0\1" + length + bytes(19 << 20))
            with refused(REQUEST_MEMORY):
                answer(connection, sql)
            assert answer(connection) == 1
        time.sleep(0.3)
        assert [answer(connection, sql) for _ in range(12)] == [2_000_000] * 12


@pytest.mark.sample
def test_large_open_statements_together(tmp_path):
    with Skep(tmp_path, {REQUEST_MEMORY: "20MB"}) as server:
        connection = connect(server.port, configuration={"set:hivevar:many": "1, " * 10_000})
        cursors, sql = [connection.cursor() for _ in range(4)], "SELECT 2 IN (${many} 2)"
        with refused(REQUEST_MEMORY):
            for cursor in cursors:
                cursor.execute(sql)
        cursors[0].close()
        assert answer(connection, sql)


def nested_views(depth):
    views = [f"CREATE VIEW v{i + 1} AS SELECT n FROM v{i}" for i in range(depth)]
    return ["CREATE TABLE v0 (n INT)", *views, f"SELECT * FROM v{depth}"]


def columns(template, count):
    return ", ".join(map(template.format, range(count)))


STATEMENTS = {
    "variables": (
        [
            "SET hivevar:a = x",
            "SET hive.variable.substitute=false",
            "SET hivevar:a = ${a}",
            "SET hive.variable.substitute=true",
            "SELECT '${a}'",
        ],
        "deeper than 40",
    ),
    "chain": (["SELECT " + "1 + " * 2600 + "1"], "2500"),
    "ctes": ([f"WITH {columns('c{} AS (SELECT 1)', 2600)} SELECT 1"], "2500"),
    "views": (nested_views(102), "100"),
    "macros": (
        [
            "CREATE TEMPORARY MACRO m0() 1",
            *(f"CREATE TEMPORARY MACRO m{i + 1}() m{i}()" for i in range(22)),
            "SELECT m22()",
        ],
        "20",
    ),
    "grouping-sets": (
        [f"SELECT 1 FROM (SELECT {columns('1 AS c{}', 13)}) t GROUP BY CUBE ({columns('c{}', 13)})"],
        "4096",
    ),
    "grouping-keys": (
        [f"SELECT 1 FROM (SELECT {columns('1 AS c{}', 65)}) t GROUP BY ROLLUP ({columns('c{}', 65)})"],
        "63",
    ),
    "name": ([f"CREATE TABLE {'n' * 129} (n INT)"], "128"),
    "decimal": (["SELECT CAST(1 AS DECIMAL(39))"], "38"),
    "char": (["SELECT CAST(1 AS CHAR(256))"], "255"),
    "varchar": (["SELECT CAST(1 AS VARCHAR(65536))"], "65535"),
    "types": ([f"CREATE TABLE t (a {'ARRAY<' * 101}INT{'>' * 101})"], "100"),
    "partitions": (
        [
            "CREATE TABLE t (n INT) PARTITIONED BY (p INT)",
            "INSERT INTO t SELECT 1, pos FROM (SELECT posexplode(split(space(1000), ' '))) s",
        ],
        "hive.exec.max.dynamic.partitions",
    ),
    "string": (["SELECT length(repeat('x', 300000000))"], "256 MiB|268435456"),
    "constraint": ([f"CREATE TABLE t (s STRING DEFAULT '{'x' * 300}')"], "255"),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_statements(session, name):
    statements, reason = STATEMENTS[name]
    with refused(rf"\b({reason})\b"):
        session.run(*statements)
    assert session.value("SELECT 1") == "1"


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT " + "1," * 5_000_001 + "1", "10,?000,?000"),
        ("SELECT " + ", ".join(f"(SELECT {n})" for n in range(2501)), "2,?500"),
        (
            "WITH c0 AS (SELECT 1 AS x), "
            + ", ".join(f"c{n + 1} AS (SELECT x FROM c{n})" for n in range(2501))
            + " SELECT 1",
            "2,?500",
        ),
        ("SELECT repeat('x', 300000000)", "256"),
    ],
    ids=["tokens", "subqueries", "ctes", "string"],
)
def test_the_largest_statements(session, sql, reason):
    with refused(reason):
        session.execute(sql)
    assert session.value("SELECT 1") == "1"
