"""With the warehouse on each remote file system, the answers are the same."""

import subprocess
from pathlib import Path

import pytest

from harness.client import SqlError
from harness.paths import BINARY, SHARED
from harness.servers import Skep
from harness.sqllogic import Player
from harness.suites import Tpch

pytestmark = pytest.mark.full
SQL_FILES = sorted((Path(__file__).parent.parent / "sql").glob("*.test"))
needs_queries = pytest.mark.skipif(not (SHARED / "queries").is_dir(), reason=f"no queries in {SHARED}")


@pytest.fixture(scope="module")
def server(store, tmp_path_factory):
    settings = store.settings() | {"hive.metastore.warehouse.dir": f"{store.root}/warehouse"}
    with Skep(tmp_path_factory.mktemp("skep"), settings | {"fs.defaultFS": "file:///"}) as server:
        yield server


@pytest.mark.parametrize("path", SQL_FILES, ids=lambda path: path.stem)
def test_sql_file(server, tmp_path, path):
    with server.session() as session:
        Player(session, path, tmp_path).check()


def wrong_answers(session, data):
    answers = {name: session.execute(data.query(name)).rows for name in data.queries()}
    return {name: wrong for name, rows in answers.items() if (wrong := data.mismatch(name, rows))}


@needs_queries
@pytest.mark.parametrize("data", [Tpch("1"), Tpch("0.1", "orc"), Tpch("0.1", "text")], ids=str)
def test_tpch_on_files_that_others_wrote(store, server, data):
    data.generate()
    store.upload(data.folder, str(data))
    with server.session(data.hive_statements(f"{store.root}/{data}")) as session:
        for setting in [
            "hive.llap.io.enabled=false",
            "hive.llap.io.enabled=true",
            "skep.exec.workers.per.query=2",
        ]:
            session.run(f"SET {setting}")
            assert wrong_answers(session, data) == {}, setting


@needs_queries
@pytest.mark.parametrize("stored_as", ["PARQUET", "ORC", "TEXTFILE", "AVRO", "SEQUENCEFILE", "RCFILE"])
def test_tpch_in_the_warehouse(store, session, database, stored_as):
    data = Tpch("0.1")
    data.generate()
    session.run(*[sql.replace("tpch_0_1_parquet", "local_tpch") for sql in data.hive_statements()])
    for table in data.schema():
        session.run(f"CREATE TABLE {database}.{table} STORED AS {stored_as} AS SELECT * FROM {table}")
    session.run(f"USE {database}", "SET hive.llap.io.enabled=false")
    assert store.files(f"warehouse/{database}.db/lineitem")
    assert wrong_answers(session, data) == {}


def test_paths_without_a_scheme_are_on_the_default_file_system(store, tmp_path, database):
    (tmp_path / "rows").mkdir()
    (tmp_path / "rows/a.txt").write_text("1\n2\n")
    for name in ("outside", "part", "inbox", "other"):
        store.upload(tmp_path / "rows", f"{database}/{name}")
    settings = store.settings() | {
        "fs.defaultFS": store.root,
        "hive.metastore.warehouse.dir": f"/{database}/w",
    }
    with Skep(tmp_path / "skep", settings) as server, server.session() as session:
        session.run(
            f"CREATE EXTERNAL TABLE e (n INT) LOCATION '/{database}/outside'",
            "CREATE TABLE t (n INT) PARTITIONED BY (p INT)",
            f"ALTER TABLE t ADD PARTITION (p = 1) LOCATION '/{database}/part'",
            f"LOAD DATA INPATH '/{database}/in*/?.txt' INTO TABLE t PARTITION (p = 2)",
            f"LOAD DATA LOCAL INPATH '{tmp_path}/rows' INTO TABLE t PARTITION (p = 2)",
            f"INSERT OVERWRITE DIRECTORY '/{database}/out' SELECT sum(n) FROM t",
            f"INSERT OVERWRITE LOCAL DIRECTORY '{tmp_path}/out' SELECT sum(n) FROM t",
            f"EXPORT TABLE t TO '/{database}/export'",
            f"IMPORT TABLE u FROM '/{database}/export'",
            f"ALTER TABLE e SET LOCATION '/{database}/other'",
            "CREATE TEMPORARY TABLE mine AS SELECT * FROM e",
        )
        assert session.value("SELECT max(INPUT__FILE__NAME) FROM e") == f"{store.root}/{database}/other/a.txt"
        assert [session.value(f"SELECT sum(n) FROM {table}") for table in ("t", "u", "mine")] == [
            "9",
            "9",
            "3",
        ]
    assert store.files(f"{database}/inbox") == []
    assert store.files(f"{database}/w/t") == ["p=2/a.txt", "p=2/a_copy_1.txt"]
    assert store.files(f"{database}/out") == ["000000_0"]
    assert (tmp_path / "out/000000_0").read_text() == "9\n"


