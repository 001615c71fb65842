"""Constraints, skew, exports and repairs, on each database that can hold the catalog."""

import json
import shutil
from pathlib import Path

import pytest
from TCLIService import ttypes

from harness.client import SqlError, connect
from harness.paths import ROOT
from harness.servers import Hive
from harness.sqllogic import Player

SERDES = "org.apache.hadoop.hive.serde2"
# What Hive 4.1 wrote for a bucketed RCFile table with a SET SKEWED LOCATION, but for its paths.
HIVE_EXPORT = Path(__file__).with_name("hive_export.json")


def definition(session, table):
    lines = session.column(f"SHOW CREATE TABLE {table}")
    return "\n".join(line for line in lines if "Time'=" not in line and "last_modified" not in line)


def facts(session, subject):
    rows = session.execute(f"DESCRIBE FORMATTED {subject}").rows
    return {(a or b or "").strip(): ((b if a else c) or "").strip() for a, b, c in rows}


def rows_of(session, table):
    return session.execute(f"SELECT * FROM {table} ORDER BY 1").rows


@pytest.mark.parametrize("topic", ["constraint_definitions", "alter_storage"])
def test_sql_files(server, tmp_path, topic):
    with server.session() as session:
        Player(session, ROOT / "tests" / "sql" / f"{topic}.test", tmp_path).check()


@pytest.mark.parametrize(
    "clauses",
    [
        *(f"STORED AS {name}" for name in ("SEQUENCEFILE", "RCFILE", "ORC", "PARQUET", "AVRO", "JSONFILE")),
        r"COMMENT 'it\'s' ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' ESCAPED BY '\\' NULL DEFINED AS ''",
        f"ROW FORMAT SERDE '{SERDES}.OpenCSVSerde' WITH SERDEPROPERTIES ('quoteChar' = '\"')",
        "PARTITIONED BY (k DATE) CLUSTERED BY (a, `b c`) SORTED BY (a DESC) INTO 4 BUCKETS",
        r"SKEWED BY (a, `b c`) ON ((1, 'x\''), ('-2', 'ż')) STORED AS DIRECTORIES",
    ],
)
def test_show_create_table_makes_the_same_table(session, clauses):
    second = "bc" if "AVRO" in clauses else "`b c`"
    session.run(f"CREATE TABLE t (a INT COMMENT 'two\\nlines', {second} STRING) {clauses}")
    before, sql = definition(session, "t"), "\n".join(session.column("SHOW CREATE TABLE t"))
    session.run("DROP TABLE t", sql)
    assert definition(session, "t") == before


@pytest.mark.sample
def test_show_create_table_makes_the_same_constraints(session):
    session.run(
        "CREATE TABLE t (a INT PRIMARY KEY DISABLE RELY, b STRING NOT NULL, c INT DEFAULT 5, "
        "d INT REFERENCES t (a) DISABLE, UNIQUE (b, c) DISABLE, CHECK (c + d < 9))"
    )
    before, script = definition(session, "t"), "\n".join(session.column("SHOW CREATE TABLE t"))
    assert before.count("ALTER TABLE") == 6 and "CHECK (`c` + `d` < 9) ENABLE NOVALIDATE RELY" in before
    session.run("DROP TABLE t", *script.split(";\n"))
    assert definition(session, "t") == before


@pytest.mark.sample
def test_constraints_follow_their_columns(session, database):
    session.run(
        "CREATE TABLE parent (z INT, a INT CONSTRAINT pk PRIMARY KEY DISABLE)",
        "CREATE TABLE child (x INT CONSTRAINT fk REFERENCES parent (a) DISABLE, n INT CHECK (n > x))",
        "ALTER TABLE parent CHANGE a id INT FIRST",
        "ALTER TABLE parent RENAME TO older",
    )
    assert f"FOREIGN KEY (`x`) REFERENCES `{database}`.`older`(`id`)" in definition(session, "child")
    with pytest.raises(SqlError, match="First DROP CONSTRAINT"):
        session.run("ALTER TABLE child CHANGE x y INT")
    session.run("ALTER TABLE child DROP COLUMN n", "ALTER TABLE older DROP COLUMN id")
    assert "CONSTRAINT" not in definition(session, "child") + definition(session, "older")


