"""`skep trash list` and `restore`, and what a server cleans up by itself."""

import contextlib
import datetime
import itertools
import sqlite3
import struct
import subprocess
import time

import pytest
from shop import CREATE_SHOP, picture

from harness.client import connect
from harness.paths import BINARY, ROOT
from harness.security import User, skep_with_users
from harness.servers import Skep

FULL = pytest.mark.full
KILL = 2  # As in shim.c.
LATER = "#include <time.h>\nlong g_get_real_time(void) { return (time(0) + 3700) * 1000000L; }\n"


class Trash:
    def __init__(self, server, command):
        self.server, self.command = server, command

    def entries(self):
        heading, *lines = (
            line.split("\t") for line in self.command(self.server, "trash", "list").splitlines()
        )
        return [dict(zip(heading, line, strict=True)) for line in lines]

    def summary(self):
        return [f"{entry['STATEMENT']} {entry['WHAT']}" for entry in self.entries()]

    def restore(self, *options, index=-1, failure=None):
        self.command(self.server, "trash", "restore", self.entries()[index]["ID"], *options, failure=failure)


@pytest.fixture
def trash(own_server, command):
    return Trash(own_server, command)


@pytest.fixture
def session(own_server):
    return own_server.session()


def numbers(session):
    return [int(n) for n in session.column("SELECT n FROM t ORDER BY n")]


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param("sqlite", marks=pytest.mark.sample),
        pytest.param("mariadb", marks=FULL),
        pytest.param("mysql", marks=FULL),
    ],
)
def test_what_was_dropped_comes_back_whole(new_server, command, kind):
    server = new_server(kind)
    command(server, "metastore", "init")
    trash = Trash(server, command)
    with server, server.session(CREATE_SHOP) as session:
        expected = picture(session)
        for sql, entry in {
            "DROP TABLE shop.items": "DROP TABLE shop.items",
            "DROP TABLE shop.sales": "DROP TABLE shop.sales",
            "DROP VIEW shop.dear": "DROP VIEW shop.dear",
            "ALTER TABLE shop.sales DROP PARTITION (q = 1)": "DROP PARTITION shop.sales p=y/q=1 and 1 more",
            "DROP DATABASE shop CASCADE": "DROP DATABASE shop",
        }.items():
            session.run(sql)
            assert trash.summary() == [entry]
            trash.restore()
            assert picture(session) == expected
        assert trash.entries() == []


def test_entries_say_when_they_expire(tmp_path, command):
    with Skep(tmp_path, {"fs.trash.interval": "120"}) as server:
        server.session(["CREATE TABLE t (n INT)", "DROP TABLE t"])
    [entry] = Trash(Skep(tmp_path), command).entries()
    removed, expires = (
        datetime.datetime.fromisoformat(entry[key]).timestamp() for key in ["REMOVED", "EXPIRES"]
    )
    assert abs(time.time() - removed) < 100 and expires - removed == 119 * 60


def test_purged_and_temporary_tables_leave_no_entry(session, trash):
    session.run("CREATE TABLE t AS SELECT 1 AS n", "DROP TABLE t PURGE")
    session.run("CREATE TEMPORARY TABLE t AS SELECT 1 AS n", "TRUNCATE TABLE t", "DROP TABLE t")
    assert trash.entries() == []


def test_a_name_or_folder_that_is_taken_is_left_alone(session, trash, tmp_path):
    session.run("CREATE TABLE t AS SELECT 1 AS n", "DROP TABLE t", "CREATE TABLE t AS SELECT 2 AS n")
    trash.restore("--replace", failure="Table already exists")
    session.run("ALTER TABLE t RENAME TO u")
    stray = trash.server.home / "warehouse" / "t" / "stray"
    stray.parent.mkdir()
    stray.write_text("3\n")
    trash.restore(failure="exists again")
    stray.unlink()
    trash.restore()
    assert (numbers(session), session.value("SELECT n FROM u")) == ([1], "2")


