"""Who reaches the console, on which port, and what each user sees there."""

import contextlib
import json
import os
import re
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.client import connect
from harness.console import FROM_SCRIPT, Console, Refusal, basic, eventually
from harness.paths import BINARY
from harness.security import Certificates, User, manage_users, password_of, skep_with_users
from harness.servers import Skep, free_port
from harness.workloads import ENDLESS_QUERY

pytestmark = pytest.mark.sample
CONSOLE_PORT = "hive.server2.webui.port"
POSTS = [
    "login",
    "logout",
    "session/open",
    "session/close",
    "statement/run",
    "statement/close",
    "query/cancel",
]
GETS = [
    *("statement", "statement/rows", "statement/csv", "databases", "tables", "queries", "query", "status"),
    *("table", "table/partitions", "table/files", "table/statistics"),
]


def console_port(server):
    return int(
        eventually(lambda: re.search(r"console is at https?://127\.0\.0\.1:(\d+)/\n", server.output()))[1]
    )


def audit_lines(server):
    return [json.loads(line) for line in (server.home / "audit.log").read_text().splitlines()]


# Other sites


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Dest": "document"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
    ids=str,
)
def test_another_site_gets_nothing(server, headers):
    console = Console(server.port)
    for path in ["/", "/main.js", "/metrics", "/health", *(f"/api/{path}" for path in GETS)]:
        assert console.request("GET", path, headers).status == 403
    for path in POSTS:
        assert console.request("POST", f"/api/{path}", FROM_SCRIPT | headers).status == 403


def test_a_link_may_lead_to_the_first_page_alone(server):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    statuses = [Console(server.port).request("GET", path, link).status for path in ("/", "/api/queries")]
    assert statuses == [200, 403]


def test_no_form_link_or_preflight_changes_anything(console):
    for path in POSTS:
        target = f"/api/{path}?session={console.session}"
        assert console.request("GET", target, FROM_SCRIPT).status == 405
        assert console.request("POST", target, {"Content-Type": "text/plain"}, b"USE default").status == 403
        preflight = console.request("OPTIONS", target)
        assert preflight.status == 405 and "Access-Control-Allow-Origin" not in preflight.headers
    assert console.rows("SELECT current_database()") != [["default"]]


