"""The result cache: when it answers, and that it never gives what a fresh run would not."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyhive import hive

from harness.client import connect
from harness.security import User, skep_with_users
from harness.servers import RESULT_CACHE, Skep

SUM = "SELECT sum(n) FROM t"
SETTLE_SECONDS = 0.03  # Nothing is kept that was read from a file which changed in the last 20 ms.


def ask(connection, *statements):
    """The last statement's rows, and whether they were cached."""
    cursor = connection.cursor()
    for sql in statements:
        cursor.execute(sql)
    is_cached = any("result cache" in line for line in cursor.fetch_logs())
    return (cursor.fetchall() if cursor.description else []), is_cached


def learn(connection, sql):
    """The rows, once they are in the cache."""
    time.sleep(SETTLE_SECONDS)
    rows, is_cached = ask(connection, sql)
    assert not is_cached and ask(connection, sql) == (rows, True)
    return rows


def make_table(connection, folder, name="t"):
    folder.mkdir()
    (folder / "a").write_text("1\n2\n")
    ask(connection, f"CREATE EXTERNAL TABLE {name} (n INT) LOCATION '{folder}'")
    time.sleep(SETTLE_SECONDS)


@pytest.fixture
def client(server, session, database, tmp_path):
    with connect(server.port, database=database, configuration={RESULT_CACHE: "true"}) as connection:
        make_table(connection, tmp_path / "t")
        yield connection


