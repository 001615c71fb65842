"""What is particular to S3: keys, paging, parts, retries, and a commit made of copies."""

import io
import itertools
import re
import socket
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet
import pytest

from faults.changes import CHANGES, OLD, Change, Trial
from harness.client import SqlError
from harness.paths import BINARY
from harness.s3 import ACCESS_KEY, SECRET_KEY, Relay
from harness.servers import Skep, free_port

pytestmark = pytest.mark.full
PURGE = Change("DROP TABLE t PURGE", {"t": None, "files": 0})
TRANSACTIONAL = "STORED AS ORC TBLPROPERTIES ('transactional' = 'true')"


@pytest.fixture
def relay(s3):
    with Relay(s3.port) as relay:
        yield relay


@pytest.fixture
def server(s3, relay, tmp_path):
    settings = s3.settings(relay.port) | {
        "hive.metastore.warehouse.dir": f"{s3.root}/w",
        "fs.s3a.retry.limit": "3",
    }
    with Skep(tmp_path / "skep", settings) as server:
        yield server


def pass_on(_request, send):
    return send()


def refusal(status, code):
    return status, [], f"<Error><Code>{code}</Code><Message>Sorry</Message></Error>".encode()


def numbers(count):
    return f"SELECT pos AS n FROM (SELECT posexplode(split(space({count - 1}), ' '))) p"


def count_in(settings, environment, location, folder):
    server = Skep(folder, settings)
    server.environment = environment
    with server, server.session() as session:
        session.run(f"CREATE EXTERNAL TABLE IF NOT EXISTS t (n INT) LOCATION '{location}'")
        assert SECRET_KEY not in str(session.execute("SET -v").rows)
        assert SECRET_KEY not in str(session.execute("SELECT TRANSFORM (1) USING 'env' AS (line)").rows)
        return session.value("SELECT count(n) FROM t")


def test_each_way_to_give_keys(s3, tmp_path, database):
    s3.write(f"{database}/a", b"1\n2\n")
    location, keys = f"{s3.root}/{database}", s3.settings()
    variables = {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_ENDPOINT_URL": keys["fs.s3a.endpoint"],
    }
    assert count_in({}, variables, location.replace("s3a:", "s3:"), tmp_path / "variables") == "2"
    for_bucket = {key.replace("s3a.", "s3a.bucket.lake."): value for key, value in keys.items()}
    assert (
        count_in(keys | {"fs.s3a.secret.key": "wrong"} | for_bucket, {}, location, tmp_path / "bucket") == "2"
    )
    properties = "".join(
        f"<property><name>{key}</name><value>{value}</value></property>" for key, value in keys.items()
    )
    (tmp_path / "core-site.xml").write_text(f"<configuration>{properties}</configuration>")
    assert count_in({}, {"HADOOP_CONF_DIR": str(tmp_path)}, location, tmp_path / "site") == "2"


@pytest.mark.parametrize(
    ("changes", "location", "message"),
    [
        ({"fs.s3a.secret.key": "wrong"}, "s3a://lake/t", "s3a://lake/t.*check the keys"),
        ({"fs.s3a.access.key": ""}, "s3a://lake/t", "no keys for s3a://lake"),
        ({"fs.s3a.encryption.algorithm": "SSE-C"}, "s3a://lake/t", "SSE-C is not supported"),
        (
            {"fs.s3a.endpoint": "http://127.0.0.1:{closed}", "fs.s3a.retry.limit": "1"},
            "s3a://lake/t",
            "in 2 attempts.*connect",
        ),
        ({}, "s3a://absent/t", "NoSuchBucket"),
        ({}, "s3a://key:secret@lake/t", "a bucket's name"),
        ({}, "gs://lake/t", "The gs file system is not supported"),
    ],
)
def test_errors_name_their_cause(s3, tmp_path, changes, location, message):
    settings = s3.settings() | {key: value.format(closed=free_port()) for key, value in changes.items()}
    with pytest.raises(SqlError, match=message):
        count_in(settings, {"AWS_ACCESS_KEY_ID": ""}, location, tmp_path)


def test_a_connection_that_is_lost_in_the_tls_handshake_is_tried_again(s3, tmp_path):
    def hang_up():
        for _ in range(2):
            with listener.accept()[0] as connection:
                connection.recv(65536)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up, daemon=True).start()
        changes = {
            "fs.s3a.endpoint": f"https://127.0.0.1:{listener.getsockname()[1]}",
            "fs.s3a.retry.limit": "1",
        }
        with pytest.raises(SqlError, match="in 2 attempts"):
            count_in(s3.settings() | changes, {}, "s3a://lake/t", tmp_path)