def test_every_reply_has_the_policy(server):
    for path in ["/", "/icon.svg", "/api/queries", "/absent"]:
        headers = Console(server.port).request("GET", path).headers
        policy = headers["Content-Security-Policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
        assert (headers["X-Frame-Options"], headers["X-Content-Type-Options"]) == ("DENY", "nosniff")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_without_passwords_another_account_is_refused(server):
    os.seteuid(65534)
    try:
        peer = socket.socket()  # It belongs to whoever makes it.
    finally:
        os.seteuid(0)
    with peer:
        peer.connect(("127.0.0.1", server.port))
        peer.sendall(b"GET /api/queries HTTP/1.1\r\nHost: localhost\r\n\r\n")
        reply = peer.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 503") and b"group" in reply


# Logins


def test_only_the_pages_and_health_need_no_login(guarded):
    stranger = Console(guarded.port)
    assert [stranger.request("GET", path).status for path in ("/", "/main.js", "/health")] == [200] * 3
    for method, paths in [("GET", GETS), ("POST", POSTS)]:
        for path in paths:
            assert stranger.request(method, f"/api/{path}", FROM_SCRIPT).status == 401
    refusal = stranger.request("GET", "/metrics")
    assert (refusal.status, refusal.headers["WWW-Authenticate"][:5]) == (401, "Basic")
    assert Console(guarded.port, "bob").request("GET", "/metrics").status == 200


def test_cookies_tls_and_the_throttle(tmp_path):
    certificates = Certificates(tmp_path / "certificates")
    settings = certificates.settings() | {
        CONSOLE_PORT: str(free_port()),
        "skep.server.login.max.failures": "2",
    }
    with skep_with_users(tmp_path, ["ann"], settings) as server:
        port = console_port(server)
        assert f"https://127.0.0.1:{settings[CONSOLE_PORT]}/" in server.output()
        assert b"only TLS" in Console(port, "ann").request("GET", "/").body
        login = Console(port, "ann", certificates.authority).request("POST", "/api/login", FROM_SCRIPT)
        cookie, *attributes = login.headers["Set-Cookie"].split("; ")
        assert {"HttpOnly", "SameSite=Strict", "Secure"} <= set(attributes)

        console = Console(port, authority=certificates.authority)
        assert console.request("GET", "/metrics", {"Cookie": cookie.replace("=ann", "=bob")}).status == 401
        console.login = {"Cookie": cookie}
        assert console.csv("SELECT current_user() AS u").body.endswith(b"u\r\nann\r\n")
        manage_users(server.home, "passwd", "ann", password="another one").check_returncode()
        assert console.request("GET", "/metrics").status == 401

        guesses = [console.request("GET", "/metrics", basic("ann", "guess")).status for _ in range(3)]
        assert guesses == [401, 401, 429]
        assert [line["outcome"] for line in audit_lines(server) if line["event"] == "login"] == ["denied"] * 2


def test_logging_out_ends_every_copy_of_the_cookie(guarded):
    def log_in(user):
        reply = Console(guarded.port, user).request("POST", "/api/login", FROM_SCRIPT)
        return reply.headers["Set-Cookie"].split("; ")[0]

    def status(cookie, method="GET", path="/metrics"):
        return Console(guarded.port).request(method, path, FROM_SCRIPT | {"Cookie": cookie}).status

    def call(headers):
        """An empty call: it is refused for its login, or else for its body."""
        headers = headers | {"Content-Type": "application/x-thrift"}
        return Console(guarded.port).request("POST", "/cliservice", headers, b"")

    earlier, bobs = log_in("ann"), log_in("bob")
    jdbcs = call(basic("ann", password_of("ann"))).headers["Set-Cookie"].split("; ")[0]
    for _ in range(2):
        cookie = log_in("ann")
        assert status(cookie) == 200 and status(cookie, "POST", "/api/logout") == 200
        assert [status(cookie), status(earlier), status(bobs)] == [401, 401, 200]
    assert call({"Cookie": jdbcs}).status != 401
    assert call({"Cookie": jdbcs.split("=")[0] + "=" + cookie.split("=")[1]}).status == 401


@pytest.mark.threads
def test_users_who_work_and_watch_at_once(guarded):
    def work(user):
        console = Console(guarded.port, user)
        for n in range(5):
            started = console.start(f"SELECT count(*), current_user() FROM thousand WHERE n < {n}")
            for query in console.get("queries")["queries"][:3]:
                assert user in ("admin", console.get("query", id=query["id"])["user"])
            assert console.request("GET", "/metrics").status == 200
            console.post("logout")
            statement = console.wait(started)["statement"]
            assert console.get("statement/rows", statement=statement)["rows"] == [[str(n), user]]
        console.post("session/close", session=console.session)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, ["admin", "ann", "bob"] * 2))


# Privileges


def test_statements_are_authorized_and_audited(guarded):
    ann, bob = Console(guarded.port, "ann"), Console(guarded.port, "bob")
    with pytest.raises(Refusal, match=r"user bob does not have SELECT on anns\.pay"):
        bob.run("SELECT * FROM anns.pay")
    line = audit_lines(guarded)[-1]
    assert (line["user"], line["outcome"], line["text"]) == ("bob", "denied", "SELECT * FROM anns.pay")
    statement = ann.run("SELECT * FROM anns.pay")["statement"]
    for path in ["statement", "statement/rows", "statement/csv"]:
        with pytest.raises(Refusal, match="Invalid OperationHandle"):
            bob.get(path, statement=statement)
    with pytest.raises(Refusal, match="Invalid SessionHandle"):
        bob.post("statement/run", b"SELECT * FROM anns.pay", session=ann.session)


def test_the_catalog_shows_what_show_and_describe_would(guarded):
    bob, admin = Console(guarded.port, "bob"), Console(guarded.port, "admin")
    assert bob.look("databases")["databases"] == ["anns", "default"]
    assert [table["name"] for table in bob.look("tables", database="ANNS")["tables"]] == ["inbox"]
    admin.run("SET ROLE admin")
    for path in ["table", "table/partitions", "table/files", "table/statistics"]:
        for table in ["pay", "inbox"]:
            with pytest.raises(Refusal, match="403 .*does not have SELECT"):
                bob.look(path, database="anns", table=table)
            line = audit_lines(guarded)[-1]
            assert (line["outcome"], line["text"]) == ("denied", f"anns.{table}")
            assert admin.look(path, database="anns", table=table)


