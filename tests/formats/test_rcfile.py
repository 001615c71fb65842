"""RCFiles through the server. The oracles are a file that Hive 4.1 wrote, and a writer in Python."""

import base64
import itertools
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

SERDE = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.columnar.{}' STORED AS RCFILE"
BINARY, TEXT = SERDE.format("LazyBinaryColumnarSerDe"), SERDE.format("ColumnarSerDe")
SYNC = bytes(range(16))

# What Hive 4.1 makes of the awkward rows with the binary serde.
HIVE_FILE = base64.b64decode(
    "UkNGAQAAAAABHGhpdmUuaW8ucmNmaWxlLmNvbHVtbi5udW1iZXICMjAAQsScnP+cngPDU6tS+59ZAAABsAAAAIsAAACLBAQEAgH8"
    "AwMEAf4AAQMDBAH+AAEGBgQC/gACDAwEBf4AAhMTBAn+AAEMDAQE/gAEGBgECP4ACA0NBAYDAAQcHAQSBwADHBwEGgEAAQgIBAUC"
    "AAEJCQQD/gADBQUEAgEAAgkJBAT+AAEWFgQIBgAIEhIEBQEADCYmBCEEAAEVFQQLAQAJCwsEAgcAAgECAwQBAAGAfwCAAH//AACE"
    "f////4x/////j4CAf/////////+If/////////+QP8AAAH/AAAAAAAAAgaVuH8L481l/8AAAAAAAAD+5mZmZmZmaAgT4pDLrAAEA"
    "AgIAgAoQtMSzV6V5O4X2dd3AAAAAAQEFHL6ZGhcCAYDDqeS5piBhbmQgbW9yZSB0aGFuIHR3ZWx2Zb94YWJjZGXDqXhhICBhYmN4"
    "ICAA/3h4eIUCnlWNLMCg/4v1NouGAZD59IZXAOoB/////4YD5/8DBQGHcAAJ/wEBAgMEBQYHCAkCDwFrAAAAEgIDP/gAAAAAAABA"
    "BAAAAAAAAAFqAAAAAQABAQFrAAMBawAAAAQBjk1GAAMBYQAAAAIBAAAHAQVzZXZlbgEA"
)


def run_lengths(cells):
    runs = [(length, len(list(run))) for length, run in itertools.groupby(map(len, cells))]
    return b"".join(vint(length) + (vint(-count) if count > 1 else b"") for length, count in runs)


def rcfile(groups, codec=None, is_old=False):
    """Each group is a list of columns, and each of those a list of cells."""
    compress = COMPRESSORS[codec] if codec else bytes
    data = b"RCF\x01" + bytes([bool(codec)])
    if is_old:
        classes = [f"org.apache.hadoop.hive.ql.io.RCFile${name}Buffer".encode() for name in ("Key", "Value")]
        data = b"SEQ\x06" + b"".join(map(counted, classes)) + bytes([bool(codec), 0])
    data += (counted(f"{CODECS}{codec}".encode()) if codec else b"") + bytes(4) + SYNC
    for number, columns in enumerate(groups):
        stored = [compress(b"".join(cells)) for cells in columns]
        key = vint(len(columns[0]))
        for cells, values in zip(columns, stored, strict=True):
            key += vint(len(values)) + vint(sum(map(len, cells))) + counted(run_lengths(cells))
        stored_key, values = compress(key), b"".join(stored)
        data += b"\xff\xff\xff\xff" + SYNC if number % 2 else b""
        data += struct.pack(">III", len(key) + len(values), len(key), len(stored_key)) + stored_key + values
    return data


def test_reads_and_writes_as_hive_does(session, tmp_path):
    create_source(session, tmp_path / "source")
    attach(session, tmp_path / "theirs", COLUMNS, BINARY)
    (tmp_path / "theirs" / "data").write_bytes(HIVE_FILE)
    assert rows(session) == ROWS
    attach(session, tmp_path / "ours", COLUMNS, BINARY)
    session.run("INSERT INTO t SELECT * FROM source")
    ours = only_file(tmp_path / "ours").read_bytes()
    sync_start = HIVE_FILE.index(b"number") + len(b"number\x0220")
    assert ours[:sync_start] == HIVE_FILE[:sync_start]
    assert ours[sync_start + 16 :] == HIVE_FILE[sync_start + 16 :]