def test_bucket_columns_follow_a_rename(session):
    session.run(
        "CREATE TABLE t (a INT, b INT) PARTITIONED BY (k INT) CLUSTERED BY (a) SORTED BY (a) INTO 2 BUCKETS",
        "ALTER TABLE t ADD PARTITION (k = 1)",
        "ALTER TABLE t CHANGE a z INT CASCADE",
        "ALTER TABLE t INTO 8 BUCKETS",
    )
    for subject, n_buckets in (("t", "8"), ("t PARTITION (k = 1)", "2")):
        found = facts(session, subject)
        assert (found["Num Buckets:"], found["Bucket Columns:"]) == (n_buckets, "[z]")
        assert found["Sort Columns:"] == "[Order(col:z, order:1)]"
    with pytest.raises(SqlError, match="must stay"):
        session.run("ALTER TABLE t DROP COLUMN z")


def test_jdbc_lists_keys(server, session, database):
    session.run(
        "CREATE TABLE p (a INT, b INT, CONSTRAINT pk PRIMARY KEY (b, a) DISABLE)",
        "CREATE TABLE c (x INT, y INT, CONSTRAINT fk FOREIGN KEY (x, y) REFERENCES p (b, a) DISABLE)",
    )
    with connect(server.port) as connection:

        def fetch(reply):
            cursor = connection.cursor()
            cursor._operationHandle, cursor._state = reply.operationHandle, cursor._STATE_RUNNING
            return cursor.fetchall()

        client, handle = connection.client, connection.sessionHandle
        keys = fetch(client.GetPrimaryKeys(ttypes.TGetPrimaryKeysReq(handle, None, database, "P")))
        assert [key[2:] for key in keys] == [("p", "b", 1, "pk"), ("p", "a", 2, "pk")]
        for side, table, n_rows in (("parent", "p", 2), ("foreign", "c", 2), ("parent", "c", 0)):
            names = {f"{side}SchemaName": database, f"{side}TableName": table}
            found = fetch(client.GetCrossReference(ttypes.TGetCrossReferenceReq(handle, **names)))
            expected = [("p", "b", "c", "x", 1, "fk", "pk"), ("p", "a", "c", "y", 2, "fk", "pk")]
            assert [(*row[2:4], *row[6:9], *row[11:13]) for row in found] == expected[:n_rows]


@pytest.mark.sample
def test_a_partition_keeps_its_skew(session, metastore):
    session.run(
        "CREATE TABLE t (a INT, b STRING) PARTITIONED BY (k INT) "
        "SKEWED BY (a, b) ON ((1, 'x'), (2, 'y')) STORED AS DIRECTORIES",
        "ALTER TABLE t ADD PARTITION (k = 1)",
        "ALTER TABLE t PARTITION (k = 1) SET SKEWED LOCATION ((2, 'y') = 'file:/elsewhere/two')",
        "ALTER TABLE t NOT SKEWED",
    )
    found = facts(session, "t PARTITION (k = 1)")
    assert (found["Stored As SubDirectories:"], found["Skewed Values:"]) == ("Yes", "[[1, x], [2, y]]")
    assert found["Skewed Value to Path:"] == "{[2, y]=file:/elsewhere/two}"
    assert "Skewed Values:" not in facts(session, "t")
    session.run("DROP TABLE t")
    assert not metastore or metastore.sql("SELECT count(*) FROM SKEWED_STRING_LIST") == [["0"]]


def test_the_settings_choose_the_format(session):
    session.run(
        "SET hive.default.fileformat=parquet",
        "SET hive.default.fileformat.managed=rcfile",
        f"SET hive.default.rcfile.serde={SERDES}.columnar.ColumnarSerDe",
        f"SET hive.default.serde={SERDES}.JsonSerDe",
        "CREATE TABLE plain (a INT)",
        "CREATE EXTERNAL TABLE outside (a INT)",
        "CREATE TABLE lines (a INT) STORED AS TEXTFILE",
    )
    serdes = [facts(session, name)["SerDe Library:"].split(".")[-1] for name in ("plain", "outside", "lines")]
    assert serdes == ["ColumnarSerDe", "ParquetHiveSerDe", "JsonSerDe"]


