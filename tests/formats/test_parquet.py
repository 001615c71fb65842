"""Parquet through the server, against pyarrow and DuckDB as writers and as readers."""

import datetime
import decimal
import json
import random
import re
import struct
from collections import Counter

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.client import SqlError
from harness.paths import SHARED

EPOCH = datetime.datetime(1970, 1, 1)
N_ROWS = 10_000


def random_decimal(rng, precision, scale):
    return decimal.Decimal(
        f"{rng.randrange(1 - 10**precision, 10**precision) // 10 ** rng.randrange(precision)}e-{scale}"
    )


# A name, Arrow's type, and a maker of values.
COLUMNS = [
    ("flag", pa.bool_(), lambda rng: rng.random() < 0.5),
    ("tiny", pa.int8(), lambda rng: rng.randrange(-128, 128)),
    ("small", pa.int16(), lambda rng: rng.randrange(300)),
    ("whole", pa.int32(), lambda rng: rng.randrange(-(2**31), 2**31)),
    ("id", pa.int64(), lambda rng: rng.randrange(2_000_000)),
    ("big", pa.int64(), lambda rng: rng.randrange(-(2**63), 2**63)),
    ("single", pa.float32(), lambda rng: rng.randrange(-1000, 1000) / 8),
    ("real_", pa.float64(), lambda rng: rng.uniform(-1e9, 1e9)),
    ("price", pa.decimal128(7, 2), lambda rng: random_decimal(rng, 6, 2)),
    ("total", pa.decimal128(18, 4), lambda rng: random_decimal(rng, 17, 4)),
    ("huge", pa.decimal128(38, 10), lambda rng: random_decimal(rng, 37, 10)),
    ("tag", pa.string(), lambda rng: rng.choice(["", "née", "a string that is not inline"])),
    ("note", pa.string(), lambda rng: "prefix " * rng.randrange(4) + str(rng.random())),
    ("blob", pa.binary(), lambda rng: rng.randbytes(rng.randrange(20))),
    ("day_", pa.date32(), lambda rng: EPOCH.date() + datetime.timedelta(rng.randrange(-80_000, 80_000))),
    (
        "moment",
        pa.timestamp("us"),
        lambda rng: EPOCH + datetime.timedelta(microseconds=rng.randrange(-(2**52), 2**52)),
    ),
]