@pytest.mark.sample
@pytest.mark.parametrize("storage", [BINARY, TEXT], ids=["binary", "text"])
def test_every_type_and_damage(session, tmp_path, storage):
    create_source(session, tmp_path / "source")
    attach(session, tmp_path / "t", COLUMNS, storage)
    session.run("INSERT INTO t SELECT * FROM source")
    assert rows(session) == ROWS
    check_damage(session, tmp_path / "t")


@pytest.mark.parametrize("is_old", [False, True])
def test_each_codec_and_header(session, tmp_path, is_old):
    words = [b"x" * (i // 150 % 3 * 70) for i in range(5000)]
    groups = [[[b"1"] * len(words), words], [[b"2", b"\\N"], [b"", b""]], [[b"3"], [b"c"], [b"spare"]]]
    for codec in [None, *COMPRESSORS]:
        (tmp_path / f"{codec}").write_bytes(rcfile(groups, codec, is_old))
    (tmp_path / "empty").touch()
    attach(session, tmp_path, "i int, s string", TEXT)
    n = 1 + len(COMPRESSORS)
    assert session.execute("SELECT i, count(*), sum(length(s)) FROM t GROUP BY i ORDER BY i").rows == [
        ("1", str(n * len(words)), str(n * sum(map(len, words)))),
        ("2", str(n), "0"),
        ("3", str(n), str(n)),
        (None, str(n), "0"),
    ]


def test_a_column_that_is_not_wanted_is_not_decompressed(session, tmp_path):
    data = rcfile([[[b"1", b"2"], [b"a", b"b"]]], "DefaultCodec")
    (tmp_path / "data").write_bytes(data[:-6] + bytes(6))
    attach(session, tmp_path, "i int, s string, added date", TEXT)
    assert session.execute("SELECT i, added FROM t").rows == [("1", None), ("2", None)]
    assert str(tmp_path / "data") in error_of(session, "SELECT s FROM t")


def test_the_text_serde_heeds_its_properties_and_needs_no_delimiters(session, tmp_path):
    (tmp_path / "data").write_bytes(rcfile([[[b"nil", b"a"], [b"1;2", b"nil"]]]))
    attach(
        session,
        tmp_path,
        "s string, a array<int>",
        TEXT,
        "'serialization.null.format'='nil', 'collection.delim'=';'",
    )
    session.run(r"INSERT INTO t SELECT 'a\nb\001', array(3)")
    assert set(rows(session)) == {(None, "[1,2]"), ("a", None), ("a\nb\x01", "[3]")}


def test_codecs_and_row_groups_of_new_files(session, tmp_path):
    attach(session, tmp_path, "i int", BINARY)
    session.run("SET hive.io.rcfile.record.buffer.size=1000")
    for codec in ["GzipCodec", "SnappyCodec", "Lz4Codec", "ZStandardCodec"]:
        compress_with(session, codec)
        session.run("INSERT OVERWRITE TABLE t SELECT pos FROM (SELECT posexplode(split(space(9999), ' '))) n")
        assert codec.encode() in only_file(tmp_path).read_bytes()
        [(total, n_groups)] = session.execute(
            "SELECT sum(i), count(DISTINCT BLOCK__OFFSET__INSIDE__FILE) FROM t"
        ).rows
        assert int(total) == sum(range(10000)) and int(n_groups) > 1
    compress_with(session, "BZip2Codec")
    assert "Hive finds no rows" in error_of(session, "INSERT INTO t VALUES (1)")


@pytest.mark.parametrize("column", ["varchar(3)", "binary"])
def test_an_empty_value_that_would_become_null_is_refused(session, tmp_path, column):
    attach(session, tmp_path, f"v {column}", BINARY)
    assert "Column v" in error_of(session, f"INSERT INTO t SELECT cast('' AS {column})")


def test_many_blocks(session, tmp_path):
    check_many_blocks(session, tmp_path, BINARY)
