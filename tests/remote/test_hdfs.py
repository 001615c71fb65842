"""HDFS through WebHDFS: addresses, identity, paging, failover, lost answers, crashes and Kerberos."""

import contextlib
import hashlib
import itertools
import json
import sqlite3
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from harness.client import SqlError
from harness.hdfs import PAGE_ENTRIES, Hdfs
from harness.s3 import Relay
from harness.security import Kdc
from harness.servers import Hive, MariaDb, Skep, free_port

pytestmark = pytest.mark.full
UNCACHED = ["SET hive.llap.io.enabled=false"]
BRISK = {
    "dfs.http.client.failover.sleep.base.millis": "20",
    "dfs.http.client.failover.sleep.max.millis": "500",
}
N_LARGE = 600_000
NUMBERS = f"SELECT posexplode(split(space({N_LARGE - 1}), ' ')) AS (n, x)"
LARGE = f"SELECT n, sha2(string(n), 256) AS s FROM ({NUMBERS}) e"
LARGE_SUM = str(sum(range(N_LARGE)))


def skep_on(cluster, folder, name, settings=None, **environment):
    """Not yet started. It finds the cluster as a user's would, and keeps its warehouse in /NAME."""
    server = Skep(folder / "skep", {"hive.metastore.warehouse.dir": f"/{name}", **BRISK, **(settings or {})})
    server.environment |= {"HADOOP_CONF_DIR": str(cluster.conf), **environment}
    return server


@pytest.fixture
def session(hdfs, tmp_path, database):
    with skep_on(hdfs, tmp_path, database) as server, server.session(UNCACHED) as session:
        yield session


def put(cluster, folder, path, text, *options):
    (folder / "put").write_text(text)
    cluster("-mkdir", "-p", path.rpartition("/")[0])
    cluster("-put", *options, folder / "put", path)


def operation_of(request):
    return parse_qs(urlsplit(request.path).query)["op"][0]


class Relayed:
    """A skep whose every request, to the NameNode or a DataNode, goes through `meddle`."""

    def __init__(self, hdfs, folder, name, stack):
        self.name_node, self.data_node = (stack.enter_context(Relay(hdfs.web_ports[0])) for _ in range(2))
        self.meddle = lambda _request, send: send()
        self.name_node.meddle = lambda request, send: self.meddle(request, lambda: self.redirect(send()))
        self.data_node.meddle = lambda request, send: self.meddle(request, send)
        address = {"dfs.namenode.http-address": f"127.0.0.1:{self.name_node.port}"}
        self.server = stack.enter_context(skep_on(hdfs, folder, name, address))

    def redirect(self, answer):
        status, headers, body = answer
        headers = dict(headers)
        if status == 307:
            target = urlsplit(headers["Location"])
            self.data_node.target_port = target.port
            headers["Location"] = target._replace(netloc=f"127.0.0.1:{self.data_node.port}").geturl()
        return status, list(headers.items()), body

    def is_read(self, request):
        return request.server is self.data_node and operation_of(request) == "OPEN"

    def before_first_read(self, action):
        once, turns = threading.Lock(), itertools.count()

        def meddle(request, send):
            with once:
                if self.is_read(request) and next(turns) == 0:
                    action()
            return send()

        self.meddle = meddle


@pytest.fixture
def relayed(hdfs, tmp_path, database):
    with contextlib.ExitStack() as stack:
        yield Relayed(hdfs, tmp_path, database, stack)


def test_each_way_to_name_the_cluster(hdfs, session, tmp_path, database):
    put(hdfs, tmp_path, f"/{database}/e/a", "7\n")
    starts = ["", "hdfs://", hdfs.root, hdfs.root.upper(), f"webhdfs://localhost:{hdfs.web_ports[0]}"]
    for number, start in enumerate(starts):
        session.run(f"CREATE EXTERNAL TABLE e{number} (n INT) LOCATION '{start}/{database}/e'")
        root = start if start.startswith("web") else hdfs.root
        rows = session.execute(f"SELECT n, INPUT__FILE__NAME FROM e{number}").rows
        assert rows == [("7", f"{root}/{database}/e/a")]
    for location, complaint in [
        ("hdfs://me@localhost/e", "neither a name service nor"),
        ("webhdfs:///e", "must name a NameNode"),
        (f"webhdfs://127.0.0.1:{free_port()}/e", "no answer from the NameNode at http://127.0.0.1"),
        (f"/{database}/a:b", "a:b"),
    ]:
        with pytest.raises(SqlError, match=complaint):
            session.run(f"CREATE EXTERNAL TABLE bad (n INT) LOCATION '{location}'")