@pytest.fixture(scope="module")
def table():
    """Each column has a stretch with no NULLs, one with some, and one of nothing else."""
    rng = random.Random(1)
    shares = [0, 0.3, 1, 0, 0]
    columns = {"n": pa.array(range(N_ROWS), pa.int32())}
    for name, kind, make in COLUMNS:
        values = [
            None if rng.random() < shares[row * len(shares) // N_ROWS] else make(rng) for row in range(N_ROWS)
        ]
        columns[name] = pa.array(values, kind)
    return pa.table(columns)


def hive_type(kind):
    """None for a type that has no counterpart."""
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_timestamp(kind):
        return "timestamp"
    if pa.types.is_fixed_size_binary(kind):
        return "binary"
    names = {"bool": "boolean", "int8": "tinyint", "int16": "smallint", "int32": "int", "int64": "bigint",
             "uint8": "smallint", "uint16": "int", "uint32": "bigint",
             "uint64": "decimal(20,0)", "date32[day]": "date"}  # fmt: skip
    return names.get(str(kind), str(kind) if str(kind) in ("float", "double", "string", "binary") else None)


def declare(schema):
    return ", ".join(f"`{field.name}` {hive_type(field.type)}" for field in schema)


def attach(session, folder, columns, clauses=""):
    session.run(
        "DROP TABLE IF EXISTS t",
        f"CREATE EXTERNAL TABLE t ({columns}) STORED AS PARQUET LOCATION '{folder}' {clauses}",
    )


def written_files(folder):
    return [str(path) for path in folder.iterdir() if path.name[0] not in "._"]


def as_single(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def parse(text, kind):
    """The server's rendering of a value as pyarrow's Python value, with NaN as its name."""
    parsers = {
        "boolean": "true".__eq__,
        "float": lambda text: as_single(float(text)),
        "double": float,
        "string": str,
        "binary": bytes.fromhex,
        "date": datetime.date.fromisoformat,
        "timestamp": datetime.datetime.fromisoformat,
    }
    return None if text is None else comparable(parsers.get(hive_type(kind), decimal.Decimal)(text))


def comparable(value):
    return "NaN" if value != value else value


def assert_rows(session, sql, expected):
    rows = session.execute(sql).rows
    assert len(rows) == expected.num_rows
    for index, field in enumerate(expected.schema):
        actual = [parse(row[index], field.type) for row in rows]
        assert actual == list(map(comparable, expected[index].to_pylist())), field.name


def assert_reads(session, folder, table):
    attach(session, folder, declare(table.schema))
    assert_rows(session, "SELECT * FROM t ORDER BY n", table)
    for step in (2, 97):
        assert_rows(session, f"SELECT * FROM t WHERE n % {step} = 0 ORDER BY n", table[::step])


INTEGERS = ["n", "tiny", "small", "whole", "id", "big", "day_", "moment"]
WRITER_OPTIONS = {
    "default": {"data_page_version": "1.0"},
    "plain": {"use_dictionary": False, "compression": "none", "store_decimal_as_integer": True},
    "fallback": {
        "dictionary_pagesize_limit": 2000,
        "data_page_size": 3000,
        "write_batch_size": 100,
        "compression": "zstd",
    },
    "version_2": {
        "data_page_version": "2.0",
        "data_page_size": 5000,
        "compression": "gzip",
        "write_page_checksum": True,
    },
    "small_groups": {"row_group_size": 700, "compression": "lz4", "use_deprecated_int96_timestamps": True},
    "delta": {
        "use_dictionary": False,
        "data_page_size": 9000,
        "column_encoding": dict.fromkeys(INTEGERS, "DELTA_BINARY_PACKED")
        | dict.fromkeys(["note", "huge"], "DELTA_BYTE_ARRAY")
        | {"blob": "DELTA_LENGTH_BYTE_ARRAY", "flag": "RLE"},
    },
    "split": {
        "compression": "brotli",
        "use_dictionary": False,
        "column_encoding": dict.fromkeys([*INTEGERS, "single", "real_", "price"], "BYTE_STREAM_SPLIT"),
    },
}


@pytest.mark.sample
@pytest.mark.parametrize("options", WRITER_OPTIONS)
def test_reads_what_pyarrow_writes(session, tmp_path, table, options):
    pq.write_table(table, tmp_path / "data", **WRITER_OPTIONS[options])
    assert_reads(session, tmp_path, table)


@pytest.mark.parametrize("version", ["V1", "V2"])
def test_reads_what_duckdb_writes(session, tmp_path, table, version):
    connection = duckdb.connect()
    connection.register("source", table)
    connection.execute(f"COPY source TO '{tmp_path}/data' (FORMAT parquet, PARQUET_VERSION {version})")
    assert_reads(session, tmp_path, table)


@pytest.mark.parametrize("codec", ["SNAPPY", "UNCOMPRESSED", "GZIP", "ZSTD", "LZ4", "LZ4_RAW"])
def test_others_read_what_it_writes(session, tmp_path, table, codec):
    source, copy = tmp_path / "source", tmp_path / "copy"
    source.mkdir()
    pq.write_table(table, source / "data")
    attach(session, source, declare(table.schema))
    session.run(
        f"CREATE EXTERNAL TABLE copied ({declare(table.schema)}) STORED AS PARQUET LOCATION '{copy}'"
        f" TBLPROPERTIES ('parquet.compression'='{codec}')",
        "INSERT INTO copied SELECT * FROM t",
    )
    files = written_files(copy)
    by_pyarrow = pq.read_table(files, coerce_int96_timestamp_unit="us", page_checksum_verification=True)
    assert by_pyarrow.sort_by("n") == table
    if codec != "LZ4":  # DuckDB lacks Hadoop's framing.
        by_duckdb = duckdb.connect().execute("FROM read_parquet(?) ORDER BY n", [files])
        assert by_duckdb.fetchall() == [tuple(row.values()) for row in table.to_pylist()]
    chunks = duckdb.connect().execute("SELECT DISTINCT compression FROM parquet_metadata(?)", [files])
    assert chunks.fetchall() == [(codec,)]


def test_columns_match_by_name_in_any_case_or_by_position(session, tmp_path):
    pq.write_table(pa.table({"First": [1], "nested": [[1, 2]], "SECOND": ["x"]}), tmp_path / "data")
    attach(session, tmp_path, "second string, absent date, first bigint")
    assert session.execute("SELECT * FROM t").rows == [("x", None, "1")]
    attach(
        session,
        tmp_path,
        "a bigint, b array<bigint>, c string",
        "TBLPROPERTIES ('parquet.column.index.access'='true')",
    )
    assert session.execute("SELECT a, c FROM t").rows == [("1", "x")]
    assert session.value("SELECT b FROM t") == "[1,2]"


DECIMALS = pa.array(map(decimal.Decimal, ["1.55", "12345.00", "-1.99"]), pa.decimal128(9, 2))


# The expected values are Hive 4.1's.
@pytest.mark.parametrize("use_dictionary", [False, True])
@pytest.mark.parametrize(
    ("stored", "declared", "expected"),
    [
        (pa.array([1, 2**40, -5]), "int", ["1", None, "-5"]),
        (pa.array([1, 2**40, -5]), "decimal(10,2)", ["1.00", None, "-5.00"]),
        (pa.array([1, 2**40, -5]), "double", ["1.0", "1099511627776.0", "-5.0"]),
        (pa.array([1, 2**40, -5]), "string", ["1", "1099511627776", "-5"]),
        (pa.array([1, 2**32 - 1, 5], pa.uint32()), "int", ["1", None, "5"]),
        (pa.array([1.1, 2.5], pa.float32()), "double", ["1.100000023841858", "2.5"]),
        (pa.array([1.1, 2.5, 1e20], pa.float32()), "decimal(10,2)", ["1.10", "2.50", None]),
        (pa.array([2.5, 1e200]), "float", ["2.5", None]),
        (pa.array([2.5, 3.0, 1e200]), "int", [None, "3", None]),
        (DECIMALS, "decimal(4,1)", ["1.6", None, "-2.0"]),
        (DECIMALS, "decimal(4,2)", ["1.55", None, "-1.99"]),
        (DECIMALS, "string", ["1.55", "12345", "-1.99"]),
        (pa.array(["12", "ab  ", "2020-01-01"]), "char(3)", ["12 ", "ab ", "202"]),
        (pa.array([True, None]), "string", ["true", None]),
    ],
)
def test_values_convert_to_the_declared_type(session, tmp_path, stored, declared, expected, use_dictionary):
    pq.write_table(
        pa.table({"n": range(len(stored)), "x": stored}), tmp_path / "data", use_dictionary=use_dictionary
    )
    attach(session, tmp_path, f"n int, x {declared}")
    assert session.column("SELECT x FROM t ORDER BY n") == expected
    assert session.value("SELECT count(*) FROM t WHERE x IS NULL") == str(expected.count(None))


def test_levels_may_be_bit_packed(session, tmp_path):
    """No writer of today does so, so a page's levels are rewritten, most significant bit first."""
    path, values = tmp_path / "data", [1, None, 3, 4, None, None, None, 8]
    options = {"compression": "none", "use_dictionary": False, "data_page_version": "1.0"}
    pq.write_table(pa.table({"x": pa.array(values, pa.int32())}), path, write_statistics=False, **options)
    encodings, stored = b"\x15\x00\x15\x06\x15\x06", struct.pack("<4i", 1, 3, 4, 8)
    runs, sound = b"\x02\0\0\0\x03\x8d" + stored, path.read_bytes()
    assert sound.count(runs) == sound.count(encodings) == 1
    packed = sound.replace(runs, b"\xb1" + stored + bytes(5))
    path.write_bytes(packed.replace(encodings, b"\x15\x00\x15\x08\x15\x08"))
    attach(session, tmp_path, "x int")
    assert session.column("SELECT x FROM t") == [value and str(value) for value in values]


def test_a_type_that_does_not_convert_is_named(session, tmp_path):
    pq.write_table(pa.table({"x": ["12"]}), tmp_path / "data")
    attach(session, tmp_path, "x int")
    with pytest.raises(SqlError, match=r"column x .*/data.* string .* int"):
        session.run("SELECT x FROM t")


def test_bounds_do_not_hide_nan(session, tmp_path):
    pq.write_table(pa.table({"x": [1.0, float("nan")]}), tmp_path / "data")
    attach(session, tmp_path, "x double")
    assert session.value("SELECT count(*) FROM t WHERE x <> 1") == "1"


@pytest.mark.sample
@pytest.mark.parametrize("options", ["default", "plain", "delta"])
def test_damage_is_an_error_that_names_the_file(session, tmp_path, table, options):
    path, rng = tmp_path / "data", random.Random(2)
    pq.write_table(table[1900:2100], path, store_schema=False, **WRITER_OPTIONS[options])
    attach(session, tmp_path, declare(table.schema))
    counts = ", ".join(f"count(DISTINCT {name})" for name in table.column_names)
    sound, messages = path.read_bytes(), []
    for _ in range(40):
        start = rng.randrange(len(sound) - 300)
        path.write_bytes(sound[:start] + rng.randbytes(300) + sound[start + 300 :])
        try:
            session.run(f"SELECT {counts} FROM t")
        except SqlError as error:
            messages.append(str(error))
    assert messages and all(str(path) in message for message in messages), messages


def nested_type(kind):
    """Binary is declared as string, so that it is rendered as JSON."""
    if pa.types.is_map(kind):
        return f"map<{nested_type(kind.key_type)},{nested_type(kind.item_type)}>"
    if pa.types.is_list(kind):
        return f"array<{nested_type(kind.value_type)}>"
    if pa.types.is_struct(kind):
        return f"struct<{','.join(f'`{field.name}`:{nested_type(field.type)}' for field in kind)}>"
    return {"null": "int", "binary": "string"}.get(str(kind)) or hive_type(kind)


def as_json(value, kind):
    """Hive's rendering of a value made of integers, strings and booleans."""
    if value is None:
        return "null"
    if pa.types.is_map(kind):
        pairs = (f"{as_json(key, kind.key_type)}:{as_json(item, kind.item_type)}" for key, item in value)
        return "{" + ",".join(pairs) + "}"
    if pa.types.is_list(kind):
        return "[" + ",".join(as_json(item, kind.value_type) for item in value) + "]"
    if pa.types.is_struct(kind):
        return (
            "{"
            + ",".join(f'"{field.name.lower()}":{as_json(value[field.name], field.type)}' for field in kind)
            + "}"
        )
    return json.dumps(value.decode() if isinstance(value, bytes) else value, ensure_ascii=False)


def rendered(column):
    return [None if value is None else as_json(value, column.type) for value in column.to_pylist()]


def random_nested(rng, kind):
    if rng.random() < 0.15:
        return None
    if pa.types.is_map(kind):
        return [(f"key {i}", random_nested(rng, kind.item_type)) for i in range(rng.randrange(3))]
    if pa.types.is_list(kind):
        return [random_nested(rng, kind.value_type) for _ in range(rng.randrange(4))]
    if pa.types.is_struct(kind):
        return {field.name: random_nested(rng, field.type) for field in kind}
    return {"bool": rng.random() < 0.5, "string": "née " * rng.randrange(6)}.get(
        str(kind), rng.randrange(10**6)
    )


@pytest.fixture(scope="module")
def nested():
    rng = random.Random(3)
    point = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string())), ("ok", pa.bool_())])
    kinds = {
        "a": pa.list_(pa.list_(pa.int64())),
        "m": pa.map_(pa.string(), point),
        "s": point,
        "p": pa.list_(point),
    }
    columns = {
        name: pa.array([random_nested(rng, kind) for _ in range(N_ROWS)], kind)
        for name, kind in kinds.items()
    }
    return pa.table({"n": range(N_ROWS)} | columns)


