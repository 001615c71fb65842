"""Delimited text through the server. Expected values are Hive 4.1's, or else Python's."""

import datetime
import decimal
import gzip
import random

import pytest

from harness.client import UNSUPPORTED, SqlError


def attach(session, folder, columns, row_format="", properties=""):
    session.run(
        "DROP TABLE IF EXISTS t",
        f"CREATE EXTERNAL TABLE t ({columns}) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' {row_format}"
        f" LOCATION '{folder}'" + (f" TBLPROPERTIES ({properties})" if properties else ""),
    )


def rows(session):
    return session.execute("SELECT * FROM t").rows


def test_odd_fields_and_short_and_long_lines(session, tmp_path):
    (tmp_path / "data").write_bytes(
        b"1|true|1.5|abc  |YWJj|2020-01-02|2020-01-02 03:04:05\n\n"
        b" 2|TRUE| 1.555|abcdefg|a b|2020-1-2|2020-01-02T03:04:05\r"
        b"3.7|1|1e1|\\N|\\N|x|2020-01-02\n|||||||||\n5"
    )
    attach(session, tmp_path, "i int, b boolean, d decimal(5,2), v varchar(4), x binary, e date, m timestamp")
    assert rows(session) == [
        ("1", "true", "1.50", "abc ", b"abc".hex(), "2020-01-02", "2020-01-02 03:04:05"),
        (None,) * 7,
        (None, "true", "1.56", "abcd", b"a b".hex(), "2020-01-02", "2020-01-02 03:04:05"),
        ("3", None, "10.00", None, None, None, None),
        (None, None, None, "", "", None, None),
        ("5", *(None,) * 6),
    ]


def test_escapes(session, tmp_path):
    (tmp_path / "data").write_bytes(b"a\\|b|c\\\\|d\\ne\\rf\n\\N|\\\\N|x\\\nq\\")
    attach(session, tmp_path, "a string, b string, c string", r"ESCAPED BY '\\'")
    assert rows(session) == [("a|b", "c\\", "d\ne\rf"), (None, "\\N", "x\\"), ("q\\", None, None)]


def spell_number(rng):
    digits = "".join(rng.choices("0123456789", k=rng.randrange(1, 21)))
    fraction = "." + "".join(rng.choices("0123456789", k=rng.randrange(1, 9)))
    text = rng.choice(["", "", "-", "+"]) + digits[: rng.choice([2, 8, 20])] + rng.choice(["", fraction])
    if rng.random() < 0.9:
        return text, decimal.Decimal(text)
    place = rng.randrange(len(text))
    return text[:place] + rng.choice("/:xé") + text[place + 1 :], None


@pytest.mark.sample
def test_numbers_in_any_spelling(session, tmp_path):
    rng = random.Random(1)
    spelled = [spell_number(rng) for _ in range(5000)] + [("-", None), ("--1", None), ("", None)]
    limits = {"smallint": 2**15, "bigint": 2**63}
    decimals = [(5, 0), (9, 2), (18, 7), (18, 8), (25, 3)]
    types = [*limits, *(f"decimal({precision},{scale})" for precision, scale in decimals)]
    (tmp_path / "data").write_text("".join("|".join([text] * len(types)) + "\n" for text, _ in spelled))
    attach(session, tmp_path, ", ".join(f"c{index} {name}" for index, name in enumerate(types)))
    context = decimal.Context(prec=40, rounding=decimal.ROUND_HALF_UP)
    for (text, number), row in zip(spelled, rows(session), strict=True):
        expected = [None] * len(types)
        if number is not None:
            expected = [int(number) if -limit <= int(number) < limit else None for limit in limits.values()]
            for precision, scale in decimals:
                rounded = context.quantize(number, decimal.Decimal(f"1e-{scale}"))
                expected.append(rounded if abs(rounded) < 10 ** (precision - scale) else None)
        assert [value and decimal.Decimal(value) for value in row] == expected, text


