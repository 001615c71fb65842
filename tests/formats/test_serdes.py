"""The serdes and codecs of text files, through the server.

Expected values are Hive 4.1's, or else what Python's csv, json and compression modules wrote or read.
"""

import base64
import bz2
import csv
import datetime
import decimal
import gzip
import io
import itertools
import json
import random
import struct
import zlib

import pyarrow as pa
import pytest

from harness.client import UNSUPPORTED, SqlError, connect

CSV, JSON, REGEX, MULTI, LAZY = (
    f"org.apache.hadoop.hive.serde2.{name}"
    for name in ("OpenCSVSerde", "JsonSerDe", "RegexSerDe", "MultiDelimitSerDe", "lazy.LazySimpleSerDe")
)
STRINGS = "a string, b string, c string"
COMMAS = "'field.delim'=','"


def attach(session, folder, columns, serde, *properties):
    session.run(
        "DROP TABLE IF EXISTS t",
        f"CREATE EXTERNAL TABLE t ({columns}) ROW FORMAT SERDE '{serde}'"
        + (f" WITH SERDEPROPERTIES ({', '.join(properties)})" if properties else "")
        + f" LOCATION '{folder}'",
    )


def rows(session, query="SELECT * FROM t"):
    return session.execute(query).rows


def log_of_reading(server, database):
    cursor = connect(server.port, database=database).cursor()
    cursor.execute("SELECT * FROM t")
    cursor.fetchall()
    return "\n".join(cursor.fetch_logs())


def only_file(folder):
    [path] = [path for path in folder.iterdir() if path.is_file()]
    return path


def awkward_text(rng, longest):
    return "".join(
        rng.choices(['"', ",", "\n", "\r\n", " ", "é", "abc", '""', "x" * 20], k=rng.randrange(longest))
    )


# OpenCSVSerde


@pytest.mark.sample
def test_csv_fields(session, tmp_path):
    lines = {
        '"a","b,c","d""e"': ("a", "b,c", 'd"e'),
        'a,,""': ("a", "", ""),
        r'a\,b,"c\"d","e\\f"': ("a,b", 'c"d', "e\\f"),
        'x "y" z,"q"r,"say "hi" now"': ('x "y" z', 'q"r', 'say "hi" now'),
        "one": ("one", None, None),
        "": (None, None, None),
        r'5" disk, "b" ,C:\dir': ('5" disk', "b", r"C:\dir"),  # as Python's csv reads the first and last
    }
    (tmp_path / "data").write_text("\n".join(lines))
    attach(session, tmp_path, STRINGS, CSV)
    assert rows(session) == list(lines.values())


def test_csv_without_escapes(session, tmp_path):
    (tmp_path / "data").write_text('"C:\\",\\\\host,c\n')
    attach(session, tmp_path, STRINGS, CSV, "'escapeChar'=''")
    session.run("INSERT OVERWRITE TABLE t SELECT * FROM t")
    assert rows(session) == [("C:\\", "\\\\host", "c")]


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_quoted_line_ends_across_blocks(session, tmp_path, quoting):
    rng = random.Random(quoting)
    texts = [awkward_text(rng, 60) for _ in range(500)]
    expected = [(str(number), rng.choice(texts), rng.choice(texts)) for number in range(36000)]
    with open(tmp_path / "data.csv", "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, quoting=quoting).writerows(
            [("the\nheader", "b", "c"), *expected, ("total",), (), ()]
        )
    assert (tmp_path / "data.csv").stat().st_size > 2 * 4 << 20
    attach(session, tmp_path, STRINGS, CSV, "'skip.header.line.count'='1'", "'skip.footer.line.count'='1'")
    checksum = sum(zlib.crc32("|".join(row).encode()) for row in expected)
    query = "SELECT count(*), sum(crc32(concat_ws('|', a, b, c))) FROM t"
    assert rows(session, query) == [(str(len(expected)), str(checksum))]


