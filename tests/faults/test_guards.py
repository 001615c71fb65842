"""Who may connect, where files may go, and how large a statement may be."""

import contextlib
import os
import pwd
import socket
import struct
from pathlib import Path

import pytest
from pyhive import hive
from thrift.Thrift import TException

from harness.client import SqlError, connect
from harness.servers import Skep

pytestmark = pytest.mark.sample
LISTENING = "0A"


def test_listens_on_loopback_only(server):
    sockets = [
        line.split()
        for table in ("tcp", "tcp6")
        for line in Path("/proc/net", table).read_text().splitlines()
    ]
    addresses = {row[1] for row in sockets if row[1].endswith(f":{server.port:04X}") and row[3] == LISTENING}
    assert addresses == {f"0100007F:{server.port:04X}"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
@pytest.mark.parametrize("auth", ["NONE", "NOSASL"])
def test_another_user_is_refused(server, auth):
    connect(server.port, auth=auth).close()
    os.seteuid(pwd.getpwnam("nobody").pw_uid)
    try:
        with pytest.raises((TException, hive.OperationalError), match="Permission denied"):
            connect(server.port, auth=auth)
    finally:
        os.seteuid(0)


@pytest.mark.parametrize("value", ["..", "../../outside", "/outside", "a/../../outside", "%2E%2E%2Foutside"])
def test_partition_values_stay_in_the_table(session, tmp_path, value):
    table = tmp_path / "deep" / "t"
    session.run(
        f"CREATE TABLE t (n INT) PARTITIONED BY (p STRING) LOCATION '{table}'",
        f"INSERT INTO t PARTITION (p = '{value}') VALUES (1)",
        f"INSERT INTO t PARTITION (p) VALUES (2, '{value}')",
    )
    assert session.column("SELECT p FROM t") == [value, value]
    [partition] = table.glob("[!._]*")
    assert partition.name.startswith("p=")
    assert len(list(partition.glob("[!._]*"))) == 2
    assert [path.name for path in [*tmp_path.iterdir(), *table.parent.iterdir()]] == ["deep", "t"]


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE `../outside` (n INT)",
        "CREATE TABLE `..` AS SELECT 1 AS n",
        "CREATE DATABASE `../outside`",
        "ALTER TABLE t RENAME TO `../outside`",
    ],
)
def test_names_cannot_be_paths(session, sql):
    session.run("CREATE TABLE t (n INT)")
    with pytest.raises(SqlError):
        session.execute(sql)
    assert session.column("SHOW TABLES") == ["t"]


NESTED = {
    "parentheses": lambda depth: f"SELECT {'(' * depth}1{')' * depth}",
    "calls": lambda depth: f"SELECT {'abs(' * depth}1{')' * depth}",
    "case": lambda depth: f"SELECT {'CASE WHEN true THEN ' * depth}1{' END' * depth}",
    "subqueries": lambda depth: f"{'SELECT n FROM (' * depth}SELECT 1 AS n{') t' * depth}",
}


@pytest.mark.parametrize("shape", NESTED)
def test_nesting_has_a_limit(session, shape):
    assert session.value(NESTED[shape](40)) == "1"
    with pytest.raises(SqlError, match="(?i)nest|deep"):
        session.execute(NESTED[shape](100_000))


LONG = {
    "in-list": (f"SELECT count(*) FROM t WHERE n IN ({', '.join(map(str, range(2, 100_002)))})", "2"),
    "or": (f"SELECT count(*) FROM t WHERE {' OR '.join(f'n = {n}' for n in range(2, 20_002))}", "2"),
    "union": (f"SELECT sum(n) FROM ({' UNION ALL '.join(['SELECT n FROM t'] * 1000)}) u", "6000"),
    "values": (f"INSERT INTO t VALUES {', '.join(['(1)'] * 50_000)}; SELECT sum(n) FROM t", "50006"),
    "columns": (
        f"CREATE TABLE wide STORED AS PARQUET AS SELECT {', '.join(f'n + {i} AS c{i}' for i in range(2000))} "
        "FROM t; SELECT max(c1999) FROM wide",
        "2002",
    ),
}


@pytest.mark.parametrize("shape", LONG)
def test_long_statements_are_ordinary(session, shape):
    script, expected = LONG[shape]
    *setup, query = script.split("; ")
    session.run("CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1), (2), (3)", *setup)
    assert session.value(query) == expected


@pytest.mark.parametrize("auth", ["NONE", "NOSASL"])
def test_a_message_past_the_limit_is_refused_by_name(tmp_path, auth):
    limit = "hive.server2.thrift.max.message.size"
    with Skep(tmp_path, {limit: "100000"}) as server:
        cursor = connect(server.port, auth=auth).cursor()
        cursor.execute(f"SELECT length('{'x' * 90_000}')")
        assert cursor.fetchall() == [(90_000,)]
        with pytest.raises(TException, match=limit):
            cursor.execute(f"SELECT length('{'x' * 110_000}')")


HUGE = struct.pack(">i", 2**31 - 1)
CALL = b"\x80\x01\x00\x01"
SASL_LOGIN = b"\x01\0\0\0\x05PLAIN\x02\0\0\0\x04\0u\0p"
BAD_MESSAGES = {
    "sasl-start": b"\x01" + HUGE,
    "sasl-frame": SASL_LOGIN + HUGE + CALL + HUGE,
    "method-name": CALL + HUGE,
    "negative-length": CALL + b"\xff\xff\xff\xff",
    "nested-structs": CALL + b"\0\0\0\x0bOpenSession\0\0\0\0" + b"\x0c\0\x63" * 10_000,
    "not-thrift": b"hello\r\n\r\n",
}


@pytest.mark.parametrize("kind", BAD_MESSAGES)
def test_a_bad_message_ends_its_connection_only(server, session, kind):
    with (
        socket.create_connection(("127.0.0.1", server.port), timeout=30) as peer,
        contextlib.suppress(ConnectionError),
    ):
        peer.sendall(BAD_MESSAGES[kind])
        if kind == "sasl-frame":  # It is refused at once, and then read to its end.
            peer.shutdown(socket.SHUT_WR)
        while peer.recv(4096):
            pass
    assert session.value("SELECT 1") == "1"
