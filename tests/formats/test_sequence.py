"""SequenceFiles through the server. The oracles are a file that Hive 4.1 wrote, and a writer in Python."""

import base64
import struct

import pytest
from binary_samples import (
    CODECS,
    COLUMNS,
    COMPRESSORS,
    ROWS,
    attach,
    check_damage,
    check_many_blocks,
    compress_with,
    counted,
    create_source,
    error_of,
    only_file,
    rows,
    vint,
)

TEXT = "STORED AS SEQUENCEFILE"
BINARY_SERDE = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazybinary.LazyBinarySerDe'"
BINARY = f"{BINARY_SERDE} {TEXT}"
MARK = b"\xff\xff\xff\xff" + bytes(range(16))
RANGE_BYTES = 4 << 20

# What Hive 4.1 makes of the awkward rows with LazyBinarySerDe.
HIVE_FILE = base64.b64decode(
    "U0VRBiJvcmcuYXBhY2hlLmhhZG9vcC5pby5CeXRlc1dyaXRhYmxlIm9yZy5hcGFjaGUuaGFkb29wLmlvLkJ5dGVzV3JpdGFibGUA"
    "AAAAAADFE9flloBAH3VhX8QVkdd3AAAAuQAAAAQAAAAAAAAAsf8BAYCAAIR/////gH//////////P8AAAIGlbh/C+PNZ/wIE+KQy"
    "6woQtMSzV6V5O4X2dd3AAAAAARrDqeS5piBhbmQgbW9yZSB0aGFuIHR3ZWx2ZQVhYmNkZQNhICACAP+FAp5Vi/U2i4YBkPkPAAAA"
    "BQMFAYdwAAAAIQIPAWsAAAASAgM/+AAAAAAAAEAEAAAAAAAAAWoAAAABAAAAAAsDAWsAAAAEAY5NRgAAAAIABwAAAGUAAAAEAAAA"
    "AAAAAF3/AgB/f/+Mf////4h//////////3/AAAB/8AAAAAAAAP8AAQABBRy+mRoXAALDqQNhYmMBeI0swKD0hlcA6gEPAAAAAQAA"
    "AAAEAQEBawAAAAEAAAAABwEFc2V2ZW4AAAAMAAAABAAAAAAAAAAEAQMAAAAAAGIAAAAEAAAAAAAAAFr/BAEAAACPgJAAAAAAP7mZ"
    "mZmZmZr/AgIAgAIBgAF4AXgDeCAgAnh4//////+GA+f/DwAAAAwJ/wEBAgMEBQYHCAkAAAABAAAAAAkDAWEAAAACAQAAAAACAQA="
)


def header(value_class="Text", codec=None, has_blocks=False):
    classes = b"".join(counted(f"org.apache.hadoop.io.{name}".encode()) for name in ("Text", value_class))
    codec_name = counted(f"{CODECS}{codec}".encode()) if codec else b""
    metadata = struct.pack(">I", 1) + counted(b"made by") + counted(b"a test")
    return b"SEQ\x06" + classes + bytes([bool(codec), has_blocks]) + codec_name + metadata + MARK[4:]


def record(value):
    key = counted(b"key")
    return struct.pack(">II", len(key) + len(value), len(key)) + key + value


def block(values, compress):
    pieces = [vint(4) * len(values), counted(b"key") * len(values)]
    pieces += [b"".join(vint(len(value)) for value in values), b"".join(values)]
    return MARK + vint(len(values)) + b"".join(counted(compress(piece)) for piece in pieces)


def test_reads_and_writes_as_hive_does(session, tmp_path):
    create_source(session, tmp_path / "source")
    attach(session, tmp_path / "theirs", COLUMNS, BINARY)
    (tmp_path / "theirs" / "data").write_bytes(HIVE_FILE)
    assert rows(session) == ROWS
    attach(session, tmp_path / "ours", COLUMNS, BINARY)
    session.run("INSERT INTO t SELECT * FROM source")
    ours = only_file(tmp_path / "ours").read_bytes()
    assert (ours[:80], ours[96:]) == (HIVE_FILE[:80], HIVE_FILE[96:])  # all but the sync mark


@pytest.mark.sample
@pytest.mark.parametrize(
    ("storage", "unit"),
    [(BINARY, "NONE"), (BINARY, "BLOCK"), (TEXT, "RECORD")],
    ids=["none", "block", "record"],
)
def test_every_type_and_damage(session, tmp_path, storage, unit):
    create_source(session, tmp_path / "source")
    attach(session, tmp_path / "t", COLUMNS, storage)
    compress_with(session, "SnappyCodec", unit)
    session.run("INSERT INTO t SELECT * FROM source")
    assert rows(session) == ROWS
    flags = only_file(tmp_path / "t").read_bytes()[4 + 35 + (35 if storage == BINARY else 26) :][:2]
    assert flags == bytes([unit != "NONE", unit == "BLOCK"])
    check_damage(session, tmp_path / "t")