def test_a_session_cannot_choose_other_keys(session):
    for key in ("fs.s3a.endpoint", "fs.s3a.access.key", "fs.s3a.bucket.lake.secret.key", "fs.defaultFS"):
        with pytest.raises(SqlError, match="Cannot modify"):
            session.run(f"SET {key}=x")
    session.run("SET fs.s3a.connection.maximum=100")


def test_listings_of_several_pages(s3, session, database):
    with ThreadPoolExecutor(8) as pool:
        names = [f"f {n}+" if n < 1200 else f"deep/er/{n}" for n in range(2300)]
        list(pool.map(lambda n: s3.write(f"{database}/{names[n]}", b"%d\n" % n), range(2300)))
    s3.write(f"{database}/deep/_hidden/x", b"1\n")
    session.run(f"CREATE EXTERNAL TABLE t (n INT) LOCATION '{s3.root}/{database}'")
    assert session.execute("SELECT count(*), sum(n) FROM t").rows == [("2300", str(sum(range(2300))))]


def test_a_large_file_goes_in_parts_and_arrow_reads_it(s3, relay, session, database):
    parts = []
    relay.meddle = lambda request, send: (
        (parts.append(request.headers) if "partNumber" in request.path else None) or send()
    )
    session.run(
        "SET skep.exec.threads=1",
        "CREATE TABLE t STORED AS PARQUET AS SELECT n, sha2(string(n), 512) AS s "
        f"FROM ({numbers(800_000)}) a",
    )
    copied = [part for part in parts if "x-amz-copy-source" in part]
    assert 2 <= len(copied) < len(parts)
    [name] = s3.files(f"w/{database}.db/t")
    table = pyarrow.parquet.read_table(io.BytesIO(s3.read(f"w/{database}.db/t/{name}")))
    assert sorted(table["n"].to_pylist()) == list(range(800_000))


def test_only_the_columns_that_are_used_are_fetched(s3, relay, session, database):
    file = io.BytesIO()
    columns = {"n": range(400_000), "wide": [f"{n:0100}" for n in range(400_000)], "m": range(400_000)}
    pyarrow.parquet.write_table(pyarrow.table(columns), file, row_group_size=100_000, compression="none")
    s3.write(f"{database}/data", file.getvalue())
    session.run(
        f"CREATE EXTERNAL TABLE t (n BIGINT, wide STRING, m BIGINT) STORED AS PARQUET "
        f"LOCATION '{s3.root}/{database}'",
        "SET hive.llap.io.enabled=false",
    )
    time.sleep(3.1)  # A footer is kept once its file is that old.
    session.run("SELECT sum(n) FROM t")
    sizes = []

    def count(request, send):
        answer = send()
        sizes.extend([len(answer[2])] * ("Range" in request.headers))
        return answer

    relay.meddle = count
    assert session.value("SELECT sum(n) FROM t") == str(sum(range(400_000)))
    assert len(sizes) == 4 and sum(sizes) < len(file.getvalue()) / 8


def test_requests_overlap(relay, session):
    session.run("CREATE TABLE t (n INT) PARTITIONED BY (p INT)")
    lock, n_open, most = threading.Lock(), {}, {}

    def delay(request, send):
        kind = (
            "list"
            if "list-type" in request.path
            else "copy"
            if "x-amz-copy-source" in request.headers
            else request.command
        )
        with lock:
            n_open[kind] = n_open.get(kind, 0) + 1
            most[kind] = max(most.get(kind, 0), n_open[kind])
        time.sleep(0.05)
        with lock:
            n_open[kind] -= 1
        return send()

    relay.meddle = delay
    session.run(f"INSERT INTO t SELECT n, n FROM ({numbers(40)}) s")
    assert session.value("SELECT sum(n) FROM t") == "780"
    assert min(most[kind] for kind in ("list", "copy", "GET", "PUT")) > 4, most


@pytest.mark.parametrize("fault", ["slow down", "lost request", "lost answer", "late error"])
def test_each_request_may_fail_once(s3, relay, session, database, fault):
    failed = set()

    def meddle(request, send):
        key = request.command, request.path, request.headers["Range"]
        if key in failed or (fault == "late error" and "x-amz-copy-source" not in request.headers):
            failed.discard(key)
            return send()
        failed.add(key)
        if fault == "lost answer":
            send()
        return {"slow down": refusal(503, "SlowDown"), "late error": refusal(200, "InternalError")}.get(fault)

    relay.meddle = meddle
    session.run(
        "CREATE TABLE t AS SELECT 1 AS n",
        "INSERT OVERWRITE TABLE t SELECT n + 1 FROM t",
        "ALTER TABLE t RENAME TO u",
    )
    assert session.column("SELECT n FROM u") == ["2"]
    relay.meddle = pass_on
    assert len([name for name in s3.files(f"w/{database}.db") if "/." not in name]) == 1