@pytest.mark.sample
def test_every_change_of_files_is_seen(client, tmp_path):
    file = tmp_path / "t/a"
    assert learn(client, SUM) == [(3,)]
    assert ask(client, "select  SUM(x.n) total /* the same */ from t x") == ([(3,)], True)
    before = file.stat()
    file.write_text("4\n5\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert learn(client, SUM) == [(9,)]
    ask(client, "INSERT INTO t VALUES (10)")
    assert learn(client, SUM) == [(19,)]
    file.unlink()
    assert learn(client, SUM) == [(10,)]


def test_a_file_rewritten_at_once_is_never_stale(client, tmp_path):
    for n in range(100, 200):
        (tmp_path / "t/a").write_text(f"{n}\n")
        assert ask(client, SUM) == ([(n,)], False)


def test_every_change_of_definitions_is_seen(client, tmp_path):
    ask(client, "CREATE VIEW v AS SELECT max(n) n FROM t", "CREATE TEMPORARY MACRO m(x INT) x + 1")
    sql = "SELECT m(n) FROM v"
    assert learn(client, sql) == [(3,)]
    assert ask(client, "ALTER VIEW v AS SELECT min(n) n FROM t", sql)[0] == [(2,)]
    assert ask(client, "DROP TEMPORARY MACRO m", "CREATE TEMPORARY MACRO m(x INT) x + 5", sql)[0] == [(6,)]
    assert ask(client, "ALTER TABLE t SET TBLPROPERTIES ('skip.header.line.count'='1')", sql)[0] == [(7,)]
    assert learn(client, SUM) == [(2,)]
    assert ask(client, "CREATE TEMPORARY TABLE t AS SELECT 8 n", SUM)[0] == [(8,)]

    ask(client, "CREATE EXTERNAL TABLE p (n INT) PARTITIONED BY (k INT)")
    for k in (1, 2):
        ask(client, f"ALTER TABLE p ADD PARTITION (k={k}) LOCATION '{tmp_path}/t'")
        assert learn(client, "SELECT sum(k) FROM p") == [(2 * k,)]
        ask(client, f"ALTER TABLE p DROP PARTITION (k={k})")


def test_settings_count(client, tmp_path):
    sql = "SELECT from_unixtime(max(n)), unix_timestamp(from_unixtime(max(n))) FROM t"
    ask(client, "SET hive.local.time.zone=UTC")
    assert learn(client, sql) == [("1970-01-01 00:00:02", 2)]
    ask(client, "SET hive.local.time.zone=Asia/Tokyo")
    assert learn(client, sql) == [("1970-01-01 09:00:02", 2)]
    assert ask(client, "SET mapreduce.job.name=other", sql)[1]
    assert not ask(client, "SET skep.exec.workers.per.query=2", sql)[1]
    assert not ask(client, f"SET {RESULT_CACHE}=false", sql)[1]

    ask(client, f"SET {RESULT_CACHE}=true", f"CREATE EXTERNAL TABLE b (b BOOLEAN) LOCATION '{tmp_path}/t'")
    assert learn(client, "SELECT count(b) FROM b") == [(0,)]
    ask(client, "SET hive.lazysimple.extended_boolean_literal=true")
    assert learn(client, "SELECT count(b) FROM b") == [(1,)]


def test_what_could_differ_is_always_run(client, tmp_path):
    ask(client, "CREATE VIEW today AS SELECT n FROM t WHERE current_date > DATE '2000-01-01'")
    for sql in [
        "SELECT 1",
        "SELECT n FROM t ORDER BY rand()",
        "SELECT max(concat(n, uuid())) FROM t",
        "SELECT n FROM t TABLESAMPLE (BUCKET 1 OUT OF 2 ON rand())",
        "SELECT * FROM today",
        "SELECT n, year(current_timestamp) FROM t",
        "SELECT n FROM t WHERE n IN (SELECT sign(unix_timestamp()) FROM t)",
        "SELECT n, current_groups() FROM t",
        "SELECT CAST(concat(n, '-01-01') AS DATE FORMAT 'Y-MM-DD') FROM t",
        "SELECT TRANSFORM (n) USING 'cat' FROM t",
        f"SELECT in_file(CAST(n AS STRING), '{tmp_path}/t/a') FROM t",
        f"EXPLAIN ANALYZE {SUM}",
    ]:
        assert not ask(client, sql, sql)[1], sql
    insert = "INSERT INTO u SELECT * FROM t"
    assert ask(client, "CREATE TABLE u (n INT)", insert, insert, "SELECT sum(n) FROM u")[0] == [(6,)]


def test_warnings_are_repeated_and_failures_are_not_kept(client, tmp_path):
    (tmp_path / "t/a").write_text("1\noops\n")
    learn(client, SUM)
    cursor = client.cursor()
    cursor.execute(SUM)
    assert [line for line in cursor.fetch_logs() if "WARN" in line and "oops" in line]
    for _ in range(2):
        with pytest.raises(hive.OperationalError, match="assertion failed"):
            ask(client, "SELECT assert_true(n > 1) FROM t")


def test_rights_are_checked_first_and_users_share_nothing(tmp_path):
    with skep_with_users(tmp_path / "skep", ["admin", "ada"], {RESULT_CACHE: "true"}) as server:
        admin, ada = User(server, "admin"), User(server, "ada")
        admin("SET ROLE admin")
        make_table(admin.connection, tmp_path / "t")
        admin("GRANT SELECT ON t TO USER ada")
        assert learn(admin.connection, SUM) == learn(ada.connection, SUM) == [(3,)]
        admin("REVOKE SELECT ON t FROM USER ada")
        with pytest.raises(hive.OperationalError, match="Permission denied"):
            ada(SUM)


@pytest.mark.sample
@pytest.mark.threads
def test_sizes_and_eviction(tmp_path):
    def query(letter):
        return f"SELECT repeat('{letter}', 20000 + n) FROM t ORDER BY n"  # About 40 KB.

    def check(letter):
        with connect(server.port) as own:
            for _ in range(10):
                assert ask(own, query(letter))[0] == [(letter * 20001,), (letter * 20002,)]

    settings = {RESULT_CACHE: "true", "hive.query.results.cache.max.size": "100KB"}
    with Skep(tmp_path / "skep", settings) as server, connect(server.port) as client:
        make_table(client, tmp_path / "t")
        unread = client.cursor()
        unread.execute(query("z"))
        assert [ask(client, query(letter))[1] for letter in "abacab"] == [
            False,
            False,
            True,
            False,
            True,
            False,
        ]
        assert unread.fetchall() == [("z" * 20001,), ("z" * 20002,)]

        too_large = "SELECT repeat('x', 60000 + n) FROM t"
        assert not ask(client, too_large, too_large)[1] and ask(client, query("b"))[1]
        assert not ask(client, "SET hive.query.results.cache.max.entry.size=30KB", query("d"), query("d"))[1]
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(check, "aabbcc"))


def test_it_is_on_by_default_and_holds_few_descriptors(tmp_path):
    server = Skep(tmp_path / "skep")
    server.hiveconf = []
    with server, connect(server.port) as client, server.session() as session:
        make_table(client, tmp_path / "t")
        assert learn(client, SUM) == [(3,)]
        session.run(*(f"SELECT n + {i} FROM t" for i in range(1200)))
        assert len(os.listdir(f"/proc/{server.process.pid}/fd")) < 1100


def test_updates_and_deletes_are_seen(client):
    ask(client, "CREATE TRANSACTIONAL TABLE a (n INT) STORED AS ORC", "INSERT INTO a VALUES (1), (2), (4)")
    assert learn(client, "SELECT sum(n) FROM a") == [(7,)]
    for change, total in [("DELETE FROM a WHERE n = 1", 6), ("UPDATE a SET n = 8 WHERE n = 2", 12)]:
        ask(client, change)
        assert learn(client, "SELECT sum(n) FROM a") == [(total,)]