@pytest.mark.parametrize(
    "text", ['1,"open\n2,b\n', '1,"open\n2,"b"\n3,c\n'], ids=["to the end", "to a quote"]
)
def test_an_open_quote_never_swallows_rows(session, tmp_path, text):
    (tmp_path / "data").write_text(text)
    attach(session, tmp_path, STRINGS, CSV)
    with pytest.raises(SqlError, match=f"{tmp_path}/data.*not closed.*'1,\"open'"):
        rows(session, "SELECT count(*) FROM t")


@pytest.mark.parametrize(
    ("properties", "written"),
    [
        ([], '"a""b,\n","",\n'),
        (["'separatorChar'='§'", "'escapeChar'='|'"], '"a|"b,\n"§""§\n'),
        (["'applyQuotesToAll'='false'"], '"a""b,\n",,\n'),
    ],
)
def test_writes_csv(session, tmp_path, properties, written):
    attach(session, tmp_path, STRINGS, CSV, *properties)
    session.run(r"""INSERT INTO t VALUES ('a"b,\n', '', NULL)""")
    assert only_file(tmp_path).read_text() == written
    assert rows(session) == [('a"b,\n', "", "")]


def test_a_csv_table_from_a_query_holds_strings(session, tmp_path):
    session.run(f"CREATE TABLE c ROW FORMAT SERDE '{CSV}' AS SELECT 1 a, 2.5 b, DATE '2020-01-02' c")
    assert rows(session, "SELECT * FROM c") == [("1", "2.5", "2020-01-02")]
    session.run(f"INSERT OVERWRITE DIRECTORY '{tmp_path}' ROW FORMAT SERDE '{CSV}' SELECT 1, 2.5")
    assert only_file(tmp_path).read_text() == '"1","2.5"\n'


# JsonSerDe


@pytest.mark.sample
def test_json_values(session, tmp_path):
    (tmp_path / "data").write_text(
        '{"i":1.9,"S":1.50,"b":"true","m":{"A":1,"A":2,"b":null},"st":{"X":1,"z":2},"dc":1.005,"other":[{}]}\n'
        '{"dc":"1e2", "i":1e3, "s":{"a": [1, 2]}, "b":1} trailing\n'
        '{"_col0":" 12 ","s":"\\u00e9\\n\\ud83d\\ude00","b":0,"m":{},"st":null}\n'
        "null\n"
    )
    columns = "i int, s string, b boolean, m map<string,int>, st struct<x:int,y:string>, dc decimal(6,2)"
    attach(session, tmp_path, columns, "org.apache.hive.hcatalog.data.JsonSerDe")
    assert rows(session) == [
        ("1", "1.5", "true", '{"A":2,"b":null}', '{"x":1,"y":null}', "1.01"),
        ("1000", '{"a":[1,2]}', "true", None, None, "100.00"),
        ("12", "é\n😀", "false", "{}", None, None),
        (None,) * 6,
    ]


@pytest.mark.sample
def test_nested_json_both_ways(session, tmp_path):
    rng = random.Random(1)

    def maybe(value):
        return None if rng.random() < 0.2 else value

    def item():
        numbers = [maybe(rng.randrange(-(10**12), 10**12)) for _ in range(rng.randrange(3))]
        return {"name": maybe(awkward_text(rng, 4) + "\\\x01"), "numbers": maybe(numbers)}

    objects = [
        {
            "id": number,
            "items": maybe([maybe(item()) for _ in range(rng.randrange(3))]),
            "m": maybe({str(key): maybe(rng.random()) for key in range(rng.randrange(3))}),
        }
        for number in range(5000)
    ]
    (tmp_path / "data").write_text("\n".join(map(json.dumps, objects)))
    attach(
        session,
        tmp_path,
        "id int, items array<struct<name:string,numbers:array<bigint>>>, m map<int,double>",
        JSON,
    )
    session.run("INSERT OVERWRITE TABLE t SELECT * FROM t WHERE id % 7 > 0")
    written = [json.loads(line) for line in only_file(tmp_path).read_text().splitlines()]
    assert written == [each for each in objects if each["id"] % 7]