def test_a_repair_of_some_partitions(session, tmp_path):
    for n in (1, 9, 10):
        (tmp_path / f"n={n}").mkdir()
    session.run(
        f"CREATE EXTERNAL TABLE t (a INT) PARTITIONED BY (n INT) LOCATION '{tmp_path}'",
        "MSCK REPAIR TABLE t ADD PARTITIONS (n > 2)",
    )
    assert session.column("SHOW PARTITIONS t") == ["n=10", "n=9"]
    for n in (9, 10):
        (tmp_path / f"n={n}").rmdir()
    session.run("MSCK REPAIR TABLE t SYNC PARTITIONS (n < 10)")
    assert session.column("SHOW PARTITIONS t") == ["n=1", "n=10"]
    assert facts(session, "t")["numPartitions"] == "2"


def test_partitions_are_chosen_with_like(session, tmp_path):
    for value in ("a", "ab", "Ab", "abc", "ba", "x%2A", "x_", "xy", "xé"):
        (tmp_path / f"d={value}").mkdir()
    session.run(f"CREATE EXTERNAL TABLE t (a INT) PARTITIONED BY (d STRING) LOCATION '{tmp_path}'")
    for statement, left in [
        ("MSCK REPAIR TABLE t ADD PARTITIONS (d LIKE 'b.*')", ""),
        ("MSCK REPAIR TABLE t ADD PARTITIONS (d LIKE 'a_')", "ab"),
        ("MSCK REPAIR TABLE t ADD PARTITIONS (d LIKE 'a%')", "a ab abc"),
        ("MSCK REPAIR TABLE t ADD PARTITIONS (d LIKE 'x_')", "a ab abc x%2A x_ xy xé"),
        ("ALTER TABLE t DROP PARTITION (d LIKE 'a%')", "x%2A x_ xy xé"),
        ("ALTER TABLE t DROP PARTITION (d LIKE 'x*')", "x_ xy xé"),
        (r"ALTER TABLE t DROP PARTITION (d LIKE 'x\\_')", "xy xé"),
    ]:
        session.run(statement)
        assert session.column("SHOW PARTITIONS t") == [f"d={value}" for value in left.split()], statement


def test_imported_partitions_keep_their_own_format_and_columns(session, tmp_path):
    session.run(
        "CREATE TABLE t (a INT, b STRING) PARTITIONED BY (d INT)"
        " ROW FORMAT DELIMITED FIELDS TERMINATED BY ','",
        "INSERT INTO t PARTITION (d = 1) VALUES (1, 'x')",
        "ALTER TABLE t SET FILEFORMAT ORC",
        "ALTER TABLE t CHANGE a a BIGINT",
        "INSERT INTO t PARTITION (d = 2) VALUES (2, 'y')",
        f"EXPORT TABLE t TO '{tmp_path}'",
        f"IMPORT TABLE copied FROM '{tmp_path}'",
        f"IMPORT EXTERNAL TABLE in_place FROM '{tmp_path}'",
        f"IMPORT TABLE added PARTITION (d = 2) FROM '{tmp_path}'",
        f"IMPORT TABLE added PARTITION (d = 1) FROM '{tmp_path}'",
        f"IMPORT EXTERNAL TABLE attached PARTITION (d = 2) FROM '{tmp_path}'",
        f"IMPORT EXTERNAL TABLE attached PARTITION (d = 1) FROM '{tmp_path}'",
    )
    for table in ("copied", "in_place", "added", "attached"):
        assert rows_of(session, table) == [("1", "x", "1"), ("2", "y", "2")]
        old, new = (facts(session, f"{table} PARTITION (d = {d})") for d in (1, 2))
        assert old["InputFormat:"].endswith(".TextInputFormat")
        assert new["InputFormat:"].endswith(".OrcInputFormat")


