"""`skep metastore backup` and `restore`."""

import contextlib
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from shop import CREATE_SHOP, picture

FULL = pytest.mark.full


@pytest.mark.parametrize(
    "kinds",
    [
        pytest.param(["sqlite", "sqlite"], marks=pytest.mark.sample),
        ["sqlite", "mariadb", "sqlite"],
        pytest.param(["mariadb", "mysql", "mariadb"], marks=FULL),
    ],
    ids="-".join,
)
def test_a_backup_moves_a_metastore(new_server, command, tmp_path, kinds):
    first, *others = map(new_server, kinds)
    for server in others:
        server.hiveconf += ["--hiveconf", f"hive.metastore.warehouse.dir={first.home}/warehouse"]
    command(first, "metastore", "init")
    backups = [tmp_path / f"backup-{i}" for i in range(len(kinds))]
    with (
        first,
        first.session([*CREATE_SHOP, "CREATE TABLE gone AS SELECT 7 AS n", "DROP TABLE gone"]) as session,
    ):
        expected = picture(session)
        command(first, "metastore", "backup", backups[0])
    assert backups[0].stat().st_mode & 0o777 == 0o600
    for i, server in enumerate(others):
        command(server, "metastore", "restore", backups[i])
        command(server, "metastore", "backup", backups[i + 1])
        with server, server.session() as session:
            assert picture(session) == expected
    command(others[-1], "trash", "restore", command(others[-1], "trash", "list").splitlines()[1].split()[0])
    with others[-1], others[-1].session(["INSERT INTO shop.sales VALUES (1, 'd', 'new', 1)"]) as session:
        assert session.value("SELECT n FROM gone") == "7"
        assert session.value("SELECT count(*) FROM shop.sales") == "4"
    assert backups[-1].read_text().count("\n") == backups[0].read_text().count("\n")


@pytest.mark.sample
def test_a_restore_destroys_nothing_unasked(own_server, command, tmp_path):
    backup = tmp_path / "backup"
    own_server.session(["CREATE TABLE older (n INT)"])
    command(own_server, "metastore", "backup", backup)
    command(own_server, "metastore", "backup", backup, failure="already exists")
    own_server.session(["CREATE TABLE newer (n INT)"])
    command(own_server, "metastore", "restore", backup, "--replace", failure="in use by another server")
    own_server.stop()
    command(own_server, "metastore", "restore", backup, failure="not empty")
    whole = backup.read_bytes()
    for damaged in [whole[:-1], whole[: len(whole) // 2], whole[:30], whole.replace(b"older", b"elder")]:
        (tmp_path / "damaged").write_bytes(damaged)
        command(own_server, "metastore", "restore", tmp_path / "damaged", "--replace", failure="cut short")
    command(own_server, "metastore", "restore", own_server.home / "metastore.db", failure="not a backup")

    said = command(own_server, "metastore", "restore", backup, "--replace")
    [kept] = own_server.home.glob("*.backup")
    assert kept.name in said
    with own_server:
        assert own_server.session().column("SHOW TABLES") == ["older"]
    command(own_server, "metastore", "restore", kept, "--replace")
    own_server.start()
    assert own_server.session().column("SHOW TABLES") == ["newer", "older"]


def test_a_mistyped_home_is_not_backed_up(new_server, command, tmp_path):
    command(new_server("sqlite"), "metastore", "backup", tmp_path / "backup", failure="There is no metastore")


@pytest.mark.parametrize("kind", ["sqlite", "mariadb"])
@FULL
def test_a_backup_is_of_one_moment(new_server, command, tmp_path, kind):
    server, done = new_server(kind), threading.Event()
    command(server, "metastore", "init")

    def churn(session):
        while not done.is_set():
            session.run("INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)", "ALTER TABLE t DROP PARTITION (p > 0)")

    with server, ThreadPoolExecutor() as pool:
        churning = pool.submit(churn, server.session(["CREATE TABLE t (n INT) PARTITIONED BY (p INT)"]))
        try:
            for i in range(10):
                command(server, "metastore", "backup", tmp_path / str(i))
        finally:
            done.set()
        churning.result()
    for i in range(10):
        tables = (tmp_path / str(i)).read_text().split("\n#")
        n_rows = {table.split("\t")[0]: table.count("\n") for table in tables}
        assert (n_rows["PARTITIONS"], n_rows["PARTITION_KEY_VALS"], n_rows["SDS"]) in [(0, 0, 1), (3, 3, 4)]


def test_an_interrupted_commit_is_finished_first_and_never_replayed(new_server, command, tmp_path):
    old, new = new_server("sqlite"), new_server("sqlite")
    with old:
        old.session(["CREATE TABLE t (n INT)"])
    table = old.home / "warehouse" / "t"
    for name in ["committed", "open"]:
        (table / f".skep-staging-{name}").mkdir()
        (table / f".skep-staging-{name}" / "rows").write_text("1\n")
    with contextlib.closing(sqlite3.connect(old.home / "metastore.db")) as metastore, metastore:
        for name in ["committed", "open"]:
            row = (name, str(table), f"{table}/.skep-staging-{name}", name == "committed")
            metastore.execute("INSERT INTO SKEP_INTENTS VALUES (?, ?, 0, 1, ?, ?, 'dead', 1, 0)", row)
        step = (f"{table}/.skep-staging-committed/rows", f"{table}/rows")
        metastore.execute("INSERT INTO SKEP_INTENT_STEPS VALUES ('committed', 0, 'a', ?, ?)", step)
    command(old, "metastore", "backup", tmp_path / "backup")
    assert [path.name for path in table.iterdir()] == ["rows"]
    assert "staging" not in (tmp_path / "backup").read_text()
    command(new, "metastore", "restore", tmp_path / "backup")
    with new:
        assert new.session().column("SELECT n FROM t") == ["1"]