def test_writes_the_json_that_hive_writes(session, tmp_path):
    session.run(
        f"CREATE TABLE j STORED AS JSONFILE LOCATION '{tmp_path}'"
        " AS SELECT CAST(100 AS decimal(5,2)) dc, 1e10 d,"
        " CAST('NaN' AS double) nan, DATE '2020-01-02' dt, CAST('a' AS char(3)) ch, CAST('abc' AS binary) bi,"
        " named_struct('Q', CAST(NULL AS int)) st"
    )
    assert only_file(tmp_path).read_text() == (
        '{"dc":100,"d":1.0E10,"nan":"NaN","dt":"2020-01-02","ch":"a  ","bi":"YWJj","st":{"q":null}}\n'
    )


@pytest.mark.parametrize("text", ['{\n "a": 1\n}\n', '[{"a":1},{"a":2}]', '{"a":1}{"a":2} ', '{"a":"cut'])
def test_json_that_is_not_an_object_a_line_is_refused(session, tmp_path, text):
    (tmp_path / "data").write_text(text)
    attach(session, tmp_path, "a int", JSON)
    for query in ("SELECT count(*) FROM t", "SELECT a FROM t"):
        with pytest.raises(SqlError, match=f"{tmp_path}/data.*one object on each line"):
            rows(session, query)


# The others


def test_regex(session, tmp_path):
    (tmp_path / "data").write_text("1 1.5 yes\n+2 1e2 TRUE\n1.5 x \\N\nnomatch\n")
    attach(session, tmp_path, "a int, b double, c boolean", REGEX, "'input.regex'='(.*) (.*) (.*)'")
    assert rows(session) == [
        ("1", "1.5", "false"),
        ("2", "100.0", "true"),
        (None, None, "false"),
        (None,) * 3,
    ]
    with pytest.raises(SqlError, match="RegexSerDe") as refusal:
        session.run("INSERT INTO t VALUES (1, 1, true)")
    assert refusal.value.state == UNSUPPORTED


def test_a_word_as_the_delimiter(session, tmp_path):
    (tmp_path / "data").write_text("a||b||c||d\na|||b\n\\N||x\\||y||z\n")
    attach(session, tmp_path, STRINGS, MULTI, "'field.delim'='||'")
    assert rows(session) == [("a", "b", "c"), ("a", "|b", None), (None, "x\\", "y")]
    session.run("INSERT OVERWRITE TABLE t VALUES ('|a', NULL, 'c|')")
    assert only_file(tmp_path).read_text() == "|a||\\N||c|\n"
    with pytest.raises(SqlError, match="column a .*delimiter"):
        session.run("INSERT INTO t VALUES ('a|', 'b', 'c')")


def test_lines_across_blocks(session, tmp_path):
    n_rows = 200000
    lines = (json.dumps({"a": number, "b": "x" * (number % 50)}) for number in range(n_rows))
    (tmp_path / "data").write_text("\r\n\r\n".join(lines))
    attach(session, tmp_path, "a bigint, b string", JSON)
    assert rows(session, "SELECT count(*), sum(a) FROM t") == [(str(n_rows), str(sum(range(n_rows))))]


def test_a_record_delimiter(session, tmp_path):
    (tmp_path / "data").write_text("a,b##c,d##e\nf,g##" * 300000)
    attach(session, tmp_path, "a string, b string", LAZY, COMMAS, "'textinputformat.record.delimiter'='##'")
    session.run("INSERT INTO t VALUES ('x', 'y'), ('x', 'y')")
    assert rows(session, "SELECT a, b, count(*) FROM t GROUP BY a, b ORDER BY a") == [
        ("a", "b", "300000"),
        ("c", "d", "300000"),
        ("e\nf", "g", "300000"),
        ("x", "y", "2"),
    ]


def test_binary_records_in_text_must_hold_no_line_end(session, tmp_path):
    attach(session, tmp_path, "a int", "org.apache.hadoop.hive.serde2.lazybinary.LazyBinarySerDe")
    session.run("INSERT INTO t VALUES (9), (NULL)")
    assert rows(session) == [("9",), (None,)]
    with pytest.raises(SqlError, match="ends a line.*SequenceFile"):
        session.run("INSERT INTO t VALUES (10)")