def test_dates(session, tmp_path):
    dates = [str(datetime.date.fromordinal(day)) for day in range(1, 3_652_000, 367)]
    (tmp_path / "data").write_text("\n".join([*dates, "2020/01/02", "2020-0x-02"]))
    attach(session, tmp_path, "d date")
    assert session.column("SELECT d FROM t") == [*dates, None, None]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["data", "data.gz"])
def test_files_as_people_save_them(session, tmp_path, name, line_end):
    expected = [(str(number), f"née {number}") for number in range(9000)]
    text = line_end.join(["id|name", *map("|".join, expected)]).encode("utf-8-sig")
    members = gzip.compress(text[:999]) + gzip.compress(text[999:])
    (tmp_path / name).write_bytes(members if name.endswith(".gz") else text)
    attach(session, tmp_path, "id int, name string", properties="'skip.header.line.count'='1'")
    assert rows(session) == expected


def test_null_text_footer_and_a_last_column_that_takes_the_rest(session, tmp_path):
    (tmp_path / "data").write_text("none|a|b\n\\N|none\ntotal|2\n")
    properties = "'skip.footer.line.count'='1', 'serialization.last.column.takes.rest'='true'"
    attach(session, tmp_path, "a string, b string", "NULL DEFINED AS 'none'", properties)
    assert rows(session) == [(None, "a|b"), ("\\N", None)]


@pytest.mark.parametrize(
    ("name", "contents", "complaint"),
    [
        ("data.gz", gzip.compress(b"1\n" * 999)[:-9], "damaged"),
        ("data", gzip.compress(b"1\n"), "compressed"),
        ("data.lzo", b"\x89LZO", "lzo"),
        ("data.csv", b"PK\x03\x04\x14\x00", "Excel"),
        ("data", b"PAR1\x15\x00", "Parquet"),
    ],
    ids=["cut short", "misnamed", "LZO", "workbook", "Parquet"],
)
def test_what_is_not_text_is_never_read_as_text(session, tmp_path, name, contents, complaint):
    (tmp_path / name).write_bytes(contents)
    attach(session, tmp_path, "a int")
    with pytest.raises(SqlError, match=complaint) as refusal:
        rows(session)
    assert str(tmp_path / name) in str(refusal.value)


def test_a_property_that_is_not_built_is_refused_by_name(session, tmp_path):
    (tmp_path / "data").write_text("1\n")
    with pytest.raises(SqlError, match="line.delim") as refusal:
        attach(session, tmp_path, "a string", properties="'line.delim'='#'")
        rows(session)
    assert refusal.value.state == UNSUPPORTED


def test_writes_the_bytes_that_hive_writes(session, tmp_path):
    attach(session, tmp_path, "c char(3), x binary, d decimal(5,2), f float, b boolean, m timestamp, n int")
    session.run(
        "INSERT INTO t SELECT 'a', CAST('abc' AS binary), 1.5, 1e10, true,"
        " TIMESTAMP '2020-01-01 00:00:00.5', NULL"
    )
    [path] = [path for path in tmp_path.iterdir() if path.is_file()]
    assert path.read_bytes() == b"a  |YWJj|1.50|1.0E10|true|2020-01-01 00:00:00.5|\\N\n"


def test_a_delimiter_in_a_value_is_escaped_or_refused(session, tmp_path):
    insert = r"INSERT INTO t VALUES ('a|b', 'c\nd\\')"
    attach(session, tmp_path, "a string, b string")
    with pytest.raises(SqlError, match="column a .*ESCAPED BY"):
        session.run(insert)
    attach(session, tmp_path, "a string, b string", r"ESCAPED BY '\\'")
    session.run(insert)
    assert rows(session) == [("a|b", "c\nd\\")]


NESTED_COLUMNS = "a array<int>, m map<string,int>, s struct<i:int,t:string>, aa array<array<string>>"
NESTED_FORMAT = "COLLECTION ITEMS TERMINATED BY ',' MAP KEYS TERMINATED BY ':'"


