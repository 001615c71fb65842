"""The audit log, and where secrets must not appear."""

import json
import os
from pathlib import Path

import pytest
from pyhive import hive
from thrift.Thrift import TException

from harness.client import SqlError
from harness.security import User, denied, skep_with_users
from harness.servers import Skep

SETTINGS = {"fs.s3a.secret.key": "s3cret", "hive.server2.keystore.password": "s3cret"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    stopped = skep_with_users(tmp_path_factory.mktemp("audit"), ["admin", "bob"], SETTINGS)
    stopped.environment = {"MYSQL_PWD": "s3cret", "AWS_SECRET_ACCESS_KEY": "s3cret", "HARMLESS": "kept"}
    with stopped as running:
        yield running
    assert "s3cret" not in running.output()


def records(server):
    """Those since the last call, which moved the file away."""
    moved = (server.home / "audit.log").rename(server.home / "moved.log")
    assert moved.stat().st_mode & 0o777 == 0o600
    return [json.loads(line) for line in moved.read_text().splitlines()]


@pytest.mark.sample
def test_statements_calls_and_failed_logins_are_recorded(server):
    bob = User(server, "bob")
    assert [record["event"] for record in records(server)][-2:] == ["open_session", "statement"]
    forged = 'SELECT 1 -- "}\n-- {"user": "admin", "text": "\u2028é'
    bob(forged)
    denied(bob, "CREATE ROLE r")
    with pytest.raises(hive.OperationalError):
        bob("SELECT absent")
    bob.call("GetTables", schemaName="default")
    with pytest.raises(TException):
        hive.connect("127.0.0.1", server.port, username="eve\n", auth="CUSTOM", password="s3cret")
    found = records(server)
    assert [(record["event"], record["user"], record["outcome"], record.get("text")) for record in found] == [
        ("statement", "bob", "ok", forged),
        ("statement", "bob", "denied", "CREATE ROLE r"),
        ("statement", "bob", "failed", "SELECT absent"),
        ("get_tables", "bob", "ok", "default.%"),
        ("login", "eve\n", "denied", None),
    ]
    assert (found[1]["login"], found[1]["address"], found[1]["database"]) == ("bob", "127.0.0.1", "default")
    assert "SET ROLE admin" in found[1]["error"] and found[1]["time"].endswith("Z")
    assert "s3cret" not in str(found)


def test_secrets_in_statements_are_masked(server):
    admin = User(server, "admin")
    admin("SET ROLE admin")
    logs = []
    for statement in [
        "-- first\nset my.password = it's s3cret",
        "SET hivevar:token=s3cret",
        "CREATE TABLE t (x int) TBLPROPERTIES ('shown'='yes', \"db.Password\" = 'a' '${token}')",
        "ALTER TABLE t SET SERDEPROPERTIES ('url'='jdbc:x?password=s3cret')",
        "ALTER TABLE t SET TBLPROPERTIES ('password'='s3cret",
    ]:
        cursor = admin.connection.cursor()
        try:
            cursor.execute(statement)
            logs += cursor.fetch_logs()
        except hive.OperationalError:
            assert statement.endswith("'s3cret")
    found = records(server)
    assert found[-3]["text"] == "CREATE TABLE t (x int) TBLPROPERTIES ('shown'='yes', \"db.Password\" ='***')"
    assert "'shown'='yes'" in "".join(logs)
    assert "s3cret" not in str([found, logs, admin("EXPLAIN EXTENDED INSERT INTO t SELECT * FROM t")])


def test_the_servers_secrets_reach_no_session_and_no_script(server):
    admin = User(server, "admin")
    for key in SETTINGS:
        shown = [admin(f"SET {key}"), admin(f"SELECT '${{hiveconf:{key}}}', '${{env:MYSQL_PWD}}'")]
        assert "s3cret" not in str([shown, admin("SET -v")])
    admin("SET ROLE admin", "SET own.password=s3cret")

    def count(command, word):
        script = f'sh -c "{command} | grep {word} | wc -l"'
        return int(admin(f"SELECT TRANSFORM (1) USING '{script}' AS n")[0][0])

    for environment in ("env", "xargs -0 -n1 </proc/$PPID/environ"):
        assert (count(environment, "HARMLESS=kept"), count(environment, "s3cret")) == (1, 0)
    assert count("ls -l /proc/$$/fd/", "socket") == 0
    ((worker,),) = admin("SELECT TRANSFORM (1) USING 'sh -c \"echo $PPID\"' AS pid")
    held = {os.readlink(link) for link in Path(f"/proc/{worker}/fd").iterdir() if link.is_symlink()}
    connections = {f"socket:[{line.split()[9]}]" for line in Path("/proc/net/tcp").read_text().splitlines()}
    assert held and not held & connections


def test_the_log_is_rotated(tmp_path):
    settings = {"skep.audit.log.size": "1000", "skep.audit.log.files": "2"}
    with skep_with_users(tmp_path, ["bob"], settings) as server:
        User(server, "bob")(*(f"SET n={n}{' ' * 1000}" for n in range(4)))
        kept = sorted(server.home.glob("audit.log.*"))
        assert [json.loads(path.read_text())["text"].strip() for path in kept] == ["SET n=3", "SET n=2"]


def test_the_sites_own_lists_hide_and_restrict_keys(tmp_path):
    lists = {"hive.conf.hidden.list": "other, site.code", "hive.conf.restricted.list": "hive.exec.dynamic"}
    with (
        Skep(tmp_path, lists | {"site.code.one": "s3cret", "site.name": "shown"}) as skep,
        skep.session() as session,
    ):
        seen = str([session.column("SET -v"), session.value("SELECT '${hiveconf:site.code.one}'")])
        assert ("s3cret" in seen, "site.name=shown" in seen) == (False, True)
        with pytest.raises(SqlError, match=r"hive\.conf\.restricted\.list"):
            session.run("SET hive.exec.dynamic.partition=false")