@pytest.mark.parametrize("value_class", ["Text", "BytesWritable"])
def test_each_codec(session, tmp_path, value_class):
    lines = [f"{i}\x01line\n{i}".encode() for i in range(6000)]
    values = [
        counted(line) if value_class == "Text" else struct.pack(">I", len(line)) + line for line in lines
    ]
    for codec, compress in COMPRESSORS.items():
        records = [record(compress(value)) for value in values[:3]]
        (tmp_path / f"{codec}-records").write_bytes(header(value_class, codec) + MARK.join(records))
        blocks = block(values[3:10], compress) + block(values[10:], compress)
        (tmp_path / f"{codec}-blocks").write_bytes(header(value_class, codec, True) + blocks)
    (tmp_path / "empty").touch()
    (tmp_path / "only-header").write_bytes(header(value_class))
    attach(session, tmp_path, "i int, s string, added int", TEXT)
    found = session.execute(
        r"SELECT count(*), sum(i), count(added) FROM t WHERE s = concat('line\n', i)"
    ).rows
    assert found == [(str(len(COMPRESSORS) * 6000), str(len(COMPRESSORS) * sum(range(6000))), "0")]


def test_each_record_belongs_to_one_range(session, tmp_path):
    """A mark lies before, across and after the place where the file is split."""
    attach(session, tmp_path, "s string", TEXT)
    for shift in (-21, -20, -12, -5, -4, -3, 0):
        length = RANGE_BYTES + shift - len(record(vint(RANGE_BYTES)))
        data = (
            header() + record(counted(b"x" * length)) + MARK + record(counted(b"y")) + record(counted(b"zz"))
        )
        path = tmp_path / f"data{shift}"
        path.write_bytes(data)
        assert session.column("SELECT length(s) AS n FROM t ORDER BY n") == ["1", "2", str(length)]
        path.write_bytes(data.replace(MARK, MARK[:-1] + b"!"))
        assert str(path) in error_of(session, "SELECT count(*) FROM t")
        path.unlink()


@pytest.mark.parametrize(
    "serde", ["OpenCSVSerde'", "JsonSerDe'", "MultiDelimitSerDe' WITH SERDEPROPERTIES ('field.delim'='~~')"]
)
def test_other_serdes(session, tmp_path, serde):
    attach(
        session,
        tmp_path,
        "a string, b string",
        f"ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.{serde} {TEXT}",
    )
    session.run("""INSERT INTO t VALUES ('a,"b', 'c')""")
    assert only_file(tmp_path).read_bytes().startswith(b"SEQ")
    assert rows(session) == [('a,"b', "c")]


def test_binary_records_in_a_text_file(session, tmp_path):
    attach(session, tmp_path, "i int, s string", BINARY_SERDE)
    session.run("INSERT INTO t VALUES (1, 'a'), (NULL, '')")
    assert only_file(tmp_path).read_bytes() == b"\x03\x01\x01a\n\x02\x00\n"
    assert rows(session) == [("1", "a"), (None, "")]
    assert "ends a line" in error_of(session, "INSERT INTO t VALUES (10, 'a')")


def test_other_files_are_refused(session, tmp_path):
    attach(session, tmp_path / "t", "s string", TEXT)
    for contents, message in [(header("IntWritable"), "IntWritable"), (b"RCF\x01" + bytes(30), "format")]:
        (tmp_path / "t" / "data").write_bytes(contents)
        assert message in error_of(session, "SELECT * FROM t")
    (tmp_path / "text").write_text("SEQUEL\n")
    assert error_of(session, f"LOAD DATA LOCAL INPATH '{tmp_path / 'text'}' INTO TABLE t")


@pytest.mark.parametrize("storage", [TEXT, BINARY], ids=["text", "binary"])
def test_many_blocks(session, tmp_path, storage):
    check_many_blocks(session, tmp_path, storage)


@pytest.mark.parametrize("encoding", ["windows-1252", "UTF-16"])
def test_a_declared_encoding(session, tmp_path, encoding):
    (tmp_path / "theirs").write_bytes(header() + record(counted("1\x01née €".encode(encoding))))
    attach(session, tmp_path, "i int, s string", TEXT)
    session.run(f"ALTER TABLE t SET SERDEPROPERTIES ('serialization.encoding'='{encoding}')")
    assert rows(session) == [("1", "née €")]
    session.run("INSERT OVERWRITE TABLE t SELECT i + 1, s FROM t")
    assert only_file(tmp_path).read_bytes().endswith("2\x01née €".encode(encoding))
