"""ORC through the server, against Arrow as writer and reader and ClickHouse as reader."""

import datetime
import decimal
import json
import random
import re
import struct

import pyarrow as pa
import pytest
from pyarrow import orc

from harness.client import SqlError
from harness.paths import SHARED

EPOCH = datetime.datetime(1970, 1, 1)
N_ROWS = 10_000
UNCACHED = "SET hive.llap.io.enabled=false"


def digits(rng, precision, scale):
    number = rng.randrange(1 - 10**precision, 10**precision) // 10 ** rng.randrange(precision)
    return decimal.Decimal(f"{number}e-{scale}")


def perhaps(rng, value):
    return None if rng.random() < 0.2 else value


POINT = pa.struct([("x", pa.int32()), ("names", pa.list_(pa.string()))])

# A name, Arrow's type, and a maker of the value for a row. The integers call for each kind of run.
COLUMNS = [
    ("flag", pa.bool_(), lambda rng, row: rng.random() < 0.5),
    ("tiny", pa.int8(), lambda rng, row: rng.randrange(-128, 128) if row % 700 < 300 else 7),
    ("repeats", pa.int16(), lambda rng, row: (row // 5 * 37) % 300 - rng.randrange(20) // 19),
    ("falling", pa.int32(), lambda rng, row: 10**6 - row * 100 - rng.randrange(90)),
    ("outliers", pa.int64(), lambda rng, row: -50 + rng.randrange(2 ** (45 if row % 101 == 0 else 6))),
    ("widths", pa.int64(), lambda rng, row: rng.randrange(-(2 ** (row // 60 % 64)), 2 ** (row // 60 % 64))),
    ("single", pa.float32(), lambda rng, row: rng.randrange(-1000, 1000) / 8),
    ("real_", pa.float64(), lambda rng, row: rng.uniform(-1e9, 1e9)),
    ("price", pa.decimal128(7, 2), lambda rng, row: digits(rng, 6, 2)),
    ("total", pa.decimal128(18, 4), lambda rng, row: digits(rng, 16, 4)),
    ("huge", pa.decimal128(38, 10), lambda rng, row: digits(rng, 37, 10)),
    ("tag", pa.string(), lambda rng, row: rng.choice(["", "née", "a string that is not inline"])),
    ("note", pa.string(), lambda rng, row: ("prefix " * rng.randrange(15) + str(rng.random()))[row % 17 :]),
    ("blob", pa.binary(), lambda rng, row: rng.randbytes(rng.randrange(20))),
    ("day_", pa.date32(), lambda rng, row: EPOCH.date() + datetime.timedelta(rng.randrange(-80_000, 80_000))),
    (
        "moment",
        pa.timestamp("ns"),
        lambda rng, row: rng.randrange(-(2**62), 2**62) // 10 ** (row % 10) * 10 ** (row % 10),
    ),
    (
        "points",
        pa.list_(POINT),
        lambda rng, row: [perhaps(rng, {"x": perhaps(rng, row), "names": ["a"] * i}) for i in range(row % 4)],
    ),
    (
        "counts",
        pa.map_(pa.string(), pa.int64()),
        lambda rng, row: [(f"k{i}", perhaps(rng, row * i)) for i in range(rng.randrange(3))],
    ),
]


@pytest.fixture(scope="module")
def table():
    """Each column has stretches with no NULLs, with some, and with nothing else."""
    rng = random.Random(2)
    shares = [0, 0, 0.3, 1, 0]
    columns = {"n": pa.array(range(N_ROWS), pa.int32())}
    for name, kind, make in COLUMNS:
        is_null = (rng.random() < shares[row * len(shares) // N_ROWS] for row in range(N_ROWS))
        columns[name] = pa.array([None if null else make(rng, row) for row, null in enumerate(is_null)], kind)
    return pa.table(columns)


def type_name(kind):
    if pa.types.is_map(kind):
        return f"map<{type_name(kind.key_type)},{type_name(kind.item_type)}>"
    if pa.types.is_list(kind):
        return f"array<{type_name(kind.value_type)}>"
    if pa.types.is_struct(kind):
        return f"struct<{','.join(f'`{field.name}`:{type_name(field.type)}' for field in kind)}>"
    if pa.types.is_union(kind):
        return f"uniontype<{','.join(type_name(field.type) for field in kind)}>"
    if pa.types.is_integer(kind):
        return {8: "tinyint", 16: "smallint", 32: "int", 64: "bigint"}[kind.bit_width]
    return re.sub(r"128|32\[day]|\[n?s]", "", str(kind)).replace("bool", "boolean")


def columns_of(schema):
    return ", ".join(f"`{field.name}` {type_name(field.type)}" for field in schema)


def attach(session, folder, columns, name="t", **properties):
    listed = ", ".join(f"'orc.{key.replace('_', '.')}'='{value}'" for key, value in properties.items())
    session.run(
        f"DROP TABLE IF EXISTS {name}",
        f"CREATE EXTERNAL TABLE {name} ({columns}) STORED AS ORC LOCATION '{folder}'"
        + (f" TBLPROPERTIES ({listed})" if listed else ""),
    )


def save(session, folder, table, name="t", **options):
    folder.mkdir(exist_ok=True)
    orc.write_table(table, folder / "data", **options)
    attach(session, folder, columns_of(table.schema), name)


def as_single(number):
    return struct.unpack("f", struct.pack("f", float(number)))[0]


def from_json(value, kind):
    """A part of a nested value as Arrow's Python value."""
    if value is None:
        return None
    if pa.types.is_map(kind):
        return [(key, from_json(item, kind.item_type)) for key, item in value.items()]
    if pa.types.is_list(kind):
        return [from_json(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind):
        return {
            field.name: from_json(item, field.type) for field, item in zip(kind, value.values(), strict=True)
        }
    return value


def from_text(text, kind):
    if text is None:
        return None
    if pa.types.is_union(kind):
        return json.loads(text.split(":", 1)[1][:-1])
    if pa.types.is_nested(kind):
        return from_json(json.loads(text), kind)
    if pa.types.is_timestamp(kind):
        whole, _, fraction = text.partition(".")
        seconds = (datetime.datetime.fromisoformat(whole) - EPOCH) // datetime.timedelta(seconds=1)
        return seconds * 10**9 + int(fraction.ljust(9, "0"))
    if pa.types.is_decimal(kind):
        return decimal.Decimal(re.sub(rf"(\.\d{{{kind.scale}}})\d+", r"\1", text))
    parsers = {"boolean": "true".__eq__, "float": as_single, "double": float, "string": str,
               "binary": bytes.fromhex, "date": datetime.date.fromisoformat}  # fmt: skip
    return parsers.get(type_name(kind), int)(text)


def assert_rows(session, sql, expected):
    rows = session.execute(sql).rows
    assert len(rows) == expected.num_rows
    for index, field in enumerate(expected.schema):
        column = expected[index].cast(pa.int64()) if pa.types.is_timestamp(field.type) else expected[index]
        assert [from_text(row[index], field.type) for row in rows] == column.to_pylist(), field.name


def assert_reads(session, table):
    """All of it, and then so little that columns are sought in."""
    session.run(UNCACHED)
    assert_rows(session, "SELECT * FROM t ORDER BY n", table)
    session.run("SET skep.exec.batch.rows=100")
    assert_rows(session, "SELECT * FROM t WHERE n % 1379 = 0 ORDER BY n", table[::1379])


ARROW_OPTIONS = {
    "plain": {},
    "version_11": {"file_version": "0.11", "compression": "zlib", "dictionary_key_size_threshold": 0.5},
    "snappy": {"compression": "snappy", "compression_strategy": "compression", "row_index_stride": 1001},
    "zstd": {"compression": "zstd", "row_index_stride": 1000, "dictionary_key_size_threshold": 1},
    "lz4_stripes": {"compression": "lz4", "stripe_size": 65536, "row_index_stride": 500},
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=pytest.mark.sample) if name == "snappy" else name for name in ARROW_OPTIONS],
)
def test_reads_what_arrow_writes(session, tmp_path, table, name):
    save(session, tmp_path, table, **ARROW_OPTIONS[name])
    assert_reads(session, table)


def test_arrow_knows_no_julian_calendar(session, tmp_path):
    save(session, tmp_path, pa.table({"d": [datetime.date(12, 3, 24)]}))
    assert session.value("SELECT d FROM t WHERE d = '0012-03-24'") == "0012-03-24"


def copy_to(session, tmp_path, table, **properties):
    """Has the server write the table as `t`, and returns the file."""
    save(session, tmp_path / "source", table, "source")
    attach(session, tmp_path / "copy", columns_of(table.schema), **properties)
    session.run("INSERT INTO t SELECT * FROM source ORDER BY n LIMIT 10000000")
    (path,) = (tmp_path / "copy").glob("[!._]*")
    return path


@pytest.mark.parametrize(
    ("codec", "properties"),
    [
        ("ZLIB", {}),
        ("UNCOMPRESSED", {"compress": "NONE", "row_index_stride": 1003, "column_encoding_direct": "tag"}),
        pytest.param(
            "SNAPPY",
            {
                "compress": "snappy",
                "compress_size": 1000,
                "row_index_stride": 1001,
                "bloom_filter_columns": "*",
            },
            marks=pytest.mark.sample,
        ),
        (
            "ZSTD",
            {"compress": "ZSTD", "stripe_size": 1, "row_index_stride": 2000, "dictionary_key_threshold": 1},
        ),
        ("LZ4", {"compress": "LZ4", "create_index": "false", "stripe_row_count": 3333}),
    ],
)
def test_arrow_reads_what_is_written(session, tmp_path, table, codec, properties):
    file = orc.ORCFile(copy_to(session, tmp_path, table, **properties))
    assert file.compression == codec
    assert file.nstripes == {"ZSTD": 5, "LZ4": 4}.get(codec, 1)
    assert file.read().equals(table)
    assert_reads(session, table)


def test_the_last_second_of_1969_is_kept(session, tmp_path):
    times = ["1969-12-31 23:59:59.5", "1969-12-31 23:59:59.999999999", "1970-01-01 00:00:00.5"]
    attach(session, tmp_path, "t timestamp")
    session.run("INSERT INTO t VALUES " + ", ".join(f"('{time}')" for time in times))
    assert session.column("SELECT * FROM t ORDER BY t") == times


def test_types_that_arrow_lacks(session, tmp_path):
    attach(session, tmp_path, "c char(4), v varchar(3), u uniontype<int,string>, d date, t timestamp")
    session.run(
        "INSERT INTO t SELECT 'é', 'abcd', create_union(1, 2, 'x'), '0001-01-01', '1500-02-03 04:05:06.7'"
    )
    assert list(session.execute("SELECT * FROM t WHERE c = 'é'").rows[0]) == [
        "é   ", "abc", '{1:"x"}', "0001-01-01", "1500-02-03 04:05:06.7"]  # fmt: skip
    stored = orc.read_table(next(tmp_path.glob("[!._]*")), columns=["c", "v", "u", "d"])
    assert stored.to_pylist() == [{"c": "é   ", "v": "abc", "u": "x", "d": datetime.date(1, 1, 1)}]


@pytest.mark.parametrize("setting", [{"compress": "LZO"}, {"stripe_size": "big"}, {"encrypt": "key:n"}])
def test_what_cannot_be_written_is_named(session, tmp_path, setting):
    attach(session, tmp_path, "n int", **setting)
    with pytest.raises(SqlError, match=f"Cannot write ORC with orc.*{next(iter(setting.values()))}"):
        session.run("INSERT INTO t VALUES (1)")


# Skipping


@pytest.fixture(scope="module")
def ordered():
    """Every column but `scattered` and `word` rises with the row."""
    n = range(40_000)
    return pa.table(
        {
            "n": pa.array(n, pa.int32()),
            "name": [f"name {i:06}" for i in n],
            "real_": [float("nan") if i == 5 else i / 4 for i in n],
            "price": pa.array([decimal.Decimal(i) / 10 for i in n], pa.decimal128(9, 2)),
            "day_": pa.array(n, pa.int32()).cast(pa.date32()),
            "moment": pa.array([i * 60 * 10**9 + 1 for i in n], pa.timestamp("ns")),
            "scattered": [i * 7919 % 40_009 - 20_000 for i in n],
            "word": [f"word number {i * 7919 % 40_009}" for i in n],
        }
    )


# Each finds row 30000 alone.
CONDITIONS = [
    "n = 30000",
    "name = 'name 030000'",
    "real_ = 7500",
    "price = 3000",
    "day_ = '2052-02-20'",
    "moment BETWEEN '1970-01-21 20:00:00' AND '1970-01-21 20:00:01'",
    f"scattered = {30000 * 7919 % 40_009 - 20_000}",
    f"word IN ('word number {30000 * 7919 % 40_009}', 'word number')",
]
FILTERED = {"row_index_stride": 1000, "bloom_filter_fpp": 0.001}


@pytest.mark.parametrize("writer", ["arrow", "skep"])
def test_row_groups_are_skipped(session, tmp_path, ordered, writer):
    if writer == "arrow":
        save(session, tmp_path, ordered, bloom_filter_columns=[7, 8], **FILTERED)
    else:
        copy_to(session, tmp_path, ordered, bloom_filter_columns="scattered, WORD", **FILTERED)
    session.run(UNCACHED)
    for condition in CONDITIONS:
        assert session.column(f"SELECT n FROM t WHERE {condition}") == ["30000"]
        plan = "\n".join(session.column(f"EXPLAIN ANALYZE SELECT n FROM t WHERE {condition}"))
        assert int(re.search(r"skipped rows=(\d+)", plan)[1]) > 25_000, condition
    assert session.column("SELECT n FROM t WHERE real_ > 1e9") == ["5"]


@pytest.mark.full
def test_clickhouse_skips_rightly(session, tmp_path, ordered):
    import chdb

    path = copy_to(session, tmp_path, ordered, bloom_filter_columns="*", stripe_row_count=9000, **FILTERED)
    for condition in CONDITIONS:
        assert str(chdb.query(f"SELECT n FROM file('{path}', ORC) WHERE {condition}", "CSV")) == "30000\n"


def test_a_large_stripe_is_read_in_blocks(session, tmp_path):
    n = pa.array(range(1_100_000), pa.int64())
    save(session, tmp_path, pa.table({"n": n, "name": n.cast(pa.string())}), compression="snappy")
    assert orc.ORCFile(tmp_path / "data").nstripes == 1
    session.run(UNCACHED)
    assert session.value("SELECT sum(n) FROM t WHERE cast(name AS bigint) = n") == str(sum(range(len(n))))


# A table that differs from its files. The answers are those of Hive 4.1.


def test_columns_go_by_position_and_fields_by_name(session, tmp_path):
    save(session, tmp_path, pa.table({"x": [1], "y": [2], "s": [{"p": 3, "q": 4}]}))
    attach(session, tmp_path, "y int, x int, s struct<q:int,z:int>, w int")
    assert list(session.execute("SELECT * FROM t").rows[0]) == ["1", "2", '{"q":4,"z":null}', None]
    session.run("SET orc.force.positional.evolution=false")
    assert list(session.execute("SELECT y, x, w FROM t").rows[0]) == ["2", "1", None]


def test_files_without_names_go_by_position(session, tmp_path):
    save(session, tmp_path, pa.table({"_col0": [1], "_col1": [2]}))
    attach(session, tmp_path, "a int, b int", force_positional_evolution="false")
    assert list(session.execute("SELECT * FROM t").rows[0]) == ["1", "2"]


STORED = {
    "b": [True],
    "i": [-70000],
    "f": pa.array([1.1], pa.float32()),
    "d": [1e20],
    "m": pa.array([decimal.Decimal("-0.550")], pa.decimal128(10, 3)),
    "s": [" 7 "],
    "t": pa.array([datetime.datetime(1960, 3, 1, 1, 2, 3, 750000)], pa.timestamp("ns")),
}
CONVERTED = {
    "string": "TRUE|-70000|1.100000023841858|1.0E20|-0.55| 7 |1960-03-01 01:02:03.75",
    "varchar(3)": "TRU|-70|1.1|1.0|-0.| 7 |196",
    "bigint": "1|-70000|1|None|0|None|-310431477",
    "tinyint": "1|None|1|None|0|None|None",
    "boolean": "true|true|true|None|true|None|true",
    "double": "1.0|-70000.0|1.100000023841858|1e+20|-0.55|7.0|-310431476.25",
    "decimal(20,1)": "1.0|-70000.0|1.1|None|-0.6|7.0|-310431476.3",
    "timestamp": "1970-01-01 00:00:01|1969-12-31 04:33:20|1970-01-01 00:00:01.1|None|"
    "1969-12-31 23:59:59.45|None|1960-03-01 01:02:03.75",
}


def test_values_are_converted(session, tmp_path):
    save(session, tmp_path, pa.table(STORED))
    for kind, expected in CONVERTED.items():
        attach(session, tmp_path, ", ".join(f"{name} {kind}" for name in STORED))
        assert "|".join(map(str, session.execute("SELECT * FROM t").rows[0])) == expected
    attach(session, tmp_path, "b boolean, i date")
    assert session.value("SELECT b FROM t") == "true"
    with pytest.raises(
        SqlError, match=r"column i of ORC file .*data: .*bigint values cannot be read as date"
    ):
        session.execute("SELECT i FROM t")


def test_a_timestamp_keeps_its_digits_as_a_decimal(session, tmp_path):
    save(session, tmp_path, pa.table({"t": pa.array([1234567890_123456789], pa.timestamp("ns"))}))
    attach(session, tmp_path, "t decimal(20,9)")
    assert session.value("SELECT * FROM t") == "1234567890.123456789"


def test_a_transactional_file_is_refused(session, tmp_path):
    names = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction"]
    save(session, tmp_path, pa.table({name: [0] for name in names} | {"row": [{"n": 1}]}))
    attach(session, tmp_path, "n int")
    with pytest.raises(SqlError, match="transactional"):
        session.execute("SELECT count(*) FROM t")


def extend_footer(path, fields):
    """Of a small file with no codec. Its PostScript starts with the footer's size, in one byte or two."""
    data = path.read_bytes()
    start = len(data) - 1 - data[-1]
    low, high = data[start + 1 : start + 3]
    size, rest = (low, start + 2) if low < 128 else (low - 128 + high * 128, start + 3)
    high, low = divmod(size + len(fields), 128)
    script = bytes([8, low + 128, high]) + data[rest:-1]
    path.write_bytes(data[:start] + fields + script + bytes([len(script)]))


def test_an_encrypted_column_is_refused(session, tmp_path):
    save(session, tmp_path, pa.table({"n": [1], "secret": [2]}))
    extend_footer(tmp_path / "data", bytes.fromhex("52 04 1a 02 08 02"))  # a variant for column 2
    assert session.value("SELECT n FROM t") == "1"
    with pytest.raises(SqlError, match=r"column secret .* encrypted"):
        session.execute("SELECT n FROM t WHERE secret = 3")


def test_the_hybrid_calendar(session, tmp_path):
    """These are the numbers that Hive stores."""
    day, second = pa.array([-171595], pa.date32()), pa.array([-14825804277], pa.timestamp("s"))
    save(session, tmp_path, pa.table({"d": day, "t": second}))
    extend_footer(tmp_path / "data", bytes.fromhex("58 01"))
    rows = session.execute("SELECT * FROM t WHERE d = '1500-03-01' AND t < '1500-03-02'").rows
    assert list(rows[0]) == ["1500-03-01", "1500-03-01 01:02:03"]


# Other writers' files

EXAMPLES = SHARED / "formats" / "orc"
LONG_EXAMPLES = re.compile("demo|testSeek|testDate|nulls-at-end|11-format")
# Arrow cannot read these: one has no struct at the top, and the other is in LZO.
ODD_EXAMPLES = ["TestOrcFile.testTimestamp.orc", "TestVectorOrcFile.testLzo.orc"]


def attach_example(session, folder, name, columns):
    if not EXAMPLES.exists():
        pytest.skip("no examples")
    (folder / name).write_bytes((EXAMPLES / name).read_bytes())
    attach(session, folder, columns)
    session.run("SET skep.exec.threads=1")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.name, marks=[pytest.mark.full] if LONG_EXAMPLES.search(path.name) else [])
        for path in sorted(EXAMPLES.glob("*.orc"))
        if path.name not in ODD_EXAMPLES
    ],
)
def test_examples_read_as_in_arrow(session, tmp_path, name):
    expected = orc.read_table(EXAMPLES / name)
    # Arrow cuts an unbounded decimal to six places, where Hive would round it.
    attach_example(session, tmp_path, name, columns_of(expected.schema).replace("(38, 6)", "(38, 12)"))
    if expected.num_rows < 100_000:
        assert_rows(session, "SELECT * FROM t", expected)
        return
    attach(session, tmp_path / "copy", columns_of(expected.schema), "copy", compress="NONE")
    session.run("INSERT INTO copy SELECT * FROM t")
    assert orc.read_table(next((tmp_path / "copy").glob("[!._]*"))).equals(expected)


def test_the_example_in_lzo(session, tmp_path):
    """Its first column is every third number that Java's Random gives from the seed 69."""
    attach_example(session, tmp_path, ODD_EXAMPLES[1], "x bigint, y int")
    state, expected = 69 ^ 0x5DEECE66D, []
    for _ in range(30_000):
        state = (state * 0x5DEECE66D + 11) % 2**48
        expected.append((state >> 16 ^ 2**31) - 2**31)
    assert_rows(session, "SELECT * FROM t", pa.table({"x": expected[::3], "y": range(10_000)}))


def test_bloom_filters_in_a_form_never_released_are_ignored(session, tmp_path):
    attach_example(session, tmp_path, "over1k_bloom.orc", "t tinyint, si smallint, i int")
    session.run(UNCACHED)
    expected = orc.read_table(EXAMPLES / "over1k_bloom.orc")[2].to_pylist()
    assert session.value(f"SELECT count(*) FROM t WHERE i = {expected[0]}") == str(
        expected.count(expected[0])
    )


def test_the_example_without_a_struct(session, tmp_path):
    attach_example(session, tmp_path, ODD_EXAMPLES[0], "t timestamp")
    assert session.column("SELECT * FROM t")[:2] == [
        "2037-01-01 00:00:00.000999",
        "2003-01-01 00:00:00.000000222",
    ]


@pytest.mark.sample
@pytest.mark.parametrize("version", ["0.11", "0.12"])
def test_a_damaged_file_is_an_error_that_names_it(session, tmp_path, table, version):
    options = {"row_index_stride": 20, "dictionary_key_size_threshold": 0.5, "bloom_filter_columns": [1]}
    save(session, tmp_path, table[3950:4050], file_version=version, **options)
    session.run(UNCACHED, "SET skep.exec.batch.rows=16")
    path, rng, n_errors = tmp_path / "data", random.Random(3), 0
    sound = path.read_bytes()
    for trial in range(100):
        damaged = bytearray(sound[: rng.randrange(1, len(sound))] if trial % 20 == 0 else sound)
        for _ in range(8):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            session.execute("SELECT * FROM t WHERE n IN (3950, 3951, 4001, 4049)")
        except SqlError as error:
            assert str(path) in str(error)
            n_errors += 1
    assert n_errors > 20