def test_odd_nested_fields(session, tmp_path):
    (tmp_path / "data").write_text(
        "1,2,\\N,x,|a:1,b,a:2,\\N:3,c:\\N,d:4:5,|1,x,y|a:b,c,,\\N\n|||\n\\N|\\N|\\N|\\N\n,|:|\\N,|:\n"
    )
    attach(session, tmp_path, NESTED_COLUMNS, NESTED_FORMAT)
    assert rows(session) == [
        (
            "[1,2,null,null,null]",
            '{"a":1,"b":null,"c":null,"d":null,"":null}',
            '{"i":1,"t":"x"}',
            '[["a","b"],["c"],[],null]',
        ),
        ("[]", "{}", '{"i":null,"t":null}', "[]"),
        (None,) * 4,
        ("[null,null]", '{"":null}', '{"i":null,"t":""}', '[["",""]]'),
    ]


def test_only_separators_that_would_cut_a_value_need_escaping(session, tmp_path):
    columns = "s string, m map<string,string>, u uniontype<int,string>"
    attach(session, tmp_path, columns, NESTED_FORMAT)
    session.run("INSERT INTO t SELECT 'a,b', map('k', 'http://x'), create_union(1, 1, 'c,d')")
    insert = "INSERT INTO t SELECT 'z', map('k:1', 'a,b'), create_union(0, 1, 'x')"
    with pytest.raises(SqlError, match="column m"):
        session.run(insert)
    attach(session, tmp_path, columns, r"ESCAPED BY '\\' " + NESTED_FORMAT)
    session.run(insert)
    assert sorted(rows(session)) == [
        ("a,b", '{"k":"http://x"}', '{1:"c,d"}'),
        ("z", '{"k:1":"a,b"}', "{0:1}"),
    ]


@pytest.mark.parametrize(("encoding", "word"), [("ISO8859_1", "née"), ("GBK", "亅中")])
def test_other_encodings(session, tmp_path, encoding, word):
    """The second byte of 亅 is the delimiter's."""
    expected = [(str(number), word * 3) for number in range(9000)]
    text = "\n".join([*map("|".join, expected), "footer"])
    (tmp_path / "data.gz").write_bytes(gzip.compress(text.encode(encoding)))
    properties = f"'serialization.encoding'='{encoding}', 'skip.footer.line.count'='1'"
    attach(session, tmp_path, "id int, name string", properties=properties)
    assert rows(session) == expected
    session.run(f"INSERT OVERWRITE TABLE t VALUES (1, '{word}')")
    [path] = [path for path in tmp_path.iterdir() if path.is_file()]
    assert path.read_bytes() == f"1|{word}\n-\n".encode(encoding)
    with pytest.raises(SqlError, match=r"U\+0E01"):
        session.run("INSERT INTO t VALUES (1, 'ก')")


def test_timestamp_formats_and_extended_booleans(session, tmp_path):
    (tmp_path / "data").write_text(
        "02/03/2020, 04:05|t\n1577836800123|0\n1577836800123.5|x\n2020-01-02 03:04:05|TRUE\nx\n"
    )
    properties = r"'timestamp.formats'='dd/MM/yyyy\\, HH:mm,millis'"
    attach(session, tmp_path, "m timestamp, b boolean", properties=properties)
    assert session.column("SELECT m FROM t") == [
        "2020-03-02 04:05:00",
        "2020-01-01 00:00:00.123",
        "2020-01-01 00:00:00.123",
        "2020-01-02 03:04:05",
        None,
    ]
    assert session.column("SELECT b FROM t") == [None, None, None, "true", None]
    session.run("SET hive.lazysimple.extended_boolean_literal=true")
    assert session.column("SELECT b FROM t") == ["true", "false", None, "true", None]


@pytest.mark.parametrize("compresses", ["false", "true"])
def test_a_first_value_keeps_its_byte_order_mark(session, compresses):
    session.run(f"SET hive.exec.compress.output={compresses}", "CREATE TABLE t AS SELECT '\ufeffa' AS s")
    assert session.value("SELECT hex(s) FROM t") == "EFBBBF61"
