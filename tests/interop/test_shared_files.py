"""Each engine reads the files that the other wrote, in tables that either made."""

import pytest

pytestmark = pytest.mark.full

# Each column's type, and two values for it. A third row is all NULL.
COLUMNS = {
    "flag": ("BOOLEAN", "true", "false"),
    "tiny": ("TINYINT", "-128", "127"),
    "small": ("SMALLINT", "-32768", "32767"),
    "medium": ("INT", "-2147483648", "2147483647"),
    "large": ("BIGINT", "-9223372036854775807", "9223372036854775807"),
    "single": ("FLOAT", "1.5", "-3.25e10"),
    "real_": ("DOUBLE", "0.1", "-1e300"),
    "money": ("DECIMAL(9,2)", "-1234567.89", "0.10"),
    "wide": ("DECIMAL(38,10)", "'1234567890123456789012345678.0123456789'", "-1"),
    "text": ("STRING", "'żółw 🐢, \"quoted\"'", "''"),
    "padded": ("CHAR(5)", "'ab'", "'abcde'"),
    "bounded": ("VARCHAR(5)", "'a b '", "'żółwi'"),
    "bytes": ("BINARY", "'abc'", "unhex('C5BC7F')"),
    "day_": ("DATE", "'2024-02-29'", "'1500-01-02'"),
    "moment": ("TIMESTAMP", "'2024-02-29 23:59:58.123456789'", "'1899-12-31 01:02:03.5'"),
    "list": ("ARRAY<INT>", "array(1, NULL, 3)", "array(7)"),
    "dictionary": ("MAP<STRING,DOUBLE>", "map('a', 1.5D, 'b', NULL)", "map('', 0D)"),
    "record": (
        "STRUCT<a:INT,b:ARRAY<STRING>>",
        "named_struct('a', 1, 'b', array('x', 'y'))",
        "named_struct('a', CAST(NULL AS INT), 'b', array('z'))",
    ),
    "choice": ("UNIONTYPE<INT,STRING>", "create_union(tag, 1, 'a')", "create_union(tag + 1, 1, 'a')"),
}
NESTED = {"list", "dictionary", "record", "choice"}
SERDE = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2."
# How each is declared, and the columns that Hive cannot keep in it.
FORMATS = {
    "text": ("STORED AS TEXTFILE", set()),
    "csv": (f"{SERDE}OpenCSVSerde'", set(COLUMNS) - {"text"}),
    "json": ("STORED AS JSONFILE", {"choice"}),
    "sequence": ("STORED AS SEQUENCEFILE", set()),
    "rcfile-text": (f"{SERDE}columnar.ColumnarSerDe' STORED AS RCFILE", set()),
    "rcfile-binary": ("STORED AS RCFILE", set()),
    "avro": ("STORED AS AVRO", {"choice"}),
    "orc": ("STORED AS ORC", set()),
    "parquet": ("STORED AS PARQUET", {"choice"}),
}


@pytest.fixture(scope="module")
def source(engines):
    def row(index):
        values = (
            column[index] if name in NESTED else f"CAST({column[index]} AS {column[0]})"
            for name, column in COLUMNS.items()
        )
        return f"INSERT INTO source SELECT {index}, {', '.join(values)} FROM tags"

    columns = ", ".join(f"{name} {column[0]}" for name, column in COLUMNS.items())
    with engines[0].session(["CREATE TABLE tags AS SELECT 0 AS tag"]) as session:
        session.run(
            f"CREATE TABLE source (id INT, {columns})", row(1), row(2), "INSERT INTO source (id) VALUES (3)"
        )
        yield "default.source"
        session.run("DROP TABLE source", "DROP TABLE tags")


@pytest.mark.parametrize(("storage", "left_out"), FORMATS.values(), ids=FORMATS)
def test_every_type_in_every_format(skep, hive, source, storage, left_out):
    """Hive's reading of its own rows in its own table is the truth for the seven other pairings."""
    names = [name for name in COLUMNS if name not in left_out]
    columns = ", ".join(f"{name} {COLUMNS[name][0]}" for name in names)
    sessions = {"hive": hive, "skep": skep}
    for maker, session in sessions.items():
        session.run(f"CREATE TABLE by_{maker} (writer STRING, {columns}) PARTITIONED BY (p INT) {storage}")
    for writer, session in sessions.items():
        inserts = (
            f"INSERT INTO by_{maker} PARTITION (p = 1) SELECT '{writer}', {', '.join(names)}"
            for maker in sessions
        )
        session.run(f"FROM {source} {' '.join(inserts)}")

    def read(reader, maker):
        result = sessions[reader].execute(f"SELECT * FROM by_{maker}")
        rows = sorted(result.rows, key=repr)
        return result.types, {writer: [row[1:] for row in rows if row[0] == writer] for writer in sessions}

    types, truth = read("hive", "hive")
    assert len(truth["hive"]) == 3
    for reader in sessions:
        for maker in sessions:
            assert read(reader, maker) == (types, dict.fromkeys(sessions, truth["hive"])), (reader, maker)


