"""Servers that register in ZooKeeper, and the clients that find them there."""

import re
import shutil
import signal
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pyodbc
import pytest

from harness.jars import PUBLISHED
from harness.java import run_jdbc
from harness.odbc import connection_string
from harness.security import Certificates, Kdc, password_of, skep_with_users
from harness.servers import Hive, Skep, free_port
from harness.shell import answer, shell
from harness.zookeeper import DISCOVERY, ZooKeeper

full = pytest.mark.full
PORT = "hive.server2.thrift.port"
HTTP_PORT = "hive.server2.thrift.http.port"
MODE = "hive.server2.transport.mode"
HOST = "hive.server2.thrift.bind.host"
SHORT_SESSION = {"hive.zookeeper.session.timeout": "2s", "hive.zookeeper.connection.basesleeptime": "100"}


@pytest.fixture(scope="module")
def zookeeper(tmp_path_factory):
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper")) as server:
        yield server


@pytest.fixture
def namespace():
    return f"sites/{uuid.uuid4().hex[:8]}"


def eventually(probe):
    deadline = time.monotonic() + 120
    while not (found := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def listed(zookeeper, namespace, count=1):
    """The nodes' names, once there are that many."""
    eventually(lambda: len(zookeeper.nodes(namespace)) == count)
    return sorted(zookeeper.nodes(namespace))


def port_by_jdbc(url):
    return int(run_jdbc(url, [f"SELECT ${{hiveconf:{PORT}}}"])[0][0][0])


def port_by_shell(url, *words):
    return int(answer("-u", url, *words, "-e", f"SELECT ${{hiveconf:{PORT}}}"))


def refusal(server):
    done = subprocess.run(server.command(), capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hive.zookeeper.quorum": ""}, "Discovery needs hive.zookeeper.quorum"),
        ({"hive.zookeeper.quorum": "localhost:port"}, "Discovery needs hive.zookeeper.quorum"),
        ({"hive.zookeeper.quorum": "localhost,0.0.0.0"}, f"listens on loopback.*{HOST}"),
        ({"hive.server2.zookeeper.namespace": "/"}, "needs hive.server2.zookeeper.namespace"),
        ({"hive.zookeeper.ssl.client.enable": "true"}, "TLS to ZooKeeper is not supported"),
        ({"hive.server2.active.passive.ha.enable": "true"}, "Active/passive failover is not supported"),
        ({MODE: "http", HTTP_PORT: "0", "hive.server2.thrift.http.path": "a;b"}, "a semicolon ends a value"),
        ({}, r"ZooKeeper at 127.0.0.1: No answer within 0.05 s"),
    ],
)
def test_a_server_that_cannot_register_does_not_start(tmp_path, settings, message):
    absent = ZooKeeper(tmp_path / "zookeeper").settings("hiveserver2") | {
        "hive.zookeeper.connection.timeout": "50ms",
        "hive.zookeeper.connection.basesleeptime": "1",
    }
    assert re.search(message, refusal(Skep(tmp_path, absent | settings)))


def test_a_server_that_waits_for_zookeeper_heeds_signals(tmp_path):
    with Skep(tmp_path, ZooKeeper(tmp_path / "zookeeper").settings("hiveserver2")) as server:
        server.process.terminate()
        assert server.process.wait(10) == 0
    assert "is ready" not in server.output()


def test_the_shells_private_server_does_not_register(tmp_path):
    assert answer("--home", tmp_path / "home", "--hiveconf", f"{DISCOVERY}=true", "-e", "SELECT 1") == "1\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "several hosts needs serviceDiscoveryMode=zooKeeper"),
        (";serviceDiscoveryMode=zooKeeperHA", "not 'zooKeeperHA'"),
        (";serviceDiscoveryMode=zooKeeper;zooKeeperSSLEnable=true", "'zooKeeperSSLEnable' is not supported"),
        (";serviceDiscoveryMode=zooKeeper;loginTimeout=1", "No answer within 1 s"),
    ],
)
def test_urls_that_lead_nowhere(options, message):
    done = shell("-u", f"127.0.0.1:{free_port()},127.0.0.1:{free_port()}/{options}", "-e", "SELECT 1")
    assert done.returncode and message in done.stderr


def registered(server, zookeeper, namespace):
    """What it wrote, with its own ports and version taken out."""
    server.hiveconf += [
        w for item in zookeeper.settings(namespace).items() for w in ("--hiveconf", "=".join(item))
    ]
    with server, zookeeper.client() as client:
        (name,) = listed(zookeeper, namespace)
        data, stat = client.get(f"{namespace}/{name}")
        rights = [client.get_acls(path)[0] for path in (namespace, f"{namespace}/{name}")]
    name = re.sub("version=[0-9.]+;", "version=V;", name.replace(str(server.port), "PORT"))
    pairs = sorted(data.decode().replace(str(server.port), "PORT").split(";"))
    return name, pairs, rights, stat.ephemeralOwner != 0