def test_an_imported_partition_cannot_name_its_own_schema_file(session, tmp_path):
    session.run(
        "CREATE TABLE t (a INT) PARTITIONED BY (d INT)",
        "INSERT INTO t PARTITION (d = 1) VALUES (1)",
        f"ALTER TABLE t PARTITION (d = 1) SET SERDEPROPERTIES ('avro.schema.url' = '{tmp_path}/schema')",
        "ALTER TABLE t SET FILEFORMAT ORC",
        f"EXPORT TABLE t TO '{tmp_path}'",
    )
    with pytest.raises(SqlError, match="its own avro.schema.url"):
        session.run(f"IMPORT TABLE copy FROM '{tmp_path}'")


def make_exportable(session):
    session.run(
        "CREATE TABLE t (n INT COMMENT 'a \"żółw\"', s STRING) PARTITIONED BY (k STRING) "
        "CLUSTERED BY (n) INTO 2 BUCKETS ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t'",
        "INSERT INTO t PARTITION (k) VALUES (1, 'x', 'a/b'), (2, 'y', 'a/b'), (3, NULL, NULL)",
        "ALTER TABLE t ADD PARTITION (k = 'empty')",
    )


@pytest.mark.sample
def test_an_export_imports_whole_or_by_partition(session, tmp_path):
    make_exportable(session)
    session.run(f"EXPORT TABLE t TO '{tmp_path}'", f"IMPORT TABLE whole FROM '{tmp_path}'")
    assert rows_of(session, "whole") == rows_of(session, "t")
    assert session.column("SHOW PARTITIONS whole") == session.column("SHOW PARTITIONS t")
    assert definition(session, "whole").replace("whole", "t") == definition(session, "t")

    session.run(f"IMPORT TABLE part PARTITION (k = 'a/b') FROM '{tmp_path}'")
    with pytest.raises(SqlError, match="Partition already exists"):
        session.run(f"IMPORT TABLE part FROM '{tmp_path}'")
    assert session.column("SHOW PARTITIONS part") == ["k=a%2Fb"]
    with pytest.raises(SqlError, match="not an empty directory"):
        session.run(f"EXPORT TABLE t TO '{tmp_path}'")

    session.run(f"IMPORT EXTERNAL TABLE in_place FROM '{tmp_path}'")
    assert rows_of(session, "in_place") == rows_of(session, "t")
    session.run("DROP TABLE in_place")
    assert list((tmp_path / "k=a%2Fb").iterdir())


def test_an_import_keeps_the_folders_of_skewed_values(session, tmp_path):
    session.run(
        "CREATE TABLE t SKEWED BY (a) ON (1) STORED AS DIRECTORIES AS SELECT explode(array(1, 2)) AS a",
        f"EXPORT TABLE t TO '{tmp_path}'",
        f"IMPORT TABLE copy FROM '{tmp_path}'",
    )
    assert facts(session, "copy")["Skewed Value to Path:"].endswith("/copy/a=1}")
    assert [session.column(f"SELECT a FROM copy WHERE a = {a}") for a in (1, 2)] == [["1"], ["2"]]


def test_a_query_fills_a_table_whose_serde_decides_the_types(session, tmp_path):
    csv, query = f"ROW FORMAT SERDE '{SERDES}.OpenCSVSerde'", "SELECT 1Y AS a, DATE '2020-01-02' AS b"
    session.run(
        f"CREATE TABLE csv {csv} AS {query}",
        f"CREATE TABLE avro STORED AS AVRO AS {query}",
        f"INSERT OVERWRITE DIRECTORY '{tmp_path}' {csv} {query}",
    )
    assert rows_of(session, "csv") == rows_of(session, "avro") == [("1", "2020-01-02")]
    assert (tmp_path / "000000_0").read_text() == '"1","2020-01-02"\n'
    schema = json.dumps({"type": "record", "name": "r", "fields": [{"name": "a", "type": "int"}]})
    with pytest.raises(SqlError, match="column"):
        session.run(
            f"CREATE TABLE bad STORED AS AVRO TBLPROPERTIES ('avro.schema.literal' = '{schema}') AS {query}"
        )


