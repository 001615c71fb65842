"""Tables whose SerDe or InputFormat is a Java class. The answers in custom/ are Hive's, with these jars."""

import gzip
import shutil
import time
from pathlib import Path

import pytest

from harness.client import SqlError
from harness.jars import PUBLISHED, compile_jar, jar_of
from harness.security import User, denied, skep_with_users
from harness.servers import RESULT_CACHE, Skep
from harness.sqllogic import Player
from harness.workloads import CONFIGURATIONS

full = pytest.mark.full
CUSTOM = Path(__file__).parent / "custom"
FUNCTIONS = CUSTOM.parents[1] / "java" / "example"
PAIRS = "ROW FORMAT SERDE 'example.PairsSerDe'"
PROBE = "ROW FORMAT SERDE 'example.ProbeSerDe'"
TEXT_OUTPUT = "OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'"
STANZAS = f"STORED AS INPUTFORMAT 'example.StanzaInputFormat' {TEXT_OUTPUT}"
SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"


@pytest.fixture(scope="session")
def jar():
    return jar_of(CUSTOM / "serdes")


@pytest.fixture
def equipped(session, jar):
    session.run(f"ADD JAR {jar}")
    return session


def folder_of(parent, **files):
    folder = parent / "rows"
    folder.mkdir()
    for name, contents in files.items():
        (folder / name.replace("_", ".")).write_bytes(contents)
    return f"LOCATION '{folder}'"


def fails(session, statement, message):
    with pytest.raises(SqlError, match=message):
        session.run(statement)


@pytest.mark.sample
def test_a_custom_serde_reads_and_writes(equipped, tmp_path):
    location = folder_of(tmp_path, a=b"name=ann id=1\n")
    equipped.run(
        f"CREATE EXTERNAL TABLE t (id INT, name STRING) {PAIRS} {location}", "INSERT INTO t VALUES (2, NULL)"
    )
    assert equipped.execute("SELECT * FROM t ORDER BY id").rows == [("1", "ann"), ("2", None)]
    assert {path.read_text() for path in (tmp_path / "rows").glob("[!._]*")} == {"name=ann id=1\n", "id=2\n"}


@full
@pytest.mark.parametrize(
    ("name", "configuration"),
    [("own", "default"), ("own", "small-batches"), ("own", "two-workers"), ("published", "default")],
)
def test_hives_answers(server, tmp_path, name, configuration):
    with server.session(CONFIGURATIONS[configuration]) as session:
        Player(session, CUSTOM / f"{name}.test", tmp_path).check()


@full
def test_a_serde_that_was_built_for_hive_3(session):
    session.run(
        f"ADD JAR {next(PUBLISHED.glob('hive-contrib-3.*.jar'))}",
        "CREATE TABLE t (flag BOOLEAN, big BIGINT, word STRING) "
        "ROW FORMAT SERDE 'org.apache.hadoop.hive.contrib.serde2.TypedBytesSerDe' STORED AS SEQUENCEFILE",
        "INSERT INTO t VALUES (true, 9007199254740993, 'é')",
    )
    assert session.execute("SELECT * FROM t").rows == [("true", "9007199254740993", "é")]