def test_a_table_returns_to_a_database_of_the_same_name(session, trash, tmp_path):
    session.run("CREATE DATABASE d", "CREATE TABLE d.t AS SELECT 1 AS n")
    session.run(f"CREATE EXTERNAL TABLE d.e (n INT) LOCATION '{tmp_path}/e'", "INSERT INTO d.e VALUES (5)")
    session.run("DROP TABLE d.t", "DROP TABLE d.e", "DROP DATABASE d")
    trash.restore(index=1, failure="Database does not exist")
    session.run("CREATE DATABASE d")
    trash.restore(failure="Database d already exists")
    trash.restore(index=0, failure="no longer in the trash")  # It went with the folder of the first database.
    trash.restore(index=1)
    assert session.value("SELECT n FROM d.e") == "5"


def test_partitions_keep_their_own_columns_and_places(session, trash, tmp_path):
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT)",
        f"ALTER TABLE t ADD PARTITION (p = 2) LOCATION '{tmp_path}/elsewhere'",
        "INSERT INTO t VALUES (1, 1), (2, 2)",
        "ALTER TABLE t DROP PARTITION (p > 0)",
        "ALTER TABLE t ADD COLUMNS (s STRING)",
        "INSERT INTO t VALUES (3, 'new', 1)",
    )
    trash.restore(failure="Partition already exists: p=1")
    session.run("ALTER TABLE t PARTITION (p = 1) RENAME TO PARTITION (p = 3)")
    trash.restore()
    rows = session.execute("SELECT * FROM t ORDER BY n").rows
    assert rows == [("1", None, "1"), ("2", None, "2"), ("3", "new", "3")]


@pytest.mark.sample
def test_overwritten_files_never_displace_newer_ones_unasked(session, trash):
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT)", "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)"
    )
    session.run("INSERT OVERWRITE TABLE t VALUES (10, 1), (20, 2)")
    assert trash.summary() == ["OVERWRITE default.t p=1 and 1 more"]
    trash.restore(failure="has newer files")
    trash.restore("--replace", "--append", failure="not both")
    assert numbers(session) == [3, 10, 20]
    trash.restore("--replace")
    assert numbers(session) == [1, 2, 3]
    trash.restore("--append")
    assert numbers(session) == [1, 2, 3, 10, 20]
    session.run("TRUNCATE TABLE t", "DROP TABLE t")
    assert trash.summary() == ["TRUNCATE default.t p=1 and 2 more", "DROP TABLE default.t"]
    trash.restore(index=0, failure="undo that first")
    trash.restore()
    trash.restore()
    assert numbers(session) == [1, 2, 3, 10, 20]
    assert session.value("SELECT count(*) FROM t") == "5"


@pytest.mark.sample
def test_an_overwritten_directory(session, trash, tmp_path):
    (tmp_path / "out" / "photos").mkdir(parents=True)
    (tmp_path / "out" / "photos" / "a").write_text("mine")
    session.run(f"INSERT OVERWRITE DIRECTORY '{tmp_path}/out' SELECT 1")
    assert trash.summary() == [f"OVERWRITE DIRECTORY {tmp_path}/out"]
    trash.restore(failure="has newer files")
    trash.restore("--replace")
    trash.restore("--append")
    assert sorted(path.name for path in tmp_path.glob("out/[!.]*")) == ["000000_0", "photos"]
    assert (tmp_path / "out" / "photos" / "a").read_text() == "mine"


def test_under_authorization_grants_return_and_links_are_not_followed(tmp_path, command):
    with skep_with_users(tmp_path / "skep", ["admin", "bob"]) as server:
        admin, bob = User(server, "admin"), User(server, "bob")
        table, trash = tmp_path / "t", Trash(server, command)
        admin(
            "SET ROLE admin",
            f"CREATE TABLE t (n INT) PARTITIONED BY (p INT) LOCATION '{table}'",
            "INSERT INTO t VALUES (1, 1)",
            "GRANT SELECT ON t TO USER bob",
            "TRUNCATE TABLE t",
            "DROP TABLE t",
        )
        trash.restore()
        (table / "p=1").rename(tmp_path / "elsewhere")
        (table / "p=1").symlink_to(tmp_path / "elsewhere")
        trash.restore(failure="symbolic link")
        (table / "p=1").unlink()
        trash.restore()
        assert bob("SELECT n FROM t") == [(1,)]


