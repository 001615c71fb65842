"""Passwords, LDAP, Kerberos and proxy users, on every transport."""

import base64
import grp
import http.client
import os
import pwd
import subprocess
import sys

import pytest
from pyhive import hive
from TCLIService import ttypes
from thrift.Thrift import TException
from thrift.transport.THttpClient import THttpClient

from harness.java import beeline, run_jdbc
from harness.security import Kdc, Slapd, manage_users, password_of, skep_with_users
from harness.servers import Skep
from harness.shell import answer, shell

TRANSPORTS = pytest.mark.parametrize("scheme", [None, "http"], ids=["binary", "http"])
PROXY = {"hadoop.proxyuser.hue.hosts": "127.0.0.0/8", "hadoop.proxyuser.hue.users": "alice,carol"}
LDAP = "hive.server2.authentication.ldap"
WHO = "SELECT current_user();\n"


def log_in(server, user, password=None, scheme=None, **options):
    password = password_of(user) if password is None else password
    auth = "BASIC" if scheme else "CUSTOM"
    return hive.connect("127.0.0.1", server.port, scheme, user, auth=auth, password=password, **options)


def user_of(connection):
    cursor = connection.cursor()
    cursor.execute("SELECT current_user()")
    return cursor.fetchone()[0]


def post(server, headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("POST", "/cliservice", b"", {"Content-Type": "application/x-thrift"} | headers)
    return connection.getresponse()


def basic(user):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password_of(user)}".encode()).decode()}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with skep_with_users(tmp_path_factory.mktemp("guarded"), ["alice", "bob", "hue"], PROXY) as server:
        yield server
    assert "s3cret" not in server.output()


@pytest.mark.sample
@TRANSPORTS
def test_a_password_is_checked(guarded, scheme):
    assert user_of(log_in(guarded, "Alice", password_of("alice"), scheme)) == "alice"
    for user, password in [("alice", password_of("bob")), ("mallory", "x"), ("bob", "x" * 2000)]:
        with pytest.raises(TException, match="the user name or the password is wrong"):
            log_in(guarded, user, password, scheme)


@pytest.mark.sample
def test_no_transport_bypasses_it(guarded):
    with pytest.raises(TException, match="needs a login"):
        hive.connect("127.0.0.1", guarded.port, username="alice", auth="NOSASL")
    for headers in [
        {},
        {"Authorization": "Negotiate AAAA"},
        {"Cookie": "hive.server2.auth=alice&9999999999&00"},
    ]:
        reply = post(guarded, headers)
        assert (reply.status, reply.headers["WWW-Authenticate"][:5]) == (401, "Basic")


@pytest.mark.parametrize("transport", ["", ";transportMode=http;httpPath=cliservice"], ids=["binary", "http"])
def test_beeline_logs_in(guarded, tmp_path, transport):
    address = f"jdbc:hive2://localhost:{guarded.port}/{transport};hive.server2.proxy.user=carol"
    assert "carol\n" in beeline(address, WHO, tmp_path, "-n", "hue", "-p", password_of("hue")).stdout
    refused = beeline(address, WHO, tmp_path, "-n", "hue", "-p", "wrong").stderr
    assert ("code: 401" if transport else "the password is wrong") in refused


@pytest.mark.sample
@TRANSPORTS
def test_proxy_users(guarded, scheme):
    def act(login, user):
        return user_of(log_in(guarded, login, scheme=scheme, configuration={"hive.server2.proxy.user": user}))

    assert [act("hue", "alice"), act("bob", "bob")] == ["alice", "bob"]
    for login, user in [("hue", "bob"), ("bob", "alice")]:
        with pytest.raises(hive.OperationalError, match="proxy privilege"):
            act(login, user)
    log = (guarded.home / "audit.log").read_text()
    assert '"event":"statement","login":"hue","user":"alice"' in log
    assert (
        '"event":"open_session","login":"bob","user":"alice","address":"127.0.0.1","outcome":"denied"' in log
    )