def test_awkward_partition_values(first, second, agreed):
    values = ["a/b=c", "100% żółw", "x:y#z?", "Upper", "upper", "a b", "{[^]}"]
    rows = ", ".join(f"(1, '{value}', '2024-01-0{i + 1}', {i - 1})" for i, value in enumerate(values))
    first.run("CREATE TABLE t (n INT) PARTITIONED BY (s STRING, d DATE, i INT)")
    for session in (first, second):
        session.run(f"INSERT INTO t VALUES {rows}, (1, NULL, NULL, NULL)")
    assert len(agreed("SHOW PARTITIONS t")) == len(values) + 1
    assert len(agreed("SELECT * FROM t")) == 2 * (len(values) + 1)
    for condition in [*(f"s = '{value}'" for value in values), "d = '2024-01-02'", "i = -1", "i IS NULL"]:
        assert len(agreed(f"SELECT * FROM t WHERE {condition}")) == 2


NUMBERS = "SELECT pos AS n, concat('key', pos) AS s FROM (SELECT posexplode(split(space(59), ' '))) numbers"


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("column", "constant"), [("n", "17"), ("s", "'key17'")])
def test_buckets(skep, hive, agreed, version, column, constant):
    """Hive picks files by name to sample, prune and join, so it misses a row that is in a wrong one."""
    for maker, session in {"hive": hive, "skep": skep}.items():
        session.run(
            f"CREATE TABLE by_{maker} (n INT, s STRING) CLUSTERED BY ({column}) SORTED BY ({column}) "
            f"INTO 4 BUCKETS TBLPROPERTIES ('bucketing_version' = '{version}')",
            f"INSERT INTO by_{maker} {NUMBERS}",
        )
    hive.run("SET hive.tez.bucket.pruning=true")
    for bucket in (1, 4):
        sample = f"TABLESAMPLE (BUCKET {bucket} OUT OF 4 ON {column})"
        assert agreed(f"SELECT * FROM by_skep {sample}") == agreed(f"SELECT * FROM by_hive {sample}") != []
    join = f"SELECT count(*) FROM by_skep a JOIN by_hive b ON a.{column} = b.{column}"
    assert agreed(join) == [("60",)]

    hive.run(f"INSERT INTO by_skep {NUMBERS}")
    skep.run(f"INSERT INTO by_hive {NUMBERS}")
    for table in ("by_skep", "by_hive"):
        assert agreed(f"SELECT count(*) FROM {table} WHERE {column} = {constant}") == [("2",)]
    assert agreed(join) == [("240",)]


def test_skewed_values_in_folders(first, second, agreed):
    first.run(
        "CREATE TABLE t (n INT, s STRING) PARTITIONED BY (p INT) "
        "SKEWED BY (s) ON ('key1', 'key2') STORED AS DIRECTORIES",
        f"INSERT OVERWRITE TABLE t PARTITION (p = 1) {NUMBERS}",
    )
    second.run(f"INSERT OVERWRITE TABLE t PARTITION (p = 2) {NUMBERS}")
    for session in (first, second):
        session.run("SET hive.optimize.listbucketing=true")
    assert agreed("SELECT count(*), sum(n) FROM t") == [("120", "3540")]
    assert agreed("SELECT sum(n), count(*) FROM t WHERE s = 'key2'") == [("4", "2")]
    assert agreed("SELECT sum(n), count(*) FROM t WHERE s = 'key9'") == [("18", "2")]
    second.run("DROP TABLE t")
    assert agreed("SHOW TABLES") == []


def test_export_and_import(first, second, agreed, tmp_path):
    first.run(
        "CREATE TABLE t (n INT COMMENT 'note') PARTITIONED BY (p STRING) STORED AS PARQUET",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b/c')",
        f"EXPORT TABLE t TO '{tmp_path}/export'",
    )
    second.run(f"IMPORT TABLE copy FROM '{tmp_path}/export'")
    assert agreed("SELECT * FROM copy") == [("1", "a"), ("2", "b/c")]