@full
@pytest.mark.parametrize("case", ["binary", "http with TLS", "all", "bare"])
def test_the_node_is_hives(tmp_path, zookeeper, namespace, case):
    settings = {HOST: "localhost"} | {
        "binary": {},
        "http with TLS": {MODE: "http", **Certificates(tmp_path / "keys").settings()},
        "all": {MODE: "all", HTTP_PORT: str(free_port()), "hive.server2.authentication": "NOSASL"},
        "bare": {"hive.server2.zookeeper.publish.configs": "false"},
    }[case]
    nodes = []
    for kind in (Skep, Hive):
        server = kind(tmp_path / kind.__name__, settings)
        # The reference's own folder has parts of Curator from two releases.
        server.environment["SKEP_HIVE_FIRST_JARS"] = str(next(PUBLISHED.glob("curator-client-*.jar")))
        if settings.get(MODE) == "http":
            server.hiveconf += ["--hiveconf", f"{HTTP_PORT}={server.port}"]
        nodes.append(registered(server, zookeeper, f"{namespace}/{kind.__name__}"))
    assert nodes[0] == nodes[1]


@full
def test_clients_fail_over(tmp_path, zookeeper, namespace):
    url, settings = zookeeper.url(namespace), zookeeper.settings(namespace)
    assert f"No server is registered under /{namespace}" in shell("-u", url, "-e", "SELECT 1").stderr
    keys = {"Host": f"127.0.0.1:{zookeeper.port}", "ServiceDiscoveryMode": 1, "ZKNamespace": namespace}
    with Skep(tmp_path / "first", settings) as first, Skep(tmp_path / "second", settings) as second:
        listed(zookeeper, namespace, 2)
        assert {port_by_shell(url) for _ in range(40)} == {first.port, second.port}
        assert port_by_jdbc(url) in (first.port, second.port)
        first.kill()
        with zookeeper.client() as client:
            for number, junk in enumerate([b"", b"a=b", b"\xff\n", b"localhost:port"]):
                client.create(f"{namespace}/junk{number}", junk, ephemeral=True)
            assert {port_by_shell(url) for _ in range(10)} == {second.port}
        assert {port_by_jdbc(url) for _ in range(4)} == {second.port}
        connection = pyodbc.connect(connection_string(0, **keys), autocommit=True)
        assert connection.execute(f"SET {PORT}").fetchval() == f"{PORT}={second.port}"
        connection.close()
        listed(zookeeper, namespace, 2)  # All that was while the dead server's node stood.


@full
def test_a_killed_servers_node_expires(tmp_path, zookeeper, namespace):
    with Skep(tmp_path, zookeeper.settings(namespace) | SHORT_SESSION) as server:
        listed(zookeeper, namespace)
        server.kill()
        listed(zookeeper, namespace, 0)


@full
def test_a_server_leaves_before_it_drains(tmp_path, zookeeper, namespace):
    started, released = tmp_path / "started", tmp_path / "released"
    script = f"touch {started}; until test -e {released}; do sleep 0.05; done; cat"
    (tmp_path / "wait.sh").write_text(script)
    with Skep(tmp_path / "skep", zookeeper.settings(namespace)) as server, ThreadPoolExecutor() as pool:
        listed(zookeeper, namespace)
        query = f"SELECT TRANSFORM(7) USING 'sh {tmp_path}/wait.sh' AS x"
        running = pool.submit(answer, "-u", zookeeper.url(namespace), "-e", query)
        eventually(started.exists)
        server.process.terminate()
        listed(zookeeper, namespace, 0)
        assert server.process.poll() is None
        released.touch()
        assert (running.result(), server.process.wait(60)) == ("7\n", 0)


@full
def test_a_server_whose_node_is_deleted_stops_after_its_last_session(tmp_path, zookeeper, namespace):
    with Skep(tmp_path, zookeeper.settings(namespace)) as server, zookeeper.client() as client:
        (name,) = listed(zookeeper, namespace)
        with server.session() as session:
            client.set(f"{namespace}/{name}", b"changed")  # which uses up a watch
            client.delete(f"{namespace}/{name}")
            eventually(lambda: "was deleted" in server.output())
            session.run("CREATE TABLE t AS SELECT 1 AS x")
            assert answer("-u", f"127.0.0.1:{server.port}", "-e", "SELECT x FROM t") == "1\n"
            assert not zookeeper.nodes(namespace)
        assert server.process.wait(60) == 0