def test_a_proxy_is_held_to_its_hosts(tmp_path):
    with skep_with_users(tmp_path, ["hue"], PROXY | {"hadoop.proxyuser.hue.hosts": "192.0.2.1"}) as server:
        granted = {"hive.server2.proxy.user": "alice", "hadoop.proxyuser.hue.hosts": "*"}
        with pytest.raises(hive.OperationalError, match="proxy privilege"):
            log_in(server, "hue", configuration=granted)


@pytest.mark.sample
def test_a_proxy_acts_for_a_group_through_the_url(tmp_path):
    me = pwd.getpwuid(os.getuid())
    settings = {
        "hadoop.proxyuser.hue.hosts": "*",
        "hadoop.proxyuser.hue.groups": grp.getgrgid(me.pw_gid).gr_name,
    }
    with skep_with_users(tmp_path, ["hue"], settings) as server:

        def act(user):
            transport = THttpClient(f"http://127.0.0.1:{server.port}/cliservice?doAs={user}")
            transport.setCustomHeaders(basic("hue"))
            return user_of(hive.connect(thrift_transport=transport))

        assert act(me.pw_name) == me.pw_name
        with pytest.raises(hive.OperationalError, match="proxy privilege"):
            act("no-such-account")


def test_a_cookie_is_kept_from_pages_and_ends_with_the_server(tmp_path):
    with skep_with_users(tmp_path, ["bob"]) as server:
        cookie = post(server, basic("bob")).headers["Set-Cookie"]
        assert {"HttpOnly", "SameSite=Strict"} <= set(cookie.split("; "))
        assert post(server, {"Cookie": cookie}).status == 200
    with Skep(tmp_path) as server:
        assert post(server, {"Cookie": cookie}).status == 401


def test_handles_work_only_for_their_owner(guarded):
    alice, alice_again, bob = (
        log_in(guarded, "alice"),
        log_in(guarded, "alice", scheme="http"),
        log_in(guarded, "bob"),
    )
    execute = ttypes.TExecuteStatementReq(alice.sessionHandle, "SELECT 'private'")
    operation = alice.client.ExecuteStatement(execute).operationHandle
    fetch = ttypes.TFetchResultsReq(operation, 0, 10)
    for reply in [
        bob.client.ExecuteStatement(execute),
        bob.client.FetchResults(fetch),
        bob.client.GetOperationStatus(ttypes.TGetOperationStatusReq(operation)),
        bob.client.GetResultSetMetadata(ttypes.TGetResultSetMetadataReq(operation)),
        bob.client.CancelOperation(ttypes.TCancelOperationReq(operation)),
        bob.client.CloseOperation(ttypes.TCloseOperationReq(operation)),
        bob.client.GetSchemas(ttypes.TGetSchemasReq(alice.sessionHandle)),
        bob.client.CloseSession(ttypes.TCloseSessionReq(alice.sessionHandle)),
    ]:
        assert "Handle: it is closed or unknown" in reply.status.errorMessage
    assert alice_again.client.FetchResults(fetch).results.columns[0].stringVal.values == ["private"]


def test_changes_to_the_file_take_effect_at_once(tmp_path):
    with skep_with_users(tmp_path, ["admin", "alice", "bob"]) as server:
        file = server.home / "passwords"
        assert (file.stat().st_mode & 0o777, "s3cret" in file.read_text()) == (0o600, False)
        cookies = [{"Cookie": post(server, basic(user)).headers["Set-Cookie"]} for user in ("alice", "bob")]
        assert [post(server, cookie).status for cookie in cookies] == [200, 200]
        assert post(server, {"Cookie": cookies[0]["Cookie"].replace("alice", "admin")}).status == 401
        assert "Set-Cookie" not in post(server, basic("bob") | {"User-Agent": "Python/THttpClient"}).headers

        manage_users(server.home, "passwd", "alice", password="änother one").check_returncode()
        manage_users(server.home, "remove", "bob").check_returncode()
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
        assert [post(server, headers).status for headers in [*cookies, basic("alice"), basic("bob")]] == [
            401
        ] * 4
        assert user_of(log_in(server, "alice", "änother one")) == "alice"
        assert manage_users(server.home, "list").stdout == "admin\tadmin\nalice\n"