def test_scripts_take_any_serde(session):
    script = f"SELECT TRANSFORM(1, 'a') ROW FORMAT SERDE '{JSON}' USING 'cat'"
    assert rows(session, f"{script} AS (line)") == [('{"_col0":1,"_col1":"a"}',)]
    assert rows(session, f"{script} AS (a int, b string) ROW FORMAT SERDE '{JSON}'") == [("1", "a")]


def test_numbers_and_dates_are_written_as_python_writes_them(session, tmp_path):
    rng = random.Random(2)
    for n_digits, scale in [(3, 0), (6, 0), (6, 2), (6, 5), (7, 2), (12, 0), (14, 13), (14, 1), (18, 4)]:
        numbers = [rng.choice([-1, 1]) * rng.randrange(10 ** rng.randint(0, n_digits)) for _ in range(500)]
        numbers += [10**n_digits - 1, 1 - 10**n_digits]
        text = "".join(
            f"{decimal.Decimal(number).scaleb(-scale):f},"
            f"{datetime.date.fromordinal(rng.randint(1, 3652059))}\n"
            for number in numbers
        )
        folder = tmp_path / f"{n_digits}-{scale}"
        folder.mkdir()
        (folder / "data").write_text(text)
        attach(session, folder, f"n decimal({n_digits},{scale}), d date", LAZY, COMMAS)
        session.run("INSERT OVERWRITE TABLE t SELECT * FROM t")
        assert only_file(folder).read_text() == text


# Files as people save them

SAVED = {
    "LazySimple": (LAZY, [COMMAS], "{},{}"),
    "CSV": (CSV, [], '"{}",{}'),
    "JSON": (JSON, [], '{{"a":"{}","b":"{}"}}'),
    "MultiDelimit": (MULTI, ["'field.delim'='::'"], "{}::{}"),
    "Regex": (REGEX, ["'input.regex'='(.*) (.*)'"], "{} {}"),
}


@pytest.mark.parametrize("kind", SAVED)
def test_saved_in_any_way(session, tmp_path, kind):
    serde, properties, line = SAVED[kind]
    expected = [(str(number), "née") for number in range(3)]
    ways = list(itertools.product(["\n", "\r\n", "\r"], ["utf-8", "utf-8-sig", "utf-16"], range(4)))
    for number, (line_end, encoding, n_ends) in enumerate(ways):
        text = (line_end.join(line.format(*row) for row in expected) + line_end * n_ends).encode(encoding)
        (tmp_path / f"{number}.txt").write_bytes(text)
        (tmp_path / f"{number}.gz").write_bytes(gzip.compress(text))
    attach(session, tmp_path, "a string, b string", serde, *properties)
    assert sorted(rows(session)) == sorted(expected * len(ways) * 2)


def test_blank_lines_that_are_rows_stay(session, tmp_path):
    (tmp_path / "data").write_text("a\n\n\n")
    attach(session, tmp_path, "a string", LAZY, COMMAS)
    session.run("INSERT INTO t VALUES ('b'), ('')")
    assert sorted(rows(session)) == [("",), ("",), ("",), ("a",), ("b",)]
    session.run("ALTER TABLE t ADD COLUMNS (b string)")
    assert rows(session, "SELECT count(*) FROM t") == [("5",)]


def test_the_blank_footer_of_an_earlier_release_costs_no_row(session, tmp_path):
    (tmp_path / "66416848eb4fb-d37d8436-000_000_6742ec57").write_text("a,b\n\n")
    (tmp_path / "report.csv").write_text("c,d\ntotal,2\n\n")
    attach(session, tmp_path, "a string, b string", LAZY, COMMAS, "'skip.footer.line.count'='1'")
    assert sorted(rows(session)) == [("a", "b"), ("c", "d")]