def declare_nested(schema):
    return ", ".join(f"`{field.name}` {nested_type(field.type)}" for field in schema)


@pytest.mark.sample
@pytest.mark.parametrize("options", ["default", "fallback", "version_2"])
def test_reads_nested_columns(session, tmp_path, nested, options):
    pq.write_table(nested, tmp_path / "data", **WRITER_OPTIONS[options])
    attach(session, tmp_path, declare_nested(nested.schema))
    for condition, rows in [("true", nested), ("n % 97 = 0", nested[::97]), ("n + 0 >= 9000", nested[9000:])]:
        expected = list(zip(*map(rendered, rows.columns[1:]), strict=True))
        assert session.execute(f"SELECT a, m, s, p FROM t WHERE {condition} ORDER BY n").rows == expected


def test_fields_of_structs_match_by_name(session, tmp_path):
    pq.write_table(
        pa.table({"s": [{"A": 1, "b": "x"}, None], "l": [[{"c": 1}, None], []]}), tmp_path / "data"
    )
    attach(session, tmp_path, "s struct<b:string,z:int,a:double>, l array<struct<other:int>>")
    assert session.execute("SELECT * FROM t").rows == [
        ('{"b":"x","z":null,"a":1.0}', '[{"other":null},null]'),
        (None, "[]"),
    ]
    pq.write_table(pa.table({"s": [[{"k": 1, "v": 2, "w": 3}, {"k": 4}]]}), tmp_path / "data")
    attach(session, tmp_path, "s map<int,int>")
    assert session.value("SELECT s FROM t") == "{1:2,4:null}"
    pq.write_table(pa.table({"s": [{"a": 1}]}), tmp_path / "data")
    for columns in ["s int", "s array<int>", "s struct<a:array<int>>"]:
        attach(session, tmp_path, columns)
        with pytest.raises(SqlError, match="column s .* nested otherwise"):
            session.run("SELECT * FROM t")


