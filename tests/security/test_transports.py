"""HTTP and TLS."""

import http.client
import socket
import ssl
import subprocess

import pytest
from impala import dbapi as impyla
from pyhive import hive
from thrift.Thrift import TException

from harness.client import connect
from harness.java import run_beeline
from harness.security import KEYSTORE_PASSWORD
from harness.servers import Skep, free_port
from harness.workloads import CREATE_THOUSAND

HTTP_OPTIONS = ";transportMode=http;httpPath=cliservice"
THRIFT = {"Content-Type": "application/x-thrift"}
OPEN_SESSION = b"\x80\1\0\1\0\0\0\x0bOpenSession\0\0\0\0\x0c\0\1\x08\0\1\0\0\0\x09\0\0"


def rows(connection, sql):
    cursor = connection.cursor()
    cursor.execute(sql)
    return cursor.fetchall()


def request(port, headers, method="POST", path="/cliservice", body=OPEN_SESSION):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(method, path, body, headers)
    reply = connection.getresponse()
    return reply.status, reply.read()


@pytest.mark.sample
def test_python_clients_over_http(server, session, database):
    session.run(CREATE_THOUSAND)
    sql = f"SELECT repeat('é', n), current_user() FROM {database}.thousand ORDER BY n"
    expected = [("é" * n, "tester") for n in range(1000)]
    assert rows(connect(server.port, scheme="http"), sql) == expected
    options = {"use_http_transport": True, "http_path": "cliservice", "auth_mechanism": "PLAIN"}
    assert (
        rows(impyla.connect("127.0.0.1", server.port, user="tester", password="x", **options), sql)
        == expected
    )


def test_http_mode_has_its_own_port_and_path(tmp_path):
    port = free_port()
    settings = {"transport.mode": "all", "thrift.http.port": str(port), "thrift.http.path": "/gateway/hive"}
    with Skep(tmp_path, {f"hive.server2.{key}": value for key, value in settings.items()}) as server:
        address = f"jdbc:hive2://localhost:{port}/;transportMode=http;httpPath=gateway/hive"
        assert run_beeline(address, ["SELECT 6 * 7"], tmp_path) == [[["42"]]]
        assert request(port, THRIFT)[0] == 404
        assert rows(connect(server.port), "SELECT 1") == [(1,)]


@pytest.mark.sample
@pytest.mark.parametrize(
    ("headers", "status", "reason"),
    [
        (THRIFT, 200, b"fetch.size"),
        (THRIFT | {"Host": "localhost:1"}, 200, b"fetch.size"),
        (THRIFT | {"Host": "[::1]:1", "Origin": "http://[::1]:1"}, 200, b"fetch.size"),
        (THRIFT | {"Host": "rebound.example"}, 403, b"Host header"),
        (THRIFT | {"Host": "localhost.example"}, 403, b"Host header"),
        (THRIFT | {"Host": "192.0.2.1"}, 403, b"Host header"),
        (THRIFT | {"Origin": "http://other.example"}, 403, b"another site"),
        (THRIFT | {"Origin": "http://127.0.0.1:1"}, 403, b"another site"),
        (THRIFT | {"Origin": "null"}, 403, b"another site"),
        (THRIFT | {"Sec-Fetch-Site": "cross-site"}, 403, b"another site"),
        ({"Content-Type": "text/plain"}, 415, b"application/x-thrift"),
        ({}, 415, b"application/x-thrift"),
        (THRIFT | {"Padding": "x" * 100_000}, 400, b"headers are larger"),
    ],
    ids=lambda value: str(value)[:80],
)
def test_what_a_web_page_could_send_is_refused(server, headers, status, reason):
    found_status, body = request(server.port, headers)
    assert (found_status, reason in body) == (status, True)


@pytest.mark.sample
def test_preflight_chunks_and_broken_bodies(server):
    assert request(server.port, {}, "OPTIONS", body=None)[0] == 405
    assert b"fetch.size" in request(server.port, THRIFT, body=iter([OPEN_SESSION[:9], OPEN_SESSION[9:]]))[1]
    assert b"cut short" in request(server.port, THRIFT, body=OPEN_SESSION[:-5])[1]


@pytest.mark.sample
@pytest.mark.parametrize("scheme", [None, "http"])
def test_a_message_past_the_limit_leaves_the_session_open(tmp_path, scheme):
    with Skep(tmp_path, {"hive.server2.thrift.max.message.size": "10KB"}) as server:
        connection = connect(server.port, scheme=scheme)
        with pytest.raises(TException, match=r"hive\.server2\.thrift\.max\.message\.size"):
            rows(connection, f"SELECT '{'x' * 3_000_000}'")
        assert rows(connection, "SELECT 1") == [(1,)]


def test_tls_under_every_transport(tmp_path, certificates):
    with Skep(tmp_path, certificates.settings()) as server:
        for transport in ["", HTTP_OPTIONS]:
            address = f"jdbc:hive2://localhost:{server.port}/{certificates.jdbc_options()}{transport}"
            assert run_beeline(address, ["SELECT length(space(9))"], tmp_path) == [[["9"]]]
        for mechanism in ["PLAIN", "NOSASL"]:
            options = {"use_ssl": True, "ca_cert": str(certificates.authority), "auth_mechanism": mechanism}
            connection = impyla.connect("localhost", server.port, **options)
            assert rows(connection, "SELECT repeat('x', 3000000)") == [("x" * 3_000_000,)]
        assert KEYSTORE_PASSWORD not in str(rows(connection, "SET -v"))
        for options in [{}, {"auth": "NOSASL"}, {"scheme": "http"}]:
            with pytest.raises(TException, match="only TLS"):
                connect(server.port, **options)


@pytest.mark.sample
def test_a_pem_keystore_and_old_protocols(tmp_path, certificates):
    with Skep(
        tmp_path, certificates.settings() | {"hive.server2.keystore.path": str(certificates.pem)}
    ) as server:
        assert rows(hive.connect("localhost", server.port, "https"), "SELECT 1") == [(1,)]
        old = ssl.create_default_context(cafile=certificates.authority)
        old.set_ciphers("ALL:@SECLEVEL=0")
        with pytest.warns(DeprecationWarning):
            old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_1
        with socket.create_connection(("127.0.0.1", server.port)) as plain, pytest.raises(ssl.SSLError):
            old.wrap_socket(plain, server_hostname="localhost")


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"hive.server2.keystore.password": "wrong"}, "the password is wrong"),
        ({"hive.server2.keystore.path": "/absent.p12"}, "The keystore /absent.p12"),
        ({"hive.server2.thrift.bind.host": "0.0.0.0"}, "not a loopback address"),
        ({"hive.server2.authentication": "PAM"}, "PAM is not supported"),
        ({"hive.server2.authentication": "NONE,LDAP"}, "is not supported"),
        ({"hive.server2.authentication": "LDAP"}, "ldap.url"),
        ({"hive.server2.authentication": "KERBEROS"}, "kerberos.keytab"),
        (
            {
                "hive.server2.authentication": "PASSWORD",
                "hive.server2.use.SSL": "false",
                "hive.server2.thrift.bind.host": "0.0.0.0",
            },
            "passwords and rows would cross the network",
        ),
    ],
)
def test_the_server_does_not_start_half_protected(tmp_path, certificates, settings, reason):
    command = Skep(tmp_path, certificates.settings() | settings).command()
    process = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    assert (process.returncode, reason in process.stderr) == (1, True), process.stderr