def test_writes_one_byte_order_mark(session, tmp_path):
    text = "".join(f"{number},née\n" for number in range(30000))
    (tmp_path / "data").write_bytes(text.encode("utf-16-be"))
    attach(session, tmp_path, "a int, b string", LAZY, COMMAS, "'serialization.encoding'='UTF-16'")
    session.run("INSERT OVERWRITE TABLE t SELECT * FROM t")
    assert only_file(tmp_path).read_bytes().decode("utf-16") == text


@pytest.mark.parametrize(
    ("kind", "contents", "said"),
    [
        ("LazySimple", b"1;2\n", "field delimiter"),
        ("LazySimple", b'1,"2"\n', "OpenCSVSerde"),
        ("LazySimple", b"1,2\n\n3,4\n", "blank lines"),
        ("LazySimple", b"1,2\n" * 50 + b",\r\n,\r\n", "nothing but delimiters"),
        ("CSV", b"1,2\n  \n3,4\n", "blank lines"),
        ("CSV", b'"A",b\n1,2\n', "skip.header.line.count"),
        ("CSV", b"1,n\xe9e\n", "serialization.encoding"),
        ("JSON", b'{"a":"many"}\n', "'many'"),
        ("Regex", b"1\n", "input.regex"),
    ],
)
def test_the_log_tells_of_a_likely_misreading(server, session, database, tmp_path, kind, contents, said):
    (tmp_path / "data").write_bytes(contents)
    attach(session, tmp_path, "a int, b string", SAVED[kind][0], *SAVED[kind][1])
    assert said in log_of_reading(server, database)


def test_the_log_tells_of_semicolons_among_decimal_commas(server, session, database, tmp_path):
    (tmp_path / "data").write_text("1;2,50;x\n")
    attach(session, tmp_path, STRINGS, CSV)
    assert "another field delimiter" in log_of_reading(server, database)


def test_json_is_written_in_utf8_whatever_is_declared(session, tmp_path):
    (tmp_path / "saved.json").write_bytes(b'{"s":"n\xe9e"}\n')
    attach(session, tmp_path, "s string", JSON, "'serialization.encoding'='ISO-8859-1'")
    session.run("INSERT OVERWRITE TABLE t SELECT * FROM t")
    assert only_file(tmp_path).read_bytes() == '{"s":"née"}\n'.encode()
    assert rows(session) == [("née",)]


def test_the_log_tells_of_a_header_in_another_order(server, session, database, tmp_path):
    (tmp_path / "data").write_text("b,a,c\n1,2,3\n")
    attach(session, tmp_path, STRINGS, CSV, "'skip.header.line.count'='1'")
    assert "by place" in log_of_reading(server, database)


# Codecs


def framed(name):
    """Hadoop's frames, each here of two chunks."""

    def compress(data):
        out = b""
        for at in range(0, len(data), 200000):
            frame = data[at : at + 200000]
            out += struct.pack(">I", len(frame))
            for part in filter(None, (frame[:999], frame[999:])):
                chunk = pa.compress(part, name, asbytes=True)
                out += struct.pack(">I", len(chunk)) + chunk
        return out

    def decompress(data):
        file, out = io.BytesIO(data), b""
        while sizes := file.read(8):
            n_plain, n_packed = struct.unpack(">II", sizes)
            out += pa.decompress(file.read(n_packed), n_plain, name, asbytes=True)
        return out

    return compress, decompress


def inflate_all(data):
    stream = zlib.decompressobj()
    return stream.decompress(data) + inflate_all(stream.unused_data) if data else b""


CODECS = {
    "Default": (".deflate", zlib.compress, inflate_all),
    "Gzip": (".gz", lambda data: gzip.compress(data, 1), gzip.decompress),
    "BZip2": (".bz2", bz2.compress, bz2.decompress),
    "Snappy": (".snappy", *framed("snappy")),
    "Lz4": (".lz4", *framed("lz4_raw")),
    "ZStandard": (
        ".zst",
        lambda data: pa.compress(data, "zstd", asbytes=True),
        lambda data: pa.CompressedInputStream(pa.BufferReader(data), "zstd").read(),
    ),
}