@pytest.mark.parametrize("by", ["skep", "another"])
def test_a_file_that_is_replaced_under_a_query(s3, relay, server, session, database, by):
    """A commit leaves the old file in the trash. Other bytes are never read in its place."""
    s3.write(f"{database}/a", b"1\n")
    session.run(f"CREATE EXTERNAL TABLE t (n INT) LOCATION '{s3.root}/{database}'")

    def replace(request, send):
        if "Range" in request.headers:
            relay.meddle = pass_on
            if by == "skep":
                with server.session() as other:
                    other.run(f"INSERT OVERWRITE TABLE {database}.t VALUES (2)")
            else:
                s3.write(f"{database}/a", b"2\n")
        return send()

    relay.meddle = replace
    if by == "skep":
        assert session.column("SELECT n FROM t") == ["1"]
    else:
        with pytest.raises(SqlError, match="changed or removed"):
            session.run("SELECT n FROM t")
    assert session.column("SELECT n FROM t") == ["2"]


def test_equal_bytes_under_one_name_within_a_second(session, tmp_path):
    (tmp_path / "a").write_text("1\n")
    session.run("CREATE TABLE t (n INT)")
    for _ in range(8):
        session.run(f"LOAD DATA LOCAL INPATH '{tmp_path}/a' OVERWRITE INTO TABLE t")
        assert session.column("SELECT n FROM t") == ["1"]


def test_a_purge_copies_nothing(s3, relay, session, database):
    session.run("CREATE TABLE t (n INT) PARTITIONED BY (p INT)", "INSERT INTO t VALUES (1, 1), (2, 2)")
    relay.meddle = lambda request, send: (
        refusal(403, "AccessDenied") if "x-amz-copy-source" in request.headers else send()
    )
    session.run("ALTER TABLE t DROP PARTITION (p = 1) PURGE")
    assert [name[:4] for name in s3.files(f"w/{database}.db/t")] == ["p=2/"]
    session.run("DROP TABLE t PURGE")
    assert s3.files(f"w/{database}.db") == []


@pytest.mark.parametrize("purge", ["", "PURGE"])
def test_a_table_at_a_buckets_root(s3, session, purge):
    bucket = f"whole{purge.lower()}"
    s3.client.create_dir(bucket)
    session.run(f"CREATE TABLE t (n INT) LOCATION 's3a://{bucket}'", "INSERT INTO t VALUES (1)")
    session.run("INSERT OVERWRITE TABLE t VALUES (2)", f"DROP TABLE t {purge}")
    session.run(f"CREATE EXTERNAL TABLE e (n INT) LOCATION 's3a://{bucket}/'")
    assert session.column("SELECT n FROM e") == ["2"]


def test_removing_a_file_spares_the_keys_below_its_name(s3, relay, session, database):
    """AWS lets `a` and `a/b` both exist. MinIO does not list `a/b` then, so the relay tells of `a`."""
    s3.write(f"{database}/a/b", b"1\n")
    relay.meddle = lambda request, send: (200, [], b"") if request.path.endswith(f"/{database}/a") else send()
    session.run(f"dfs -rm -skipTrash {s3.root}/{database}/a")
    assert s3.files(database) == ["a/b"]


@pytest.mark.parametrize(
    "sql",
    [
        "dfs -rm -skipTrash $/in/p=1/*",
        "dfs -mv $/in/p=1/* $/moved",
        "LOAD DATA INPATH '$/in/p=1' INTO TABLE u",
    ],
)
def test_a_folder_outlasts_its_last_file(s3, session, database, tmp_path, sql):
    folder = f"{s3.root}/{database}"
    (tmp_path / "b").write_text("2\n")
    session.run(
        "CREATE TABLE u (n INT)",
        f"CREATE TABLE t (n INT) PARTITIONED BY (p INT) LOCATION '{folder}/in'",
        "INSERT INTO t VALUES (1, 1)",
        sql.replace("$", folder),
        f"dfs -put {tmp_path}/b {folder}/in/p=1",
    )
    assert s3.files(f"{database}/in") == ["p=1/b"]


def test_a_policy_against_removals_is_found_before_the_commit(s3, relay, session, database):
    folder = f"{s3.root}/{database}"
    for name in ("t/a", "inbox/b"):
        s3.write(f"{database}/{name}", b"1\n")
    session.run(f"CREATE TABLE t (n INT) LOCATION '{folder}/t'", "CREATE TABLE u (n INT)")
    relay.meddle = lambda request, send: (
        refusal(403, "AccessDenied")
        if request.command == "DELETE" and request.path.startswith(f"/lake/{database}/")
        else send()
    )
    for sql in [
        "INSERT INTO t VALUES (2)",
        "DROP TABLE t",
        f"LOAD DATA INPATH '{folder}/inbox' INTO TABLE u",
    ]:
        with pytest.raises(SqlError, match="AccessDenied"):
            session.run(sql)
    assert session.column("SELECT n FROM t UNION ALL SELECT n FROM u") == ["1"]
    relay.meddle = pass_on