def test_odd_names_mean_what_they_mean_to_hadoop(hdfs, session, tmp_path, database):
    names = sorted(["a b", "a+b", "50%", "%41", "a;b=c", "q?#&op=DELETE", "n\u00e9", "ne\u0301", "日本"])
    (tmp_path / "odd").mkdir()
    for name in names:
        (tmp_path / "odd" / name).write_text(f"{name}\n")
    hdfs.upload(tmp_path / "odd", f"{database}/in")
    session.run("CREATE TABLE t (s STRING)", f"LOAD DATA INPATH '/{database}/in' INTO TABLE t")
    assert sorted(session.column("SELECT s FROM t")) == hdfs.files(f"{database}/t") == names


def test_listings_are_paged(hdfs, session, tmp_path, database):
    n_files = 2 * PAGE_ENTRIES + 5
    (tmp_path / "many").mkdir()
    for n in range(n_files):
        (tmp_path / "many" / f"é +%&{n}").write_text(f"{n}\n")
    hdfs.upload(tmp_path / "many", f"{database}/e")
    session.run(f"CREATE EXTERNAL TABLE e (n INT) LOCATION '/{database}/e'")
    assert session.column("SELECT n FROM e ORDER BY n") == [str(n) for n in range(n_files)]


def test_large_files_cross_blocks_and_parts(hdfs, session, tmp_path, database):
    session.run(f"CREATE TABLE t AS {LARGE} ORDER BY n")
    expected = "".join(f"{n}\x01{hashlib.sha256(str(n).encode()).hexdigest()}\n" for n in range(N_LARGE))
    assert len(expected) > 32 << 20 and hdfs("-cat", f"/{database}/t/*") == expected
    hdfs("-mkdir", f"/{database}/e")
    hdfs(
        "-Dfs.hdfs.impl.disable.cache=true",
        "-Ddfs.blocksize=3145728",
        "-cp",
        f"/{database}/t/*",
        f"/{database}/e",
    )
    session.run(f"CREATE EXTERNAL TABLE e LIKE t LOCATION '/{database}/e'")
    assert session.value("SELECT sum(n) FROM e WHERE s = sha2(string(n), 256)") == LARGE_SUM


def test_hive_and_skep_share_tables(hdfs, tmp_path, database):
    with MariaDb(tmp_path / "mariadb") as mariadb:
        skep = skep_on(hdfs, tmp_path, database, mariadb.metastore_settings())
        mariadb.init_metastore(home=skep.home)
        hive = Hive(tmp_path / "hive", mariadb.hive_settings(tmp_path / "unused"))
        with skep, hive, skep.session() as ours, hive.session() as theirs:
            ours.run(
                "CREATE DATABASE d",
                "USE d",
                "CREATE TABLE t (n INT) PARTITIONED BY (p STRING) STORED AS ORC",
                "INSERT INTO t VALUES (0, 'a:b')",
                "INSERT OVERWRITE TABLE t VALUES (1, 'a:b'), (2, 'c d')",
            )
            theirs.run("USE d", "INSERT INTO t PARTITION (p = '50%') VALUES (3)")
            for session in (ours, theirs):
                assert sorted(session.execute("SELECT * FROM t").rows) == [
                    ("1", "a:b"),
                    ("2", "c d"),
                    ("3", "50%"),
                ]
    assert "p=50%25/000000_0" in hdfs.files(f"{database}/d.db/t")


def test_a_read_follows_the_listed_file_and_takes_no_other(hdfs, relayed, tmp_path, database):
    path = f"/{database}/e/a"

    def swap():
        hdfs("-mv", path, f"/{database}/away")
        put(hdfs, tmp_path, path, "2\n")

    put(hdfs, tmp_path, path, "1\n")
    with relayed.server.session(UNCACHED) as session:
        session.run(f"CREATE EXTERNAL TABLE e (n INT) LOCATION '/{database}/e'")
        relayed.before_first_read(swap)
        assert [session.value("SELECT n FROM e") for _ in range(2)] == ["1", "2"]
        for change in [lambda: put(hdfs, tmp_path, path, "3\n", "-f"), lambda: hdfs("-truncate", "0", path)]:
            relayed.before_first_read(change)
            with pytest.raises(SqlError, match="a was changed or removed while the statement ran"):
                session.execute("SELECT n FROM e")


