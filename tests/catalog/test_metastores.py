"""The catalog, through SQL, on each database that can hold it."""

import contextlib
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.client import SqlError
from harness.paths import BINARY, ROOT
from harness.servers import Skep
from harness.sqllogic import Player

pytestmark = pytest.mark.sample


@pytest.mark.parametrize(
    "topic", ["alter", "temporary", "database", "table", "partition", "view", "insert", "load"]
)
def test_sql_files(server, tmp_path, topic):
    with server.session() as session:
        Player(session, ROOT / "tests" / "sql" / f"{topic}.test", tmp_path).check()


@pytest.mark.parametrize("program", ["storage_catalog", "storage_commit"])
def test_unit_programs(settings, program):
    if not settings:
        pytest.skip("ctest runs them on the embedded metastore")
    url, user, password = settings.values()
    environment = {**os.environ, "SKEP_TEST_METASTORE_URL": f"{url}_unit?user={user}&password={password}"}
    subprocess.run([BINARY.with_name(program)], env=environment, check=True)


def test_everything_outlives_a_crash(server, database):
    awkward = 'it\'s 100% "żółw" 🐢'
    literal = awkward.replace("'", "\\'")
    with server.session([f"CREATE DATABASE {database}", f"USE {database}"]) as session:
        session.run(
            f"CREATE TABLE t (n INT COMMENT '{literal}') PARTITIONED BY (p STRING) STORED AS PARQUET",
            f"INSERT INTO t VALUES (1, '{literal}'), (2, 'case'), (3, 'CASE')",
            f"CREATE VIEW v AS SELECT n FROM t WHERE p = '{literal}'",
            "ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS",
        )
    server.kill()
    server.start()
    with server.session([f"USE {database}"]) as session:
        assert session.execute("DESCRIBE t").rows[0] == ("n", "int", awkward)
        assert session.column("SELECT p FROM t ORDER BY n") == [awkward, "case", "CASE"]
        assert session.column("SELECT n FROM t WHERE p = 'case'") == ["2"]
        assert session.column("SELECT * FROM v") == ["1"]


def test_concurrent_writers_lose_nothing(server, session, database):
    session.run("CREATE TABLE t (n INT) PARTITIONED BY (p INT)")

    def insert(number):
        with server.session([f"USE {database}"]) as writer:
            writer.run(f"INSERT INTO t VALUES ({number}, {number % 3})")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(insert, range(24)))
    assert session.column("SELECT n FROM t ORDER BY n") == [str(number) for number in range(24)]
    assert session.column("SHOW PARTITIONS t") == ["p=0", "p=1", "p=2"]


def test_one_of_many_creators_wins(server, session, database):
    def create(number):
        with server.session() as creator, contextlib.suppress(SqlError):
            creator.run(f"CREATE TABLE {database}.t AS SELECT {number} AS n")
            return str(number)

    with ThreadPoolExecutor(6) as pool:
        [winner] = filter(None, pool.map(create, range(6)))
    assert session.column("SELECT n FROM t") == [winner]


def test_two_servers_share_a_metastore(settings, session, database, tmp_path):
    if not settings:
        pytest.skip("the embedded metastore belongs to one server")
    session.run("CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1)")
    with Skep(tmp_path, settings) as second, second.session([f"USE {database}"]) as other:
        assert other.column("SELECT n FROM t") == session.column("SELECT n FROM t") == ["1"]
        other.run("DROP TABLE t", "CREATE TABLE t (n INT, s STRING)", "INSERT INTO t VALUES (2, 'b')")
        assert session.execute("SELECT * FROM t").rows == [("2", "b")]


def test_temporary_tables_belong_to_their_session(server, session, database, tmp_path):
    session.run("CREATE TABLE t AS SELECT 'shared' AS s")
    with server.session([f"USE {database}"]) as own:
        own.run(
            "CREATE TEMPORARY TABLE t AS SELECT 'own' AS s",
            f"CREATE TEMPORARY TABLE placed LOCATION '{tmp_path}/placed' AS SELECT 1 AS n",
        )
        assert own.column("SELECT s FROM t") == ["own"]
        assert own.column("SHOW TABLES") == ["placed", "t"]
        assert session.column("SELECT s FROM t") == ["shared"]
        assert session.column("SHOW TABLES") == ["t"]
        assert (tmp_path / "placed").exists()
    deadline = time.monotonic() + 10
    while (tmp_path / "placed").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not (tmp_path / "placed").exists()
    assert session.column("SELECT s FROM t") == ["shared"]


def test_alter_database(session, database, tmp_path):
    session.run(
        f"ALTER DATABASE {database} SET DBPROPERTIES ('a' = '1')",
        f"ALTER DATABASE {database} SET DBPROPERTIES ('b' = '2')",
        f"ALTER DATABASE {database} SET OWNER ROLE readers",
        f"ALTER DATABASE {database} SET LOCATION '{tmp_path}/moved'",
        "CREATE TABLE t (n INT)",
    )
    row = session.execute(f"DESCRIBE DATABASE EXTENDED {database}").rows[0]
    assert (row[4], row[5], row[8]) == ("readers", "ROLE", "{a=1, b=2}")
    assert (tmp_path / "moved" / "t").is_dir()