def test_users_see_and_cancel_their_own_queries_and_administrators_all(guarded):
    ann, bob, admin = (Console(guarded.port, name) for name in ("ann", "bob", "admin"))
    User(guarded, "bob")("SELECT 'of bob'")
    started = ann.start(ENDLESS_QUERY)
    assert {query["user"] for query in bob.get("queries")["queries"]} == {"bob"}
    assert bob.find_query("of bob") == admin.find_query("of bob")
    for call, path in [(bob.get, "query"), (bob.post, "query/cancel")]:
        with pytest.raises(Refusal, match="unknown"):
            call(path, id=started["id"])
    assert admin.post("query/cancel", id=started["id"]) == {"was_running": True}
    assert ann.wait(started)["state"] == "cancelled"
    cancels = [line for line in audit_lines(guarded) if line.get("query_id") == started["id"]][:2]
    assert [(line["user"], line["outcome"]) for line in cancels] == [("bob", "failed"), ("admin", "ok")]


# Ports


def test_servers_on_neighbouring_ports_each_have_their_own(tmp_path):
    first, *others = servers = [Skep(tmp_path / str(n)) for n in range(4)]
    with contextlib.ExitStack() as stack:
        stack.enter_context(first)
        for step, server in enumerate(others, start=1):
            with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", first.port + step)):
                server.port = first.port + step
        for server in others:
            stack.enter_context(server)
        for server in servers:
            assert console_port(server) == server.port
            assert Console(server.port).rows("SHOW TABLES") == []


def test_port_zero(tmp_path):
    command = [BINARY, "serve", "--home", tmp_path / "home", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ports = {re.search(r":(\d+)/", server.stdout.readline())[1] for _ in range(2)}
            assert [Console(int(port)).request("GET", "/health").status for port in ports] == [200]
        finally:
            server.terminate()


@pytest.mark.full
def test_the_default_port_is_used_if_it_is_free(tmp_path):
    class Unconfigured(Skep):
        def command(self):
            return [BINARY, "serve", "--home", self.home, *self.hiveconf]

    def check(expected, settings=None):
        server = Unconfigured(Path(tempfile.mkdtemp(dir=tmp_path)), settings)
        server.port = 10000
        with server:
            assert console_port(server) == expected
            assert Console(expected).rows("SELECT 1") == [["1"]]

    try:
        socket.create_server(("127.0.0.1", 10000)).close()
        rival = socket.create_server(("127.0.0.1", 10002))
    except OSError:
        pytest.skip("Hive's own ports are in use")
    with rival:
        check(10000)
        check(10000, {CONSOLE_PORT: "10002"})
        command = [BINARY, "serve", "--home", tmp_path / "late", "--port", "10002"]
        late = subprocess.run(command, capture_output=True, text=True, check=False)
        assert late.returncode == 1 and "has its console there" in late.stderr
    check(10002)


def test_a_port_of_its_own(tmp_path):
    port = free_port()
    with Skep(tmp_path / "first", {CONSOLE_PORT: str(port)}) as server:
        assert Console(port).rows("SELECT 1") == [["1"]]
        assert Console(server.port).request("GET", "/").status == 404
        with pytest.raises(Exception, match="port of the web console"):
            connect(port)
        second = Skep(tmp_path / "second", {CONSOLE_PORT: str(port)})
        done = subprocess.run(second.command(), capture_output=True, text=True, check=False)
        assert done.returncode == 1 and CONSOLE_PORT in done.stderr


@pytest.mark.parametrize("port", ["0", "-1"])
def test_it_can_be_turned_off(tmp_path, port):
    with Skep(tmp_path, {CONSOLE_PORT: port}) as server:
        assert [Console(server.port).request("GET", path).status for path in ("/", "/metrics")] == [404, 404]
        assert "console" not in server.output()