@pytest.mark.parametrize(
    ("words", "password", "reason"),
    [
        (["add", "ALICE"], "long enough", "exists already"),
        (["add", "a:b"], "long enough", "ASCII letters"),
        (["add", "bob"], "short", "8 to 1000 bytes"),
        (["passwd", "bob"], "long enough", "no user bob"),
        (["promote"], "", "add NAME"),
    ],
)
def test_mistakes_in_managing_users(tmp_path, words, password, reason):
    process = manage_users(skep_with_users(tmp_path, ["alice"]).home, *words, password=password)
    assert (process.returncode != 0, reason in process.stderr) == (True, True)


@TRANSPORTS
def test_guessing_is_cut_short(tmp_path, scheme):
    with skep_with_users(tmp_path, ["alice", "bob"], {"skep.server.login.max.failures": "2"}) as server:
        for password, reason in [
            ("a", "is wrong"),
            ("b", "is wrong"),
            (password_of("alice"), "Too many failed"),
        ]:
            with pytest.raises(TException, match=reason):
                log_in(server, "alice", password, scheme)
        assert user_of(log_in(server, "bob", scheme=scheme)) == "bob"
        assert (server.home / "audit.log").read_text().count('"event":"login"') == 2


@pytest.fixture(scope="module")
def slapd(tmp_path_factory, certificates):
    with Slapd(tmp_path_factory.mktemp("slapd"), certificates) as server:
        yield server


def ldap_server(folder, slapd, settings):
    base = {"hive.server2.authentication": "LDAP", f"{LDAP}.url": slapd.url}
    return Skep(
        folder, base | {key if "." in key else f"{LDAP}.{key}": value for key, value in settings.items()}
    )


@pytest.mark.sample
@pytest.mark.parametrize(
    ("settings", "admitted"),
    [
        ({"baseDN": f"ou=people,{Slapd.BASE}"}, {"alice", "bob"}),
        (
            {"userDNPattern": f"cn=%s,{Slapd.BASE}:uid=%s,ou=people,{Slapd.BASE}", "userFilter": "Bob"},
            {"bob"},
        ),
        (
            {
                "baseDN": Slapd.BASE,
                "binddn": f"uid=searcher,ou=people,{Slapd.BASE}",
                "bindpw": "searcher-in-ldap",
                "groupFilter": "staff,analysts",
            },
            {"alice"},
        ),
    ],
    ids=["base", "pattern", "search"],
)
def test_ldap(tmp_path, slapd, settings, admitted):
    attempts = [(user, f"{user}-in-ldap") for user in ("alice", "bob")]
    attempts += [("alice", "wrong"), ("ali*", "alice-in-ldap"), ("alice,ou=people", "alice-in-ldap")]
    with ldap_server(tmp_path, slapd, settings) as server:
        for scheme in [None, "http"]:
            for user, password in attempts:
                if user in admitted and password != "wrong":
                    assert user_of(log_in(server, user.title(), password, scheme)) == user
                else:
                    with pytest.raises(TException, match="is wrong"):
                        log_in(server, user, password, scheme)
        assert post(server, {"Authorization": "Basic " + base64.b64encode(b"alice:").decode()}).status == 401


def test_ldap_fails_over_and_checks_certificates(tmp_path, slapd, certificates):
    settings = {"baseDN": f"ou=people,{Slapd.BASE}", "url": f"ldapi://%2Fabsent {slapd.url}"}
    with ldap_server(
        tmp_path, slapd, settings | {"skep.ldap.ca.file": str(certificates.authority)}
    ) as server:
        address = f"jdbc:hive2://localhost:{server.port}/"
        assert "bob\n" in beeline(address, WHO, tmp_path, "-n", "bob", "-p", "bob-in-ldap").stdout
        assert "TLS established" in slapd.output()
    stranger = type(certificates)(tmp_path / "stranger")
    with (
        ldap_server(tmp_path, slapd, settings | {"skep.ldap.ca.file": str(stranger.authority)}) as server,
        pytest.raises(TException, match="LDAP server cannot be asked"),
    ):
        log_in(server, "bob", "bob-in-ldap")