def test_a_snapshot_is_read_as_it_was(hdfs, session, tmp_path, database):
    for name in "ab":
        put(hdfs, tmp_path, f"/{database}/e/{name}", "1\n")
    hdfs("snapshot", f"/{database}/e")
    hdfs("-rm", f"/{database}/e/a")
    hdfs("-truncate", "0", f"/{database}/e/b")
    session.run(f"CREATE EXTERNAL TABLE e (n INT) LOCATION '/{database}/e/.snapshot/then'")
    assert session.value("SELECT sum(n) FROM e") == "2"


def test_the_servers_user_and_umask_count(hdfs, tmp_path, database):
    put(hdfs, tmp_path, f"/{database}/theirs/a", "1\n")
    hdfs("-chown", "alice", f"/{database}")
    umask = {"fs.permissions.umask-mode": "027"}
    with (
        skep_on(hdfs, tmp_path, database, umask, HADOOP_USER_NAME="alice") as server,
        server.session() as session,
    ):
        session.run("CREATE TABLE t AS SELECT 2 AS n")
        assert hdfs("-stat", "%u %a", f"/{database}/t", f"/{database}/t/*") == "alice 750\nalice 640\n"
        for statement in [
            f"LOAD DATA INPATH '/{database}/theirs' INTO TABLE t",
            f"INSERT OVERWRITE DIRECTORY '/{database}/theirs' {LARGE}",
        ]:
            with pytest.raises(SqlError, match="Permission denied: user=alice"):
                session.run(statement)
        hdfs("-cp", f"/{database}/theirs/a", f"/{database}/t")  # which alice may remove, but not write
        session.run("INSERT OVERWRITE TABLE t SELECT sum(n) FROM t")
        assert session.column("SELECT n FROM t") == ["3"]


def test_anothers_file_in_a_sticky_folder_is_refused_before_the_commit(hdfs, tmp_path, database):
    inbox = f"/{database}/inbox"
    put(hdfs, tmp_path, f"{inbox}/theirs", "1\n")
    hdfs("-chmod", "1777", inbox, f"/{database}")
    with (
        skep_on(hdfs, tmp_path, f"{database}/w", HADOOP_USER_NAME="alice") as server,
        server.session() as session,
    ):
        session.run("CREATE TABLE t (n INT)", f"dfs -cp {inbox}/theirs {inbox}/ours")
        for sql in [f"LOAD DATA INPATH '{inbox}/theirs' INTO TABLE t", f"dfs -rm {inbox}/theirs"]:
            with pytest.raises(SqlError, match="sticky bit"):
                session.run(sql)
        session.run(f"LOAD DATA INPATH '{inbox}/ours' INTO TABLE t")
        assert session.column("SELECT n FROM t") == ["1"]
    assert hdfs.files(f"{database}/inbox") == ["theirs"]


def test_the_trash_counts_from_the_removal(hdfs, tmp_path, database):
    server = skep_on(hdfs, tmp_path, database)
    long_ago = ["-touch", "-m", "-t", "20200101:000000"]

    def empty_trash():
        with contextlib.closing(sqlite3.connect(server.home / "metastore.db", isolation_level=None)) as rows:
            rows.execute("UPDATE SKEP_TRASH SET DUE = 0")
            with server:
                while rows.execute("SELECT 1 FROM SKEP_TRASH WHERE DUE = 0").fetchall():
                    time.sleep(0.05)
        return hdfs.files(f"{database}/t")

    with server, server.session(["CREATE TABLE t AS SELECT 1 AS n"]) as session:
        hdfs(*long_ago, f"/{database}/t/*")
        session.run("TRUNCATE TABLE t")
    assert len(empty_trash()) == 1
    hdfs(*long_ago, f"/{database}/t/.skep-trash/*")
    assert empty_trash() == []