def test_an_import_replaces_nothing(session, tmp_path):
    session.run(
        "CREATE TABLE t AS SELECT 1 AS n",
        f"EXPORT TABLE t TO '{tmp_path}'",
        "CREATE TABLE wider (n BIGINT)",
        "CREATE TABLE commas (n INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','",
    )
    for table, fault in (("t", "contains data files"), ("wider", "Column Schema"), ("commas", "Serde")):
        with pytest.raises(SqlError, match=fault):
            session.run(f"IMPORT TABLE {table} FROM '{tmp_path}'")
    shutil.rmtree(tmp_path / "data")
    with pytest.raises(SqlError, match="incomplete"):
        session.run(f"IMPORT TABLE other FROM '{tmp_path}'")
    assert session.column("SHOW TABLES") == ["commas", "t", "wider"]
    assert rows_of(session, "t") == [("1",)]


@pytest.mark.sample
def test_hives_metadata_is_read_and_a_damaged_one_is_named(session, tmp_path):
    (tmp_path / "data").mkdir()
    table = json.loads(HIVE_EXPORT.read_text())["table"]
    damaged = [table[:n] for n in range(0, len(table), 97)] + ["[" * 100_000, table.replace('"int"', '"in"')]
    for text in damaged:
        (tmp_path / "_metadata").write_text(json.dumps({"table": text}))
        with pytest.raises(SqlError, match="_metadata"):
            session.run(f"IMPORT FROM '{tmp_path}'")
    shutil.copy(HIVE_EXPORT, tmp_path / "_metadata")
    session.run(f"IMPORT FROM '{tmp_path}'")
    found = facts(session, "sk")
    assert (found["Bucket Columns:"], found["Sort Columns:"]) == ("[a, c]", "[Order(col:b, order:0)]")
    assert found["Skewed Values:"] == "[[1, x], [2, y]]" and "Skewed Value to Path:" not in found


@pytest.mark.full
def test_hive_and_skep_import_each_others_exports(own_server, tmp_path):
    with Hive(tmp_path / "hive") as hive, hive.session() as theirs, own_server.session() as ours:
        make_exportable(ours)
        ours.run(f"EXPORT TABLE t TO '{tmp_path}/there'")
        theirs.run(f"IMPORT FROM '{tmp_path}/there'", f"EXPORT TABLE t TO '{tmp_path}/back'")
        ours.run(f"IMPORT TABLE back FROM '{tmp_path}/back'")
        assert rows_of(theirs, "t") == rows_of(ours, "t") == rows_of(ours, "back")


def test_a_csv_table_keeps_its_declared_types(session):
    session.run(
        f"CREATE TABLE t (n INT) ROW FORMAT SERDE '{SERDES}.OpenCSVSerde'",
        "ALTER TABLE t ADD COLUMNS (d DATE)",
    )
    assert [row[:2] for row in session.execute("DESCRIBE t").rows] == [("n", "int"), ("d", "date")]
    assert list(session.execute("SELECT * FROM t").types) == ["string", "string"]
    session.run(f"ALTER TABLE t SET SERDE '{SERDES}.lazy.LazySimpleSerDe'")
    assert list(session.execute("SELECT * FROM t").types) == ["int", "date"]


def test_stated_column_statistics(session):
    session.run(
        "CREATE TABLE t (n INT)",
        "ALTER TABLE t UPDATE STATISTICS FOR COLUMN n "
        "SET ('numDVs' = '5', 'lowValue' = '7', 'highValue' = '90')",
    )
    found = dict(session.execute("DESCRIBE FORMATTED t n").rows)
    assert (found["distinct_count"], found["min"], found["max"]) == ("5", "7", "90")


def test_owners_and_managed_locations(session, database):
    session.run(
        "CREATE TABLE t (n INT)",
        "ALTER TABLE t SET OWNER ROLE readers",
        f"ALTER DATABASE {database} SET MANAGEDLOCATION '/managed'",
    )
    found = facts(session, "t")
    assert (found["OwnerType:"], found["Owner:"]) == ("ROLE", "readers") and "last_modified_time" in found
    assert session.execute(f"DESCRIBE DATABASE {database}").rows[0][3] == "file:/managed"