@full
@pytest.mark.parametrize("storage", ["STORED AS TEXTFILE", "STORED AS SEQUENCEFILE", "gzip", STANZAS])
def test_each_row_belongs_to_one_split(equipped, tmp_path, storage):
    n = 100_000
    end = ";" if storage == STANZAS else "\n"
    text = "".join(f"id={i} name=n{i * 7919}{end}" for i in range(n)).encode()
    location = folder_of(tmp_path, **({"a_gz": gzip.compress(text)} if storage == "gzip" else {"a": text}))
    stored = STANZAS if storage == STANZAS else ""
    equipped.run(f"CREATE EXTERNAL TABLE t (id INT, name STRING) {PAIRS} {stored} {location}")
    table = "t"
    if "SEQUENCEFILE" in storage:
        equipped.run(f"CREATE TABLE s {PAIRS} {storage} AS SELECT * FROM t")
        table = "s"
    for size in (70_001, 1 << 30):
        equipped.run(f"SET {SPLIT_SIZE}={size}")
        query = (
            f"SELECT count(*), count(DISTINCT id), sum(id) FROM {table} WHERE name = concat('n', id * 7919)"
        )
        assert equipped.execute(query).rows == [(str(n), str(n), str(n * (n - 1) // 2))]


@full
@pytest.mark.parametrize("storage", ["TEXTFILE", "SEQUENCEFILE"])
def test_written_rows_are_not_taken_for_a_header_or_a_footer(equipped, storage):
    skipped = "TBLPROPERTIES ('skip.header.line.count' = '2', 'skip.footer.line.count' = '1')"
    equipped.run(
        f"CREATE TABLE t (id INT) {PAIRS} STORED AS {storage} {skipped}", "INSERT INTO t VALUES (1), (2)"
    )
    assert equipped.column("SELECT id FROM t ORDER BY id") == ["1", "2"]


@full
def test_the_sessions_record_delimiter_counts(equipped, tmp_path):
    location = folder_of(tmp_path, a=b"id=1!id=2")
    equipped.run(
        f"CREATE EXTERNAL TABLE t (id INT) {PAIRS} {location}", "SET textinputformat.record.delimiter=!"
    )
    assert equipped.column("SELECT id FROM t ORDER BY id") == ["1", "2"]


@full
@pytest.mark.parametrize("storage", ["TEXTFILE", "SEQUENCEFILE"])
@pytest.mark.parametrize("codec", ["Gzip", "BZip2", "Snappy"])
def test_compressed_files_are_written_and_read(equipped, storage, codec):
    equipped.run(
        "SET hive.exec.compress.output=true",
        f"SET mapred.output.compression.codec=org.apache.hadoop.io.compress.{codec}Codec",
        "SET mapred.output.compression.type=BLOCK",
        f"CREATE TABLE t {PAIRS} STORED AS {storage} AS SELECT 1 AS id",
    )
    assert equipped.value("SELECT id FROM t") == "1"
    equipped.run("ALTER TABLE t SET SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'")
    equipped.run("ALTER TABLE t CHANGE id line STRING")
    assert equipped.value("SELECT line FROM t") == "id=1"


@full
def test_a_function_may_be_named_serde(equipped):
    equipped.run(
        f"CREATE TEMPORARY FUNCTION serde AS 'example.Scalars$Initials' USING JAR '{jar_of(FUNCTIONS)}'",
        f"CREATE TABLE t {PAIRS} AS SELECT serde('to be') AS letters",
    )
    assert equipped.value("SELECT letters FROM t") == "TB"


@full
def test_what_the_classes_are_told(equipped, tmp_path):
    told = {
        "hive.io.file.readcolumn.names": "its value",
        "of.table": "1",
        "of.serde": "2",
        "of.session": "3",
        "columns.types": "string:string",
        "mapreduce.input.pathFilter.class": None,
    }
    location = folder_of(tmp_path, **{"a{1},[x]%41:*": "\n".join(told).encode()})
    equipped.run(
        f"CREATE EXTERNAL TABLE t {PROBE} WITH SERDEPROPERTIES ('of.serde' = '2', 'skep.jar.0' = 'x') "
        f"{location} TBLPROPERTIES ('of.table' = '1')",
        "SET of.session=3",
        "SET mapreduce.input.pathFilter.class=example.Absent",
    )
    assert equipped.execute("SELECT `its value` FROM t").rows == [(value,) for value in told.values()]


@full
def test_errors_name_their_cause(equipped, tmp_path, jar):
    location = folder_of(tmp_path, a=b"id=1\nnonsense\n")
    equipped.run(f"CREATE EXTERNAL TABLE t (id INT, name STRING) {PAIRS} {location}")
    fails(equipped, "SELECT * FROM t", f"{tmp_path}/rows/a: .*No pair in 'nonsense'")
    fails(equipped, "INSERT OVERWRITE TABLE t VALUES (1, 'a'), (2, 'b c')", "A separator in 'b c'")
    fails(equipped, r"INSERT INTO t VALUES (1, 'a\nb')", "line end")
    assert [path.name for path in (tmp_path / "rows").iterdir()] == ["a"]
    fails(equipped, "CREATE TABLE u (x INT) ROW FORMAT SERDE 'java.lang.Object'", "is not an .*AbstractSerDe")
    fails(equipped, f"CREATE TABLE u {PAIRS}", "any columns")
    fails(
        equipped,
        f"CREATE TABLE u {PAIRS} TBLPROPERTIES ('pairs.schema' = 'struct<a:int,A:int>')",
        "repeated name",
    )
    fails(equipped, "ALTER TABLE t SET SERDEPROPERTIES ('pairs.separator' = '')", "must be one character")

    equipped.run("ALTER TABLE t SET TBLPROPERTIES ('pairs.schema' = 'struct<other:int>')")
    fails(equipped, "SELECT id FROM t", "has no column id.*UPDATE COLUMNS")
    equipped.run("ALTER TABLE t UPDATE COLUMNS")
    assert equipped.execute("DESCRIBE t").rows[0][:2] == ("other", "int")

    peek = f"TBLPROPERTIES ('stanza.peek' = 'file:{jar}')"
    equipped.run(f"CREATE EXTERNAL TABLE nosy (line STRING) {STANZAS} {location} {peek}")
    fails(equipped, "SELECT * FROM nosy", "only the file that they are given")

    equipped.run(f"DELETE JAR {jar}")
    fails(equipped, "SELECT * FROM t", "example.PairsSerDe not found.*ADD JAR")
    fails(equipped, f"CREATE TABLE u (x INT) {STANZAS}", "example.StanzaInputFormat not found.*ADD JAR")


@full
def test_what_is_refused(equipped):
    equipped.run(f"CREATE TABLE t (id INT) {PAIRS}", "INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)")
    symlinks = f"STORED AS INPUTFORMAT 'org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat' {TEXT_OUTPUT}"
    insert_only = "TBLPROPERTIES ('transactional' = 'true', 'transactional_properties' = 'insert_only')"
    for statement, word in {
        "ALTER TABLE t CONCATENATE": "Merging",
        "CREATE INDEX i ON TABLE t (id) AS 'COMPACT' WITH DEFERRED REBUILD": "Indexing",
        f"CREATE TABLE u (id INT) {symlinks}": "SymlinkTextInputFormat",
        f"CREATE TABLE u (id INT) {PAIRS} {insert_only}": "transactional",
        f"ALTER TABLE t SET {insert_only}": "transactional",
        "CREATE TABLE u (id INT) STORED BY 'example.Handler'": "STORED BY|handler",
    }.items():
        fails(equipped, statement, f"0A000.*({word})")
    assert equipped.value("SELECT sum(id) FROM t") == "3"


@full
def test_caches_follow_a_jar(tmp_path, jar):
    source = tmp_path / "PairsSerDe.java"
    original = (CUSTOM / "serdes" / source.name).read_text()
    source.write_text(original.replace("sign + 1, end)", "sign + 1, end).toUpperCase()"))
    compile_jar([source], tmp_path / "upper.jar")
    location = folder_of(tmp_path, a=b"name=ann\n")
    added = Path(shutil.copy(jar, tmp_path / "added.jar"))
    with (
        Skep(tmp_path / "skep", {RESULT_CACHE: "true"}) as server,
        server.session([f"ADD JAR {added}"]) as session,
    ):
        session.run(f"CREATE EXTERNAL TABLE t (name STRING) {PAIRS} {location}")
        assert [session.value("SELECT name FROM t") for _ in range(3)] == ["ann"] * 3
        with server.session([f"ADD JAR {tmp_path}/upper.jar"]) as other:
            assert other.value("SELECT name FROM t") == "ANN"
        with server.session() as other:
            fails(other, "SELECT name FROM t", "ADD JAR")
        added.write_bytes((tmp_path / "upper.jar").read_bytes())
        assert session.value("SELECT name FROM t") == "ANN"
        time.sleep(0.1)  # Until its change time can be trusted.
        assert session.value("SELECT name FROM t") == "ANN"
        added.unlink()
        fails(session, "SELECT name FROM t", "added.jar")


@full
def test_only_an_admin_chooses_classes_and_their_properties(tmp_path, jar):
    files = tmp_path / "files"
    files.mkdir()
    (files / "rows").write_text("id=9\n")
    with skep_with_users(tmp_path / "skep", ["admin", "alice"], {"hive.aux.jars.path": str(jar)}) as server:
        admin, alice = User(server, "admin"), User(server, "alice")
        alice(
            "CREATE DATABASE hers",
            "USE hers",
            "CREATE TABLE custom (id INT)",
            "CREATE TABLE mixed (id INT) PARTITIONED BY (day INT)",
            "CREATE TABLE plain (id INT) PARTITIONED BY (day INT)",
            "ALTER TABLE mixed ADD PARTITION (day = 1)",
            "ALTER TABLE plain ADD PARTITION (day = 2)",
        )
        admin(
            "SET ROLE admin",
            f"GRANT ALL ON URI '{files}' TO USER alice",
            "ALTER TABLE hers.custom SET SERDE 'example.PairsSerDe'",
            "ALTER TABLE hers.mixed PARTITION (day = 1) SET SERDE 'example.PairsSerDe'",
        )
        assert alice("INSERT INTO custom VALUES (1)", "SELECT * FROM custom") == [(1,)]
        alice(f"EXPORT TABLE custom TO '{files}/custom'", f"EXPORT TABLE mixed TO '{files}/mixed'")
        denied(
            alice,
            f"CREATE TABLE t (id INT) {PAIRS}",
            f"CREATE TEMPORARY TABLE t (id INT) {STANZAS}",
            f"CREATE TABLE t {PAIRS} AS SELECT 1 AS id",
            f"CREATE MATERIALIZED VIEW t {PAIRS} AS SELECT id FROM plain",
            "CREATE TABLE t LIKE custom",
            f"INSERT OVERWRITE DIRECTORY '{files}/out' {PAIRS} SELECT 1",
            "ALTER TABLE plain SET SERDE 'example.PairsSerDe'",
            "ALTER TABLE plain PARTITION (day = 2) SET SERDE 'example.PairsSerDe'",
            "ALTER TABLE custom SET SERDEPROPERTIES ('a' = 'b')",
            "ALTER TABLE custom SET TBLPROPERTIES ('a' = 'b')",
            "ALTER TABLE custom UNSET TBLPROPERTIES IF EXISTS ('a')",
            "ALTER TABLE mixed SET TBLPROPERTIES ('a' = 'b')",
            "ALTER TABLE plain EXCHANGE PARTITION (day = 1) WITH TABLE mixed",
            f"IMPORT TABLE t FROM '{files}/custom'",
            f"IMPORT TABLE t FROM '{files}/mixed'",
            f"LOAD DATA INPATH '{files}/rows' INTO TABLE plain "
            "INPUTFORMAT 'example.StanzaInputFormat' SERDE 'example.PairsSerDe'",
            saying="custom SerDe",
        )
        alice("ALTER TABLE plain SET TBLPROPERTIES ('a' = 'b')", "SET hive.default.serde=example.PairsSerDe")
        denied(alice, "CREATE TABLE t (id INT)", saying="custom SerDe")
