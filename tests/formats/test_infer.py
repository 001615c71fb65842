"""`skep infer`: the table that it defines must give the values that Arrow or Python's csv module wrote."""

import bz2
import csv
import datetime
import gzip
import io
import random
import subprocess
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from harness.paths import BINARY, SHARED

WRITERS = {"parquet": pyarrow.parquet.write_table, "orc": pyarrow.orc.write_table}
either_format = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


def infer(path, *options):
    return subprocess.run([BINARY, "infer", path, *options], capture_output=True, text=True, check=False)


def define(session, path, *options):
    """Makes the table `t`, and returns the notes."""
    done = infer(path, "--name", "t", *options)
    assert done.returncode == 0, done.stderr
    session.run("DROP TABLE IF EXISTS t", *done.stdout.removesuffix(";\n").split(";\n"))
    return done.stderr


def refusal(path, *options):
    done = infer(path, *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done
    return done.stderr


def columns(session):
    rows = session.execute("DESCRIBE t").rows
    return {name: kind for name, kind, _ in rows if kind and not name.startswith("#")}


def rows(session):
    return sorted(session.execute("SELECT * FROM t").rows, key=repr)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save(write, path, **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    write(pa.table(arrays), path)


# Parquet and ORC

POINT = pa.struct([("X", pa.float64()), ("tag list", pa.list_(pa.string()))])
TYPES = [
    (pa.bool_(), True, "boolean", "true"),
    (pa.int8(), -128, "tinyint", "-128"),
    (pa.int16(), -32768, "smallint", "-32768"),
    (pa.int32(), 2**31 - 1, "int", "2147483647"),
    (pa.int64(), -(2**63), "bigint", "-9223372036854775808"),
    (pa.float32(), 0.5, "float", "0.5"),
    (pa.float64(), 0.1, "double", "0.1"),
    (pa.decimal128(9, 2), Decimal("-1234567.89"), "decimal(9,2)", "-1234567.89"),
    (pa.decimal128(38, 1), Decimal("9" * 37 + ".5"), "decimal(38,1)", "9" * 37 + ".5"),
    (pa.string(), "é", "string", "é"),
    (pa.binary(), b"\xff", "binary", "ff"),
    (pa.date32(), datetime.date(2024, 2, 29), "date", "2024-02-29"),
    (
        pa.timestamp("us"),
        datetime.datetime(2024, 2, 29, 1, 2, 3, 5),
        "timestamp",
        "2024-02-29 01:02:03.000005",
    ),
    (pa.list_(pa.list_(pa.int32())), [[1], None], "array<array<int>>", "[[1],null]"),
    (pa.map_(pa.string(), pa.int64()), [("k", 1)], "map<string,bigint>", '{"k":1}'),
    (
        pa.list_(POINT),
        [{"X": 1.5, "tag list": ["a"]}],
        "array<struct<x:double,tag list:array<string>>>",
        '[{"x":1.5,"tag list":["a"]}]',
    ),
]
ONLY_PARQUET = [
    (pa.uint8(), 255, "smallint", "255"),
    (pa.uint16(), 65535, "int", "65535"),
    (pa.uint32(), 2**32 - 1, "bigint", "4294967295"),
    (pa.uint64(), 2**64 - 1, "decimal(20,0)", "18446744073709551615"),
    (pa.null(), None, "string", None),
]


@pytest.mark.sample
@either_format
def test_every_type_is_read_back(session, tmp_path, write):
    cases = TYPES + (ONLY_PARQUET if write is WRITERS["parquet"] else [])
    save(
        write, tmp_path / "data/a", **{f"c{i}": pa.array([case[1]], case[0]) for i, case in enumerate(cases)}
    )
    assert define(session, tmp_path / "data") == ""
    assert list(columns(session).values()) == [case[2] for case in cases]
    assert rows(session) == [tuple(case[3] for case in cases)]


@either_format
def test_differing_files_are_united_by_name(session, tmp_path, write):
    one, two = pa.array([Decimal("1.25")], pa.decimal128(4, 2)), pa.array([70000], pa.int32())
    save(write, tmp_path / "data/a", id=pa.array([1], pa.int16()), Pay=one, s=[{"a": 1}])
    save(write, tmp_path / "data/b", late=["x"], pay=two, ID=[2**40], s=[{"b": "y", "a": 2}])
    assert "'late' is in 1 of the 2 files" in define(session, tmp_path / "data")
    assert columns(session) == {
        "id": "bigint",
        "pay": "decimal(12,2)",
        "s": "struct<a:bigint,b:string>",
        "late": "string",
    }
    assert rows(session) == [
        ("1", "1.25", '{"a":1,"b":null}', None),
        (str(2**40), "70000.00", '{"a":2,"b":"y"}', "x"),
    ]


@either_format
def test_odd_names_and_paths_stay_text(session, tmp_path, write):
    names = ["a`b", "select", "ÉTÉ", "x'); DROP TABLE u --", "${v}", "two\nlines"]
    folder = tmp_path / "it's ${system:user.name} \\ 100%"
    save(write, folder / "a", **{name: [i] for i, name in enumerate(names)})
    session.run("SET hivevar:v=w")
    define(session, folder)
    result = session.execute("SELECT * FROM t")
    assert result.names == [f"t.{name.lower()}" for name in names]
    assert result.rows == [tuple(map(str, range(len(names))))]
    assert session.value("SELECT '${system:java.io.tmpdir}'").startswith("/")


@either_format
def test_columns_that_cannot_keep_their_names_go_by_position(session, tmp_path, write):
    save(write, tmp_path / "data/a", **{"Sepal.Length": [1], "id": [2]})
    assert "is named 'sepal_length'" in define(session, tmp_path / "data")
    assert session.value("SELECT sepal_length FROM t") == "1"
    save(write, tmp_path / "data/b", **{"id": [3], "Sepal.Length": [4]})
    assert "'sepal.length' is left out" in define(session, tmp_path / "data")
    assert rows(session) == [("2",), ("3",)]


@either_format
def test_what_no_table_can_read_is_named(session, tmp_path, write):
    save(write, tmp_path / "left/a", id=[1], odd=[{"a:b": 1}])
    assert "'odd' is left out" in define(session, tmp_path / "left")
    assert rows(session) == [("1",)]
    save(write, tmp_path / "clash/a", id=[1])
    save(write, tmp_path / "clash/b", id=[0.5])
    assert f"'id' is double in {tmp_path}/clash/b, but bigint" in refusal(tmp_path / "clash")
    save(write, tmp_path / "twins/a", id=[1], ID=[2])
    assert "two columns named 'id'" in refusal(tmp_path / "twins")
    cut = put(tmp_path / "cut/a", (tmp_path / "left/a").read_bytes()[:-5])
    assert str(cut) in refusal(tmp_path / "cut")


def test_partitions_that_duckdb_wrote(session, tmp_path):
    folder = tmp_path / "Web Logs"
    query = """SELECT i AS id, i % 2 - 1 AS shard, DATE '2024-01-30' + (i % 3)::INT AS day,
        ['a/b', 'c=d e'][i % 2 + 1] AS page, '0' || i % 2 AS month FROM range(12) t(i)"""
    options = "FORMAT parquet, PARTITION_BY (shard, day, page, month), WRITE_PARTITION_COLUMNS true"
    duckdb.sql(f"COPY ({query}) TO '{folder}' ({options})")
    for hidden in ("_SUCCESS", ".a.crc", "_temporary/0/a"):
        put(folder / hidden, "junk")
    put(folder / "empty", "")
    assert "TABLE `web_logs` (" in infer(folder).stdout
    assert "'day' is a partition key too" in define(session, folder)
    assert columns(session) == {
        "id": "bigint",
        "shard": "bigint",
        "day": "date",
        "page": "string",
        "month": "string",
    }
    assert rows(session) == sorted((tuple(map(str, row)) for row in duckdb.sql(query).fetchall()), key=repr)


def test_a_null_partition_has_no_say_in_the_type(session, tmp_path):
    put(tmp_path / "data/k=1/a.csv", "k,v\n5,6\n")
    put(tmp_path / "data/k=__HIVE_DEFAULT_PARTITION__/more/a.csv", "k,v\n7,8\n")
    define(session, tmp_path / "data")
    assert columns(session) == {"k_1": "bigint", "v": "bigint", "k": "bigint"}
    assert rows(session) == [("5", "6", "1"), ("7", "8", None)]


@pytest.mark.parametrize("name", ["one.csv", "one.parquet", "one.[cp]*{a,b}\\"])
def test_a_single_file(session, tmp_path, name):
    put(tmp_path / "data/one.csv", "n\n1\n")
    put(tmp_path / "data/one.[cp]*{a,b}\\", "n\n1\n")
    save(WRITERS["parquet"], tmp_path / "data/one.parquet", n=[1])
    define(session, tmp_path / "data" / name)
    assert rows(session) == [("1",)]
    session.run("DROP TABLE t")
    assert (tmp_path / "data" / name).is_file()


@pytest.mark.full
@pytest.mark.skipif(not (SHARED / "formats").is_dir(), reason="needs ../shared/formats")
def test_public_files_are_described_or_refused():
    files = [path for suffix in WRITERS for path in (SHARED / "formats").rglob(f"*.{suffix}")]
    outcomes = [infer(path) for path in files]
    assert all(
        done.returncode == 0 or str(path) in done.stderr for path, done in zip(files, outcomes, strict=True)
    )
    assert sum(done.returncode == 0 for done in outcomes) > 0.8 * len(files)


# Text

COLUMNS = [
    (["1", "-9223372036854775808"], "bigint", None),
    (["1", "9223372036854775808"], "decimal(38,0)", None),
    (["1", "1" * 39], "string", None),
    (["7", "007"], "string", None),
    (["+4930123", "1"], "string", None),
    (["1", " 2"], "string", None),
    (["1", "NA"], "string", None),
    (["1", "2d"], "string", None),
    (["1", "1e999"], "string", None),
    (["1", "2.5e-3"], "double", ["1.0", "0.0025"]),
    (["0.30000000000000004", "-Infinity"], "double", ["0.30000000000000004", "-inf"]),
    (["0.5", "9007199254740993"], "decimal(38,1)", ["0.5", "9007199254740993.0"]),
    (["0.12345678901234567891", "0.00000000000000000001"], "decimal(38,20)", None),
    (["TRUE", "false"], "boolean", ["true", "false"]),
    (["2024-02-29", ""], "date", ["2024-02-29", None]),
    (["2024-02-29", "2023-02-29"], "string", None),
    (["01/02/2024", "03/04/2024"], "string", None),
    (["2024-02-29", "2024-02-29 01:02:03"], "string", None),
    (
        ["2024-02-29T01:02:03", "2024-02-29 01:02:03.25"],
        "timestamp",
        ["2024-02-29 01:02:03", "2024-02-29 01:02:03.25"],
    ),
    (
        ["2024-02-29T01:02:03Z", "2024-02-29T01:02:03+01:00"],
        "timestamp with local time zone",
        ["2024-02-29 01:02:03.0 UTC", "2024-02-29 00:02:03.0 UTC"],
    ),
    (["", ""], "string", [None, None]),
]


def as_csv(records, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(records)
    return text.getvalue()


@pytest.mark.sample
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_text_gets_types_that_lose_nothing(session, tmp_path, quoting):
    records = zip(*([f"c{i}", *case[0]] for i, case in enumerate(COLUMNS)), strict=True)
    notes = define(session, put(tmp_path / "data/a.csv", as_csv(records, quoting=quoting)).parent)
    session.run("SET hive.local.time.zone=UTC")
    assert "'c3' is a STRING because of values such as '007'" in notes
    assert [kind.split("('")[0] for kind in columns(session).values()] == [case[1] for case in COLUMNS]
    assert session.execute("SELECT * FROM t").rows == list(
        zip(*(case[2] or case[0] for case in COLUMNS), strict=True)
    )


CLEAN = "id,city,day\n1,Köln,2024-01-02\n2,,2024-01-03\n"
SAVED = {
    "clean": ("a.csv", CLEAN),
    "windows": ("a.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
    "old mac": ("a.csv", CLEAN.replace("\n", "\r").rstrip()),
    "blank lines": ("a.csv", "\n" + CLEAN.replace("\n", "\n\n")),
    "title": ("a.csv", "Sales,,\n\n" + CLEAN),
    "sep line": ("a.csv", "sep=;\n" + CLEAN.replace(",", ";")),
    "spaced names": ("a.csv", CLEAN.replace("id,city", "ID, City ")),
    "tabs in utf-16": ("a.txt", CLEAN.replace(",", "\t").encode("utf-16")),
    "closing bars": ("a.tbl", CLEAN.replace(",", "|").replace("\n", "|\n")),
    "hive nulls": ("a.csv", CLEAN.replace(",,", ",\\N,")),
    "quoted hive nulls": ("a.csv", CLEAN.replace(",,", ",\\N,").replace("Köln", '"Köln"')),
    "gzip": ("a.csv.gz", gzip.compress(CLEAN.encode())),
    "quoted bzip2": ("a.csv.bz2", bz2.compress(CLEAN.replace("id", '"id"').encode())),
}


@pytest.mark.parametrize(("name", "content"), SAVED.values(), ids=SAVED)
def test_files_as_users_save_them(session, tmp_path, name, content):
    define(session, put(tmp_path / "data" / name, content).parent)
    assert columns(session) == {"id": "bigint", "city": "string", "day": "date"}
    assert rows(session) == [("1", "Köln", "2024-01-02"), ("2", None, "2024-01-03")]


@pytest.mark.sample
@pytest.mark.parametrize("seed", range(12))
def test_random_quoted_text_is_read_back(session, tmp_path, seed):
    chance = random.Random(seed)
    signs = ["a", "é", ",", ";", "\t", "|", '"', "\n", "\r\n", " ", "\\" if seed % 2 else "b"]
    records = [
        (str(i), *("x" + "".join(chance.choices(signs, k=chance.randrange(6))) for _ in range(2)))
        for i in range(40)
    ]
    escapes = {} if seed % 2 else {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}
    text = as_csv([("id", 'a "b"', "c\nd"), *records], delimiter=chance.choice(",;\t|"), **escapes)
    define(session, put(tmp_path / "data/a.csv", text).parent)
    result = session.execute("SELECT * FROM t")
    assert (result.names, result.types) == (["t.id", 't.a "b"', "t.c\nd"], ["bigint", "string", "string"])
    assert result.rows == records


def test_the_last_row_of_the_last_file_counts(session, tmp_path):
    for name in "ab":
        put(
            tmp_path / f"data/{name}.csv",
            "zip,n\n" + "12345,1\n" * 20000 + ('01234,"2.5"\n' if name == "b" else ""),
        )
    define(session, tmp_path / "data")
    assert session.execute("SELECT min(zip), sum(n), count(*) FROM t").rows == [("01234", "40002.5", "40001")]


def test_typed_csv_reads_back_what_it_writes(session, tmp_path):
    define(session, put(tmp_path / "data/a.csv", 'n,s\n1,"a,b"\n\\N,\\N\n').parent)
    session.run("INSERT INTO t VALUES (2, ''), (NULL, NULL)")
    assert rows(session) == [("1", "a,b"), ("2", ""), (None, None), (None, None)]


@pytest.mark.parametrize(
    ("content", "options", "names", "expected", "note"),
    [
        ("1,a\n2,b\n", [], ["_c0", "_c1"], [("1", "a"), ("2", "b")], "taken for a row"),
        ("a,b\nc,d\n", [], ["a", "b"], [("c", "d")], "taken for a header"),
        ("a,b\nc,d\n", ["--no-header"], ["_c0", "_c1"], [("a", "b"), ("c", "d")], ""),
        ("k,2019\na,1\n", ["--header"], ["k", "2019"], [("a", "1")], ""),
        ("1,,\n2,3,4\n", [], ["_c0", "_c1", "_c2"], [("1", None, None), ("2", "3", "4")], ""),
        ("a\x01b\nc\x01\\N\n", [], ["_c0", "_c1"], [("a", "b"), ("c", None)], ""),
        (",a.b,A:B\n1,2,3\n", [], ["_c0", "a_b", "a_b_1"], [("1", "2", "3")], "named 'a_b_1'"),
        ("a;b\n1;2,5\n3;4,5\n", [], ["a", "b"], [("1", "2,5"), ("3", "4,5")], "such as '2,5'"),
        ("a;b\n1;2.500\n", [], ["a", "b"], [("1", "2.5")], "not as marking thousands"),
        ('a\tb\n1\t"Hi" she said\n', [], ["a", "b"], [("1", '"Hi" she said')], ""),
        ("a b\n1 2\n", ["--delimiter", " "], ["a", "b"], [("1", "2")], ""),
        ("a,b\n1,é\n".encode("cp1252"), ["--encoding", "windows-1252"], ["a", "b"], [("1", "é")], ""),
        ("ORC\n1\n\n", [], ["orc"], [("1",)], ""),
    ],
)
def test_headers_and_hints(session, tmp_path, content, options, names, expected, note):
    assert note in define(session, put(tmp_path / "data/a.csv", content).parent, *options)
    assert (list(columns(session)), rows(session)) == (names, expected)


@pytest.mark.sample
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"_SUCCESS": "x"}, "holds no data"),
        ({"a": "\n\n"}, "no column"),
        ({"a": "a,b\n1,2\n3,4\n5,6,7\n"}, "record 4, which starts '5,6,7', has 3 fields"),
        ({"a": 'a,b\n1,"2\n3,4\n'}, "a quote is not closed"),
        ({"a": "a,b\n1,é\n".encode("cp1252")}, "--encoding"),
        ({"a": "a,b\n1,2\n", "b": "b,a\n1,2\n"}, "does not start with the header"),
        ({"a": "a,b\n1,2\n", "b": "\na,b\n1,2\n"}, "does not start with the header"),
        ({"a": '{"a":1,"b":2}\n'}, "JSON"),
        ({"a": b"Obj\x01\x04avro.schema"}, "not Parquet, ORC or delimited text"),
        ({"a": gzip.compress(b"a\n")}, "add .gz"),
        ({"a": "a\n", "b": b"PAR1\x15"}, "of one format"),
        ({"k=1/a": "a\n", "a": "a\n"}, "same partition keys"),
        ({"k=1/a": "a\n", "j=1/a": "a\n"}, "same partition keys"),
        ({"k=/a": "a\n"}, "no value"),
        ({"a": "a\n", "_delta_log/0.json": "{}"}, "Delta Lake"),
    ],
)
def test_refusals_name_the_cause_and_the_place(tmp_path, files, message):
    for name, content in files.items():
        put(tmp_path / name, content)
    complaint = refusal(tmp_path)
    assert message in complaint and str(tmp_path) in complaint


@pytest.mark.parametrize(
    "words", [[], ["a", "b"], [".", "--delimiter", "ab"], [".", "--header", "--no-header"]]
)
def test_misuse(words):
    assert subprocess.run([BINARY, "infer", *words], capture_output=True, check=False).returncode == 2