@pytest.mark.sample
def test_others_read_the_nested_columns_that_it_writes(session, tmp_path, nested):
    source, copy = tmp_path / "source", tmp_path / "copy"
    source.mkdir()
    pq.write_table(nested, source / "data")
    attach(session, source, declare_nested(nested.schema))
    session.run(
        f"CREATE EXTERNAL TABLE copied ({declare_nested(nested.schema)}) STORED AS PARQUET LOCATION '{copy}'",
        "INSERT INTO copied SELECT * FROM t",
    )
    files = written_files(copy)
    assert pq.read_table(files).sort_by("n").to_pylist() == nested.to_pylist()
    query, connection = "FROM read_parquet(?) ORDER BY n", duckdb.connect()
    assert (
        connection.execute(query, [files]).fetchall()
        == connection.execute(query, [str(source / "data")]).fetchall()
    )


PUBLIC = SHARED / "formats" / "parquet"
# pyarrow refuses the first, and Python cannot hold the last year of the second.
UNREADABLE = {
    "incorrect_map_schema.parquet": (
        "my_map map<string,string>",
        "*",
        ['{"parent":"another","name":"report"}'],
    ),
    "int96_from_spark.parquet": (
        "a timestamp",
        "year(a)",
        ["2024", "2024", "9999", "2024", None],
    ),
}