@full
def test_a_server_registers_again_after_its_session_expires(tmp_path, zookeeper, namespace):
    with Skep(tmp_path, zookeeper.settings(namespace) | SHORT_SESSION) as server:
        before = listed(zookeeper, namespace)
        server.process.send_signal(signal.SIGSTOP)
        try:
            listed(zookeeper, namespace, 0)
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert listed(zookeeper, namespace) > before
        assert port_by_shell(zookeeper.url(namespace)) == server.port


@full
@pytest.mark.parametrize("loses_data", [False, True])
def test_a_restarted_zookeeper(tmp_path, namespace, loses_data):
    zookeeper = ZooKeeper(tmp_path / "zookeeper")
    settings = zookeeper.settings(namespace) | (SHORT_SESSION if loses_data else {})
    with Skep(tmp_path / "skep", settings) as server, zookeeper:
        before = listed(zookeeper, namespace)
        zookeeper.kill()
        assert port_by_shell(f"127.0.0.1:{server.port}") == server.port
        if loses_data:
            shutil.rmtree(zookeeper.home)
        zookeeper.start()
        assert listed(zookeeper, namespace) == before
        assert port_by_jdbc(zookeeper.url(namespace)) == server.port
        assert server.output().count("registered in ZooKeeper") == 1 + loses_data
        with zookeeper.client() as client:
            client.delete(f"{namespace}/{before[0]}")
        assert server.process.wait(60) == 0  # So it watches again.


@full
def test_a_frozen_zookeeper_does_not_hold_a_server(tmp_path, namespace):
    with ZooKeeper(tmp_path / "zk") as zookeeper, Skep(tmp_path, zookeeper.settings(namespace)) as server:
        listed(zookeeper, namespace)
        zookeeper.process.send_signal(signal.SIGSTOP)
        try:
            server.process.terminate()
            assert server.process.wait(10) == 0
        finally:
            zookeeper.process.send_signal(signal.SIGCONT)


@full
def test_a_namespace_that_needs_a_login(tmp_path, zookeeper, namespace):
    with zookeeper.client() as client:
        from kazoo.security import READ_ACL_UNSAFE

        client.ensure_path(namespace)
        client.set_acls(namespace, READ_ACL_UNSAFE)
    assert "SASL to ZooKeeper is not supported" in refusal(Skep(tmp_path, zookeeper.settings(namespace)))


@full
def test_passwords_over_https(tmp_path, zookeeper, namespace):
    certificates = Certificates(tmp_path / "keys")
    settings = zookeeper.settings(namespace) | certificates.settings()
    server = skep_with_users(
        tmp_path, ["alice"], settings | {MODE: "http", "hive.server2.thrift.http.path": "sql"}
    )
    server.hiveconf += ["--hiveconf", f"{HTTP_PORT}={server.port}"]
    query = "SELECT current_user()"
    with server:
        (name,) = listed(zookeeper, namespace)
        assert "hive.server2.authentication=CUSTOM" in zookeeper.nodes(namespace)[name].split(";")
        url = f"{zookeeper.url(namespace)};user=alice;password={password_of('alice')}"
        trust = certificates.jdbc_options().removeprefix(";ssl=true")
        assert run_jdbc(url + trust, [query]) == [[["alice"]]]
        assert answer("-u", f"{url};sslTrustStore={certificates.authority}", "-e", query) == "alice\n"


@full
def test_a_node_cannot_turn_tls_off(tmp_path, zookeeper, namespace):
    with Skep(tmp_path, zookeeper.settings(namespace)):
        listed(zookeeper, namespace)
        done = shell("-u", f"{zookeeper.url(namespace)};ssl=true", "-e", "SELECT 1")
    assert done.returncode and "TLS" in done.stderr


@full
def test_kerberos(tmp_path, zookeeper, namespace, monkeypatch):
    with Kdc(tmp_path / "kdc") as kdc:
        settings = zookeeper.settings(namespace) | {
            HOST: "localhost",
            "hive.server2.authentication": "KERBEROS",
            "hive.server2.authentication.kerberos.keytab": str(kdc.keytab),
            "hive.server2.authentication.kerberos.principal": kdc.SERVICE,
            "hive.server2.thrift.sasl.qop": "auth-conf",
        }
        for item in kdc.client_environment("alice").items():
            monkeypatch.setenv(*item)
        assert "hive.zookeeper.kerberos.enabled must be false" in refusal(Skep(tmp_path, settings))
        with Skep(tmp_path, settings | {"hive.zookeeper.kerberos.enabled": "false"}):
            listed(zookeeper, namespace)
            url, query = zookeeper.url(namespace), "SELECT current_user()"
            assert run_jdbc(url, [query]) == [[["alice"]]]
            assert answer("-u", url, "-e", query) == "alice\n"