def test_every_answer_may_be_lost_once(relayed):
    lock = threading.Lock()
    lost = set()

    def meddle(request, send):
        answer = send()
        with lock:
            key = (request.server.port, request.path.replace("overwrite=true", "overwrite=false"))
            is_new = key not in lost
            lost.add(key)
        return None if is_new else answer

    relayed.meddle = meddle
    with relayed.server.session(UNCACHED) as session:
        session.run(
            "CREATE TABLE t (n INT) PARTITIONED BY (p INT)",
            "INSERT INTO t VALUES (1, 1), (2, 2)",
            "INSERT INTO t VALUES (3, 1)",
            "INSERT OVERWRITE TABLE t VALUES (4, 2)",
            "ALTER TABLE t RENAME TO u",
        )
        assert session.column("SELECT n FROM u ORDER BY n") == ["1", "3", "4"]


def test_a_crash_at_any_change_leaves_old_rows_or_new(relayed):
    server, outcomes = relayed.server, set()
    with server.session() as session:
        session.run("CREATE TABLE t (n INT) PARTITIONED BY (p INT)", "INSERT INTO t VALUES (0, 1), (0, 2)")
    old = "0"
    for fatal in itertools.count(1):
        changes = itertools.count(1)

        def meddle(request, send, changes=changes, fatal=fatal):
            answer = send()
            if request.command != "GET" and next(changes) == fatal:
                server.kill()
            return answer

        relayed.meddle = meddle
        with contextlib.suppress(Exception):
            server.session([f"INSERT OVERWRITE TABLE t VALUES ({fatal}, 1), ({fatal}, 2)"])
        relayed.meddle = lambda _request, send: send()
        if next(changes) <= fatal:
            break
        server.process.wait()
        server.start()
        with server.session() as session:
            first, second = session.column("SELECT n FROM t")
        assert first == second and first in (old, str(fatal))
        outcomes.add(first == old)
        old = first
    assert outcomes == {True, False}


def test_answers_that_are_not_of_webhdfs_are_refused(relayed):
    entry = {"type": "FILE", "pathSuffix": "../a", "length": 1, "modificationTime": 1}
    page = {"partialListing": {"FileStatuses": {"FileStatus": [entry]}}, "remainingEntries": 0}
    listing = json.dumps({"DirectoryListing": page})
    with relayed.server.session(["CREATE TABLE t AS SELECT 1 AS n"]) as session:
        for status, body in [(200, listing), (200, "{}"), (200, "<html>"), (404, "<html>"), (307, "")]:
            relayed.meddle = lambda *_, status=status, body=body: (status, [], body.encode())
            with pytest.raises(SqlError, match="of WebHDFS"):
                session.execute("SELECT n FROM t")


def test_safe_mode_refuses_writes_by_name(hdfs, session):
    session.run("CREATE TABLE t AS SELECT 1 AS n")
    hdfs("enter-safe-mode", 0)
    try:
        with pytest.raises(SqlError, match="safe mode"):
            session.run("INSERT INTO t VALUES (2)")
        assert session.value("SELECT n FROM t") == "1"
    finally:
        hdfs("leave-safe-mode", 0)


def test_statements_outlast_failovers(tmp_path):
    with Hdfs(tmp_path / "hdfs", ha=True) as hdfs, skep_on(hdfs, tmp_path, "w") as server:
        rounds, failures, is_done = [], [], threading.Event()

        def work():
            try:
                with server.session([*UNCACHED, f"CREATE TABLE t AS {LARGE}"]) as session:
                    while not is_done.is_set():
                        session.run("INSERT OVERWRITE TABLE t SELECT n + 1, s FROM t")
                        rounds.append(int(session.value("SELECT sum(n) FROM t")))
            except SqlError as failure:
                failures.append(failure)

        def await_a_round():
            n_before = len(rounds)
            while len(rounds) == n_before and worker.is_alive():
                time.sleep(0.05)

        worker = threading.Thread(target=work)
        worker.start()
        try:
            for delay, orders in [
                (0.1, [("stand-by", 0), ("activate", 1)]),
                (0.4, [("stand-by", 1), ("activate", 0)]),
                (0.2, [("stop-name-node", 0), ("activate", 1)]),
            ]:
                await_a_round()
                time.sleep(delay)
                for order in orders:
                    hdfs(*order)
                    time.sleep(0.3)
            await_a_round()
        finally:
            is_done.set()
            worker.join()
    assert failures == [] and len(rounds) >= 4
    assert rounds == [int(LARGE_SUM) + N_LARGE * (n + 1) for n in range(len(rounds))]