def test_files_do_not_return_under_another_format(session, trash):
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT)",
        "INSERT INTO t VALUES (1, 1)",
        "ALTER TABLE t SET FILEFORMAT PARQUET",
        "INSERT OVERWRITE TABLE t VALUES (2, 1)",
    )
    trash.restore("--replace", failure="TextInputFormat")
    session.run("TRUNCATE TABLE t", "ALTER TABLE t PARTITION (p = 1) SET FILEFORMAT TEXTFILE")
    trash.restore(index=0)
    assert numbers(session) == [1]


@pytest.mark.parametrize(
    ("sql", "before"),
    [
        ("LOAD DATA LOCAL INPATH '{}' OVERWRITE INTO TABLE t PARTITION (p = 1)", [2, 9]),
        pytest.param("ALTER TABLE t DROP PARTITION (p > 0)", [], marks=FULL),
    ],
    ids=["overwrite", "partitions"],
)
def test_a_restore_that_is_killed_happens_whole_or_not_at_all(session, trash, tmp_path, sql, before):
    shim, control, rows = tmp_path / "shim.so", tmp_path / "control", tmp_path / "rows"
    build = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", shim, ROOT / "tests" / "faults" / "shim.c"]
    subprocess.run(build, check=True)
    environment = {
        "LD_PRELOAD": str(shim),
        "SHIM_CONTROL": str(control),
        "SHIM_TRACE": "/dev/null",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    rows.write_text("1\n")
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT)",
        f"LOAD DATA LOCAL INPATH '{rows}' INTO TABLE t PARTITION (p = 1)",
        "INSERT INTO t VALUES (2, 2)",
    )
    rows.write_text("9\n")
    outcomes = []
    for call in itertools.count(1):
        if numbers(session) != before:
            session.run(sql.format(rows))
        words = [
            BINARY,
            "trash",
            "restore",
            trash.entries()[-1]["ID"],
            "--replace",
            "--home",
            trash.server.home,
        ]
        # It waits to be told its own id, since that is what the shim kills.
        with subprocess.Popen(
            ["sh", "-c", 'read go; exec env "$@"', "sh", *map("=".join, environment.items()), *words],
            stdin=subprocess.PIPE,
        ) as restorer:
            control.write_bytes(struct.pack("iii", KILL, call, restorer.pid))
        outcomes.append(numbers(session))
        assert outcomes[-1] in [before, [1, 2]]
        if restorer.returncode == 0:
            break
    assert outcomes[0] == before and outcomes[-2] == [1, 2]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_start_clears_what_a_dead_server_left(own_server):
    cursor = connect(own_server.port).cursor()
    for sql in [
        "CREATE TABLE t (s STRING)",
        "CREATE TEMPORARY TABLE own AS SELECT 1 AS n",
        "SELECT n FROM own",
    ]:
        cursor.execute(sql)
    cursor.execute("INSERT INTO t SELECT TRANSFORM(n) USING 'sleep 30' AS s FROM own", async_=True)
    home = own_server.home
    wait_until(lambda: list(home.glob("warehouse/t/.skep-staging-*")))
    own_server.kill()
    assert list(home.glob("scratch/*/temporary-*"))
    own_server.start()
    wait_until(lambda: not list(home.glob("warehouse/t/*")))
    assert not list(home.glob("scratch/*/temporary-*"))
    own_server.stop()
    assert not list(home.glob("scratch/*"))
    own_server.start()


@FULL
def test_the_server_empties_the_trash(tmp_path, command):
    """An hour passes for the server alone. One table goes as under a release that recorded no entries."""
    with Skep(tmp_path) as server:
        session = server.session(["CREATE TABLE t AS SELECT 1 AS n", "CREATE TABLE u AS SELECT 1 AS n"])
        session.run("DROP TABLE t")
    with contextlib.closing(sqlite3.connect(server.home / "metastore.db")) as metastore:
        metastore.executescript("DROP TABLE SKEP_REMOVALS; DROP TABLE SKEP_REMOVAL_PARTS")
    with server:
        server.session(["TRUNCATE TABLE u"])
    assert len(list(server.home.rglob(".skep-trash"))) == 2
    assert Trash(server, command).summary() == ["TRUNCATE default.u"]
    (tmp_path / "later.c").write_text(LATER)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "later.so", "later.c"], cwd=tmp_path, check=True)
    server.environment = {
        "LD_PRELOAD": str(tmp_path / "later.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    with server:
        wait_until(lambda: not list(server.home.rglob(".skep-trash")))
    assert Trash(server, command).entries() == []