def run_skep(*words, **options):
    return subprocess.run([BINARY, *words], check=True, capture_output=True, text=True, **options).stdout


def test_the_trash_keeps_a_folder_until_it_is_old(s3, relay, server, session, database):
    def sweep():
        with sqlite3.connect(server.home / "metastore.db") as metastore:
            metastore.execute("UPDATE SKEP_TRASH SET DUE = 0")
            metastore.commit()
            while metastore.execute("SELECT 1 FROM SKEP_TRASH WHERE DUE = 0").fetchall():
                time.sleep(0.2)

    def backdate(_request, send):
        status, headers, body = send()
        return status, headers, re.sub(rb"<LastModified>\d{4}", b"<LastModified>2001", body)

    session.run("CREATE TABLE t AS SELECT 7 AS n", "DROP TABLE t")
    sweep()
    options = ["--home", server.home, *server.hiveconf]
    run_skep("trash", "restore", run_skep("trash", "list", *options).splitlines()[-1].split()[0], *options)
    assert session.value("SELECT n FROM t") == "7"
    session.run("DROP TABLE t")
    relay.meddle = backdate
    sweep()
    assert s3.files(f"w/{database}.db") == []


def test_a_table_is_inferred(s3, session, database):
    s3.write(f"{database}/day=1/a.csv", b"name,n\nx,4\n")
    keys = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
    environment = keys | {"AWS_ENDPOINT_URL": s3.settings()["fs.s3a.endpoint"]}
    script = run_skep("infer", "--name", "t", f"{s3.root}/{database}", env=environment)
    session.run(*script.split(";\n")[:-1])
    assert session.execute("SELECT name, n, day FROM t").rows == [("x", "4", "1")]


class TrialOnS3(Trial):
    def __init__(self, change, server, folder, s3):
        self.s3 = s3
        super().__init__(change, server, folder)

    def location(self):
        return f"{self.s3.root}/{self.database}"

    def stored_files(self):
        return {
            Path(f"{self.location()}/{name}")
            for name in self.s3.files(self.database)
            if "/." not in f"/{name}"
        }

    def staging_folders(self):
        return [name for name in self.s3.files(self.database) if ".skep-staging-" in name]


def each_write_is_the_last(relay, server, attempt, outcome):
    """Calls `attempt(arm)` until S3 has gone away after each request that changes it, by `outcome`."""
    lock = threading.Lock()

    def meddle(request, send):
        nonlocal n_made
        with lock:
            if n_made >= step:
                return refusal(403, "AccessDenied")
            answer = send()
            n_made += request.command in ("PUT", "POST", "DELETE")
            if n_made == step and outcome == "crash":
                server.process.kill()
            return answer

    def disarm():
        relay.meddle = pass_on
        if n_made >= step and outcome == "crash":
            server.kill()
            server.start()

    for step in itertools.count(1):
        n_made = 0
        attempt(lambda: setattr(relay, "meddle", meddle), disarm)
        if n_made < step:
            return


@pytest.mark.parametrize("outcome", ["crash", "outage"])
@pytest.mark.parametrize("change", [*CHANGES.values(), PURGE], ids=[*CHANGES, "purge"])
def test_a_change_is_whole_or_absent(s3, relay, server, tmp_path, change, outcome):
    def attempt(arm, disarm):
        trial = TrialOnS3(change, server, tmp_path, s3)
        allowed = trial.run(server, arm)
        disarm()
        trial.check([OLD, change.new] if outcome == "crash" and allowed == [OLD] else allowed, server)
        assert outcome == "outage" or not trial.staging_folders()

    each_write_is_the_last(relay, server, attempt, outcome)


@pytest.mark.parametrize("sql", ["UPDATE t SET n = n + 10", "ALTER TABLE t COMPACT 'major' AND WAIT"])
def test_a_transaction_is_whole_or_absent(relay, server, database, sql):
    names = itertools.count()

    def attempt(arm, disarm):
        use = f"USE {database}_{next(names)}"
        with server.session([use.replace("USE", "CREATE DATABASE"), use]) as session:
            session.run(
                f"CREATE TABLE t (n INT) {TRANSACTIONAL}",
                "INSERT INTO t VALUES (1)",
                "INSERT INTO t VALUES (2)",
            )
        allowed = [["1", "2"], ["11", "12"]]
        try:
            with server.session([use]) as session:
                arm()
                session.run(sql)
                allowed = allowed[1:] if "UPDATE" in sql else allowed[:1]
        except Exception:  # noqa: BLE001 The client has many ways to say that its server is gone.
            pass
        disarm()
        with server.session([use]) as session:
            assert session.column("SELECT n FROM t ORDER BY n") in allowed

    each_write_is_the_last(relay, server, attempt, "crash")