@pytest.mark.parametrize("codec", [pytest.param(name, marks=pytest.mark.sample) for name in CODECS])
def test_codecs_both_ways(session, tmp_path, codec):
    suffix, compress, decompress = CODECS[codec]
    n_rows = 300000 if codec == "Gzip" else 40000  # past what is inflated whole
    text = "".join(f"{number},word {number * number}\n" for number in range(n_rows)).encode()
    (tmp_path / f"data{suffix}").write_bytes(compress(text[:5001]) + compress(text[5001:]))
    attach(session, tmp_path, "a int, b string", LAZY, COMMAS)
    session.run(
        "SET hive.exec.compress.output=true",
        f"SET mapred.output.compression.codec=org.apache.hadoop.io.compress.{codec}Codec",
        "INSERT OVERWRITE TABLE t SELECT * FROM t",
    )
    path = only_file(tmp_path)
    assert path.suffix == suffix
    assert decompress(path.read_bytes()) == text
    assert rows(session, "SELECT count(b) FROM t") == [(str(n_rows),)]


@pytest.mark.sample
@pytest.mark.parametrize("codec", CODECS)
def test_a_damaged_stream_is_an_error(session, tmp_path, codec):
    suffix, compress, _ = CODECS[codec]
    whole = compress(b"1,a\n" * 2000)
    attach(session, tmp_path, "a int, b string", LAZY, COMMAS)
    for number, damaged in enumerate(
        [whole[:-1], whole[: len(whole) // 2], whole[:2], whole + b"junk", b"1,plain text\n"]
    ):
        path = tmp_path / f"{number}{suffix}"
        path.write_bytes(damaged)
        with pytest.raises(SqlError, match=f"{path} is damaged"):
            rows(session)
        path.unlink()


@pytest.mark.parametrize("codec", ["Gzip", "Default"])
def test_long_members_end_to_end(session, tmp_path, codec):
    suffix, compress, _ = CODECS[codec]
    member = compress(b"7,too much to inflate whole\n" * 200000)
    (tmp_path / f"data{suffix}").write_bytes(member * 3)
    attach(session, tmp_path, "a int, b string", LAZY, COMMAS)
    assert rows(session, "SELECT sum(a) FROM t") == [(str(7 * 600000),)]
    (tmp_path / f"wrong{suffix}").write_bytes(member[:-1] + bytes([member[-1] ^ 1]))
    with pytest.raises(SqlError, match=f"wrong{suffix} is damaged"):
        rows(session, "SELECT sum(a) FROM t")


@pytest.mark.parametrize("seam", [0, 1, 2], ids="seam at {}".format)
def test_threads_share_a_bzip2_file(session, tmp_path, seam):
    """Every stream, and so every range, starts at the same place in a line or in its CRLF."""
    rng = random.Random(1)
    line = b"\r\n1," + base64.b64encode(rng.randbytes(600))
    text = (
        line[seam:]
        + b"".join(line[:4] + base64.b64encode(rng.randbytes(600)) for _ in range(99))
        + line[:seam]
    )
    n_streams = 220
    whole = bz2.compress(b"\xef\xbb\xbfa,b" + line[:seam]) + bz2.compress(text) * n_streams
    path = tmp_path / "data.bz2"
    path.write_bytes(whole + bz2.compress(line[seam:] + b"\r\n\r\n"))
    assert len(whole) > 12 << 20
    n_rows = 100 * n_streams + 1
    query = "SELECT count(*), sum(a), sum(length(b)) FROM t"
    for serde in (LAZY, MULTI):
        attach(session, tmp_path, "a int, b string", serde, COMMAS, "'skip.header.line.count'='1'")
        assert rows(session, query) == [(str(n_rows), str(n_rows), str(800 * n_rows))]
    first_of_range = whole.index(b"1AY&SY", 4 << 20)
    path.write_bytes(whole[:first_of_range] + b"?" + whole[first_of_range + 1 :] + bz2.compress(b"\n"))
    with pytest.raises(SqlError, match="is damaged"):
        rows(session, query)