@pytest.fixture(scope="module")
def kdc(tmp_path_factory):
    with Kdc(tmp_path_factory.mktemp("kdc")) as server:
        yield server


def kerberos_server(folder, kdc, qop="auth"):
    settings = {
        "hive.server2.authentication": "KERBEROS",
        "hive.server2.authentication.kerberos.keytab": str(kdc.keytab),
        "hive.server2.authentication.kerberos.principal": kdc.SERVICE,
        "hive.server2.thrift.sasl.qop": qop,
    }
    server = Skep(folder, settings | PROXY)
    server.environment = kdc.environment
    return server


@pytest.mark.sample
def test_kerberos_from_python(tmp_path, kdc):
    script = """
import sys, pyhive.hive as h, impala.dbapi as i
port, hive, impyla = int(sys.argv[1]), dict(auth='KERBEROS'), dict(auth_mechanism='GSSAPI')
for connection in [
    h.connect('localhost', port, kerberos_service_name='hive', **hive),
    i.connect('localhost', port, kerberos_service_name='hive', **impyla),
    i.connect('localhost', port, kerberos_service_name='HTTP', use_http_transport=True,
              http_path='cliservice', **impyla),
]:
    cursor = connection.cursor()
    cursor.execute('SELECT current_user()')
    print(*cursor.fetchone())
"""
    with kerberos_server(tmp_path, kdc) as server:
        environment = os.environ | kdc.client_environment("alice")
        command = [sys.executable, "-c", script, str(server.port)]
        process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert process.stdout == "alice\n" * 3, process.stderr
        with pytest.raises(TException, match="Unsupported mechanism type PLAIN"):
            log_in(server, "alice")
        assert [
            post(server, headers).status for headers in [basic("alice"), {"Authorization": "Negotiate AAAA"}]
        ] == [401] * 2
        assert '"event":"login"' in (server.home / "audit.log").read_text().splitlines()[-1]


@pytest.mark.parametrize(
    ("qop", "options"),
    [("auth", ";transportMode=http;httpPath=cliservice"), ("auth-int", ""), ("auth-conf", "")],
    ids=["http", "signed", "encrypted"],
)
def test_kerberos_from_beeline(tmp_path, kdc, monkeypatch, qop, options):
    for name, value in kdc.client_environment("hue").items():
        monkeypatch.setenv(name, value)
    with kerberos_server(tmp_path, kdc, qop) as server:
        address = f"jdbc:hive2://localhost:{server.port}/;principal={kdc.SERVICE};saslQop={qop}{options}"
        address += ";hive.server2.proxy.user=carol"
        assert "carol\n" in beeline(address, WHO, tmp_path).stdout
        long = f"SELECT length('{'x' * 100_000}'), repeat('y', 200000)"
        assert run_jdbc(address, [long]) == [[["100000", "y" * 200_000]]]


@pytest.mark.sample
@pytest.mark.parametrize("qop", ["auth", "auth-int", "auth-conf"])
def test_kerberos_from_the_shell(tmp_path, kdc, qop):
    environment = os.environ | kdc.client_environment("alice")
    sql = f"SELECT current_user(), length('{'x' * 100_000}'), repeat('y', 3000000)"
    with kerberos_server(tmp_path, kdc, qop) as server:
        address = f"localhost:{server.port};principal=hive/_HOST@{kdc.REALM}"
        for options in [f";saslQop={qop}", ";transportMode=http"][: 1 + (qop == "auth")]:
            assert (
                answer("-u", address + options, "-e", sql, env=environment)
                == f"alice\t100000\t{'y' * 3_000_000}\n"
            )
        strict = shell("-u", f"{address};saslQop=auth-conf", env=environment)
        assert ("less protection" in strict.stderr) == (qop != "auth-conf")
        without_ticket = environment | {"KRB5CCNAME": str(tmp_path / "absent")}
        assert "No credentials" in shell("-u", address, env=without_ticket).stderr