def parse_nested(text):
    """Maps become objects, whose keys may be numbers."""
    return text and json.loads(re.sub(r"([{,])(-?\d+):", r'\1"\2":', text))


def as_parsed(value, kind):
    if value is None or not pa.types.is_nested(kind):
        return value.decode() if isinstance(value, bytes) else value
    if pa.types.is_map(kind):
        return {str(as_parsed(key, kind.key_type)): as_parsed(item, kind.item_type) for key, item in value}
    if pa.types.is_list(kind):
        return [as_parsed(item, kind.value_type) for item in value]
    return {field.name.lower(): as_parsed(value[field.name], field.type) for field in kind}


def with_raw_times(field):
    """Python cannot hold the years in some structs, so they are read as the numbers that are stored."""
    if not pa.types.is_struct(field.type):
        return field
    parts = (part.with_type(pa.int64()) if pa.types.is_timestamp(part.type) else part for part in field.type)
    return field.with_type(pa.struct(parts))


@pytest.mark.parametrize("path", sorted(PUBLIC.glob("*.parquet")), ids=lambda path: path.name)
def test_public_files(session, tmp_path, path):
    (tmp_path / "data").write_bytes(path.read_bytes())
    if path.name in UNREADABLE:
        columns, selected, values = UNREADABLE[path.name]
        attach(session, tmp_path, columns)
        assert session.column(f"SELECT {selected} FROM t")[: len(values)] == values
        return
    expected = pq.read_table(path, coerce_int96_timestamp_unit="us")
    expected = expected.cast(pa.schema(map(with_raw_times, expected.schema)))
    for field, values in zip(expected.schema, expected.columns, strict=True):
        if not (
            declared := nested_type(field.type) if pa.types.is_nested(field.type) else hive_type(field.type)
        ):
            continue
        # Hive's names cannot hold a colon.
        position = expected.column_names.index(field.name)
        columns = [*(f"before_{i} int" for i in range(position)), f"x {declared}"]
        attach(session, tmp_path, ", ".join(columns), "TBLPROPERTIES ('parquet.column.index.access'='true')")
        texts = session.column("SELECT x FROM t")
        if pa.types.is_nested(field.type):
            assert list(map(parse_nested, texts)) == [
                as_parsed(value, field.type) for value in values.to_pylist()
            ]
        else:
            actual = Counter(parse(text, field.type) for text in texts)
            assert actual == Counter(map(comparable, values.to_pylist())), field.name