def test_partitions_are_found_and_odd_values_keep_their_names(store, session, database):
    values = ["a b", "a+b", "50%", "x:y", "né/e", "q?#&=", "日本"]
    rows = ", ".join(f"({n}, '{value}')" for n, value in enumerate(values))
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (p STRING)",
        f"INSERT INTO t VALUES {rows}",
        "ALTER TABLE t RENAME TO u",
        f"CREATE EXTERNAL TABLE e (n INT) PARTITIONED BY (p STRING) "
        f"LOCATION '{store.root}/warehouse/{database}.db/u'",
        "MSCK REPAIR TABLE e",
    )
    assert session.column("SELECT p FROM e ORDER BY n") == values


def test_a_table_cannot_be_renamed_to_another_file_system(session, database, tmp_path):
    session.run("CREATE TABLE t AS SELECT 1 AS n", f"CREATE DATABASE {database}_local LOCATION '{tmp_path}'")
    with pytest.raises(SqlError, match="different file systems"):
        session.run(f"ALTER TABLE t RENAME TO {database}_local.t")
    assert session.value("SELECT n FROM t") == "1"


def restore_last(server, *words):
    options = ["--home", server.home, *server.hiveconf]
    listing = subprocess.check_output([BINARY, "trash", "list", *options], text=True)
    subprocess.run(
        [BINARY, "trash", "restore", listing.splitlines()[-1].split()[0], *words, *options], check=True
    )


def test_a_dropped_partition_is_restored(server, session):
    session.run("CREATE TABLE t (n INT) PARTITIONED BY (p INT)", "INSERT INTO t VALUES (1, 1), (2, 2)")
    session.run("ALTER TABLE t DROP PARTITION (p = 1)")
    restore_last(server)
    assert session.column("SELECT n FROM t ORDER BY n") == ["1", "2"]


@pytest.mark.parametrize(
    ("option", "expected"),
    [("--replace", ["sub/a"]), ("--append", ["000000_0", "sub/a", "sub_copy_1/a"])],
)
def test_a_directory_is_restored_with_its_folders(
    store, server, session, database, tmp_path, option, expected
):
    (tmp_path / "a").write_text("1\n")
    store.upload(tmp_path, f"{database}/sub")
    session.run(f"INSERT OVERWRITE DIRECTORY '{store.root}/{database}' SELECT 1")
    store.upload(tmp_path, f"{database}/sub")
    restore_last(server, option)
    assert [name for name in store.files(database) if not name.startswith(".")] == expected


def test_nothing_is_written_below_a_file(store, session, database, tmp_path):
    (tmp_path / "a").write_text("1\n")
    store.upload(tmp_path, database)
    file = f"{store.root}/{database}/a"
    session.run(
        "CREATE EXTERNAL TABLE e (n INT)",
        f"ALTER TABLE e SET LOCATION '{file}'",
        "CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (p INT)",
        "ALTER TABLE t ADD PARTITION (p = 1)",
        f"ALTER TABLE t PARTITION (p = 1) SET LOCATION '{file}'",
    )
    for sql in [
        "INSERT INTO e VALUES (2)",
        "INSERT INTO t VALUES (2, 1)",
        f"INSERT OVERWRITE DIRECTORY '{file}' SELECT 2",
        f"EXPORT TABLE t TO '{file}/b'",
        f"dfs -mkdir -p {file}/b/c",
    ]:
        with pytest.raises(SqlError, match="not a (folder|directory)"):
            session.run(sql)
    assert session.column("SELECT n FROM e") == ["1"]