def test_a_dead_data_node_is_passed_over(tmp_path):
    # The NameNode cannot be told which to avoid, since both have one address.
    patient = {
        "dfs.http.client.retry.policy.enabled": "true",
        "dfs.http.client.retry.max.attempts": "40",
    }
    insert = "INSERT INTO t VALUES " + ", ".join(f"(1, {p})" for p in range(8))
    with (
        Hdfs(tmp_path / "hdfs", data_nodes=2) as hdfs,
        skep_on(hdfs, tmp_path, "w", patient) as server,
        server.session(UNCACHED) as session,
    ):
        session.run("CREATE TABLE t (n INT) PARTITIONED BY (p INT)", insert, "SELECT * FROM t")
        hdfs("stop-data-node", 0)
        session.run(insert)
        assert session.value("SELECT sum(n) FROM t") == "16"


@pytest.fixture(scope="module")
def kdc(tmp_path_factory):
    with Kdc(tmp_path_factory.mktemp("kdc")) as server:
        yield server


@pytest.fixture(scope="module")
def secure(kdc, tmp_path_factory):
    with Hdfs(tmp_path_factory.mktemp("secure"), ha=True, kdc=kdc) as cluster:
        cluster("-chmod", "777", "/")
        yield cluster


def trusting(secure, kdc):
    return kdc.environment | {
        "SSL_CERT_FILE": str(secure.certificates.authority),
        "KRB5CCNAME": "MEMORY:none",
    }


def test_kerberos_from_the_servers_keytab(secure, kdc, tmp_path, database):
    login = {
        "hive.server2.authentication.kerberos.keytab": str(kdc.keytab),
        "hive.server2.authentication.kerberos.principal": kdc.SERVICE,
    }
    secure("forget-tokens", 0)
    server = skep_on(secure, tmp_path, database, login, **trusting(secure, kdc))
    with server, server.session([*UNCACHED, f"CREATE TABLE t AS {LARGE}"]) as session:
        assert session.value("SELECT sum(n) FROM t") == LARGE_SUM
        assert secure("-stat", "%u", f"/{database}/t") == "hive\n"
        assert 2 <= int(secure("forget-tokens", 0)) <= 1 + len(server.workers())
        session.run("INSERT OVERWRITE TABLE t SELECT * FROM t WHERE n = 5")
        for old, new in [(0, 1), (1, 0)]:
            secure("stand-by", old)
            secure("activate", new)
            session.run("INSERT INTO t SELECT * FROM t")
        assert session.value("SELECT sum(n) FROM t") == "20"
    assert "delegation=" not in server.output()


def test_kerberos_from_a_ticket_cache(secure, kdc, tmp_path, database):
    environment = trusting(secure, kdc) | kdc.client_environment("alice")
    with skep_on(secure, tmp_path, database, **environment) as server, server.session() as session:
        location = f"swebhdfs://localhost:{secure.web_ports[0]}/{database}/t"
        session.run(f"CREATE TABLE t LOCATION '{location}' AS SELECT 1 AS n")
        assert session.value("SELECT n FROM t") == "1"
        assert secure("-stat", "%u", f"/{database}/t/*") == "alice\n"


@pytest.mark.parametrize("lack", ["Kerberos ticket", "certificate", "set hadoop.security.authentication"])
def test_what_a_login_lacks_is_named(secure, kdc, tmp_path, database, lack):
    environment = trusting(secure, kdc) | (kdc.client_environment("alice") if "ticket" not in lack else {})
    if lack == "certificate":
        del environment["SSL_CERT_FILE"]
    settings = {"hadoop.security.authentication": "simple"} if "set" in lack else {}
    settings["hive.metastore.warehouse.dir"] = f"file:{tmp_path}/warehouse"
    server = skep_on(secure, tmp_path, database, settings, **environment)
    with server, server.session() as session, pytest.raises(SqlError, match=lack):
        session.run("dfs -ls /")
