"""Avro through the server. The oracle is fastavro, or for types and times, Hive 4.1."""

import datetime
import decimal
import json
import random

import fastavro
import pytest
from binary_samples import (
    COLUMNS,
    ROWS,
    attach,
    check_damage,
    check_many_blocks,
    create_source,
    error_of,
    only_file,
    rows,
)

AVRO = "STORED AS AVRO"


def record(name="row", /, **fields):
    """A field is given by its type, or by its type and a dictionary of what else it has."""
    described = [kind if isinstance(kind, tuple) else (kind, {}) for kind in fields.values()]
    members = [
        {"name": key, "type": kind, **more} for key, (kind, more) in zip(fields, described, strict=True)
    ]
    return {"type": "record", "name": name, "fields": members}


def enum(*symbols, **more):
    return {"type": "enum", "name": "suit", "symbols": symbols, **more}


def array(items):
    return {"type": "array", "items": items}


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


def write(path, schema, records, **options):
    with path.open("wb") as file:
        fastavro.writer(file, json.loads(json.dumps(schema)), records, **options)


def read(path, schema=None):
    with path.open("rb") as file:
        return list(fastavro.reader(file, schema and json.loads(json.dumps(schema))))


def attach_schema(session, folder, schema):
    attach(session, folder, "", AVRO, f"'avro.schema.literal'='{json.dumps(schema)}'".replace("\\", "\\\\"))


def types(session):
    return [row[1].strip() for row in session.execute("DESCRIBE t").rows]


@pytest.mark.sample
def test_every_type_and_damage(session, tmp_path):
    create_source(session, tmp_path / "source")
    attach(session, tmp_path / "t", COLUMNS, AVRO)
    session.run("INSERT INTO t SELECT * FROM source")
    assert rows(session) == ROWS
    first, _, nulls, _ = read(only_file(tmp_path / "t"))
    assert list(first.values()) == [
        *(1, True, -128, -32768, -(2**31), -(2**63), 1.5, -1e-300, decimal.Decimal("-1234567.89")),
        *(decimal.Decimal(f"-{'9' * 28}.{'9' * 10}"), "é书 and more than twelve", "abcde", "a", b"\0\xff"),
        *(datetime.date(1500, 2, 28), datetime.datetime(1500, 1, 1, 1, 2, 3, 4000, datetime.UTC)),
        *([1, None, -113], {"k": [1.5, 2.5], "j": []}, {"k": "k", "q": {"z": datetime.date(2024, 2, 29)}}, 7),
    ]
    assert set(nulls.values()) == {3, None}
    check_damage(session, tmp_path / "t", 150)


def test_types_of_a_schema(session, tmp_path):
    fixed = {"type": "fixed", "name": "four", "size": 4, "logicalType": "decimal", "precision": 5, "scale": 2}
    attach_schema(
        session,
        tmp_path,
        record(
            Micros=logical("long", "timestamp-micros"),
            f=fixed,
            again="four",
            n="null",
            u=["int"],
            v=["int", "null", "string"],
            r=["null", record("inner", Xy="int")],
            e=enum("a"),
            c=logical("string", "char", maxLength=3),
            d=logical("bytes", "decimal", precision="4", scale="1"),
        ),
    )
    assert types(session) == [
        *("bigint", "binary", "binary", "void", "uniontype<int>", "uniontype<int,string>"),
        *("struct<xy:int>", "string", "char(3)", "decimal(4,1)"),
    ]


@pytest.mark.parametrize(
    ("columns", "schema", "message"),
    [
        ("m map<int,int>", None, "keys of a map"),
        ("`a b` int", None, "'a b'"),
        ("", "int", "needs a record"),
        ("", record(next=["null", "row"]), "recursive"),
        ("", record(a="nothing"), "no type is called nothing"),
        ("", record(a=["int", "int"]), "two branches"),
        ("", record(a=logical("bytes", "decimal", precision=39)), "precision"),
    ],
)
def test_what_avro_or_hive_cannot_hold(session, columns, schema, message):
    definition = (
        f"({columns}) {AVRO}"
        if columns
        else f"{AVRO} TBLPROPERTIES ('avro.schema.literal'='{json.dumps(schema)}')"
    )
    assert message in error_of(session, f"CREATE TABLE t {definition}")


def test_a_schema_that_doubles_at_each_level_is_refused(session):
    schema = record("r0", a="int")
    for level in range(1, 60):
        schema = record(f"r{level}", a=schema, b=f"r{level - 1}")
    sql = f"CREATE TABLE t {AVRO} TBLPROPERTIES ('avro.schema.literal'='{json.dumps(schema)}')"
    assert "too large" in error_of(session, sql)


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "bzip2", "xz", "zstandard"])
def test_codecs(session, tmp_path, codec):
    attach(session, tmp_path, "i bigint, s string", AVRO)
    session.run("SET hive.exec.compress.output=true", f"SET avro.output.codec={codec}")
    session.run(
        "INSERT INTO t SELECT pos, repeat('a', pos % 99) FROM (SELECT posexplode(split(space(8999), ' '))) n"
    )
    expected = [{"i": i, "s": "a" * (i % 99)} for i in range(9000)]
    with only_file(tmp_path).open("rb") as file:
        reader = fastavro.reader(file)
        assert reader.codec == codec
        if codec in ("null", "deflate", "bzip2", "xz"):  # It needs other packages for the rest.
            assert list(reader) == expected
            write(tmp_path / "theirs", record(i="long", s="string"), expected, codec=codec, sync_interval=999)
    assert set(rows(session)) == {(str(row["i"]), row["s"]) for row in expected}


def random_value(rng, kind):
    if isinstance(kind, list):
        return random_value(rng, rng.choice(kind))
    if isinstance(kind, str):
        numbers = {"int": rng.getrandbits(rng.randrange(32)), "long": -rng.getrandbits(rng.randrange(64))}
        return {"null": None, "string": "é" * rng.randrange(80), "boolean": rng.random() < 0.5, **numbers}[
            kind
        ]
    if kind["type"] == "record":
        return {field["name"]: random_value(rng, field["type"]) for field in kind["fields"]}
    if kind["type"] == "enum":
        return rng.choice(kind["symbols"])
    items = [random_value(rng, kind.get("items") or kind["values"]) for _ in range(rng.randrange(4))]
    return items if kind["type"] == "array" else {f"k{i}": item for i, item in enumerate(items)}


@pytest.mark.sample
def test_resolution_and_rewriting_agree_with_fastavro(session, tmp_path):
    skipped = {"type": "map", "values": ["null", array("string"), "long"]}
    written = record("inner", gone=skipped, a=["int", "null"], old="string", e=enum("x", "y", "z"))
    writer = record(
        gone=array(["boolean", "string"]),
        id="int",
        items=array(["null", written]),
        m={"type": "map", "values": ["null", "int", "long"]},
        tail="long",
    )
    wanted = record(
        "inner",
        e=enum("z", "x", default="z"),
        new=("string", {"aliases": ["old"]}),
        a=["null", "long"],
        added=(array(record("pair", k="string", v="int")), {"default": [{"k": "d", "v": 1}]}),
    )
    reader = record(
        items=array(["null", wanted]),
        id="long",
        m={"type": "map", "values": ["long", "null"]},
        tail="long",
        n=(["null", "int"], {"default": None}),
        s=("string", {"default": "é"}),
    )
    rng = random.Random(1)
    write(
        tmp_path / "data",
        writer,
        [random_value(rng, writer) | {"id": i} for i in range(5000)],
        sync_interval=5000,
    )
    expected = read(tmp_path / "data", reader)
    attach_schema(session, tmp_path, reader)

    def found(condition):
        rows = session.execute(f"SELECT items, id, m, tail, n, s FROM t WHERE {condition} ORDER BY id").rows
        return [
            {"items": json.loads(items), "id": int(i), "m": json.loads(m), "tail": int(tail), "n": n, "s": s}
            for items, i, m, tail, n, s in rows
        ]

    session.run("SET hive.llap.io.enabled=false")
    assert found("true") == expected
    assert found("id % 100 = 7") == expected[7::100]
    session.run("INSERT OVERWRITE TABLE t SELECT * FROM t ORDER BY id")
    assert read(only_file(tmp_path)) == expected


def test_promotions_unions_and_defaults(session, tmp_path):
    writer = record(
        f="int",
        d="float",
        b="string",
        u=["string", "int", "null"],
        w="int",
        Name="string",
        n=logical("bytes", "decimal", precision=9, scale=3),
    )
    write(
        tmp_path / "data",
        writer,
        [
            {"f": 2**24 + 1, "d": 0.5, "b": "a", "u": 1, "w": 2, "Name": "x", "n": decimal.Decimal("1.255")},
            {"f": 1, "d": 2, "b": "", "u": "s", "w": 3, "Name": "y", "n": decimal.Decimal("1000.000")},
        ],
    )
    attach_schema(
        session,
        tmp_path,
        record(
            f="float",
            d="double",
            b="bytes",
            u=["null", "long", "string"],
            w=["string", "long"],
            name="string",
            n=logical("bytes", "decimal", precision=4, scale=2),
            raw=("bytes", {"default": "\xff"}),
            day=(logical("int", "date"), {"default": 1}),
            late=(["int", "null"], {"default": None}),
        ),
    )
    found = rows(session)
    assert [float(row[0]) for row in found] == [2**24, 1]
    assert [row[1:] for row in found] == [
        ("0.5", "61", "{0:1}", "{1:2}", "x", "1.26", "ff", "1970-01-02", None),
        ("2.0", "", '{1:"s"}', "{1:3}", "y", None, "ff", "1970-01-02", None),
    ]


def test_a_value_that_does_not_fit_is_an_error_once_it_is_read(session, tmp_path):
    writer = record(
        i="int", s=["null", "string"], nulls=["null", "string"], e=enum("x", "y"), self=["null", "row"]
    )
    row = {"i": 1, "s": "a", "nulls": None, "e": "y", "self": None}
    write(tmp_path / "data", writer, [row | {"self": row}])
    attach_schema(
        session, tmp_path, record(i="int", s="int", nulls=["null", "int"], e=enum("x"), absent="int")
    )
    assert session.execute("SELECT i, nulls FROM t").rows == [("1", None)]
    for column, message in [
        ("s", "found string, expecting int"),
        ("e", "symbol y"),
        ("absent", "no default"),
    ]:
        error = error_of(session, f"SELECT {column} FROM t")
        assert message in error and str(tmp_path / "data") in error


def test_values_that_a_schema_does_not_allow_are_not_written(session, tmp_path):
    attach_schema(
        session, tmp_path, record(i="int", e=enum("x"), f={"type": "fixed", "name": "two", "size": 2})
    )
    for values, message in [
        ("NULL, 'x', 'ab'", "Column i"),
        ("1, 'y', 'ab'", "'y'"),
        ("1, 'x', 'a'", "2 bytes"),
    ]:
        assert message in error_of(session, f"INSERT INTO t VALUES ({values})")
    session.run("INSERT INTO t VALUES (1, 'x', 'ab')")
    assert read(only_file(tmp_path)) == [{"i": 1, "e": "x", "f": b"ab"}]


PACIFIC = {"writer.time.zone": "US/Pacific"}


@pytest.mark.parametrize(
    ("metadata", "setting", "expected"),
    [
        ({}, None, "1012-02-21 1012-02-22 00:08:09 2019-01-01 08:30:30.111"),
        ({}, "timestamp.skip.conversion", "1012-02-21 1012-02-21 15:08:09 2018-12-31 23:30:30.111"),
        (PACIFIC, None, "1012-02-21 1012-02-21 07:15:11 2018-12-31 15:30:30.111"),
        (PACIFIC, "proleptic.gregorian.default", "1012-02-27 1012-02-27 07:15:11 2018-12-31 15:30:30.111"),
        (
            PACIFIC | {"writer.zone.conversion.legacy": "true", "writer.proleptic": "true"},
            None,
            "1012-02-27 1012-02-27 07:08:09 2018-12-31 15:30:30.111",
        ),
    ],
)
def test_the_writers_zone_and_calendar(session, tmp_path, metadata, setting, expected):
    millis = logical("long", "timestamp-millis")
    write(
        tmp_path / "data",
        record(d=logical("int", "date"), old=millis, new=millis),
        [{"d": -349846, "old": -30226639911000, "new": 1546299030111}],
        metadata=dict(metadata),
    )
    attach(session, tmp_path, "d date, old timestamp, new timestamp", AVRO)
    session.run(
        "SET hive.local.time.zone=Asia/Tokyo", *([f"SET hive.avro.{setting}=true"] if setting else [])
    )
    assert " ".join(rows(session)[0]) == expected


def test_a_schema_in_a_file_and_partitions_that_predate_it(session, tmp_path):
    schema = tmp_path / "row.avsc"
    schema.write_text("\ufeff/* A licence. */\r\n" + json.dumps(record(a="int", b="string")) + " // the end")
    session.run(
        f"CREATE TABLE t PARTITIONED BY (p int) {AVRO} TBLPROPERTIES ('avro.schema.url'='file://{schema}')",
        "INSERT INTO t PARTITION (p = 1) VALUES (1, 'x')",
    )
    assert rows(session) == [("1", "x", "1")]
    for default in (5, 6):
        schema.write_text(json.dumps(record(b="string", c=("int", {"default": default}), a="long")))
        assert rows(session) == [("x", str(default), "1", "1")]
    schema.write_text("a secret")
    error = error_of(session, "SELECT * FROM t")
    assert str(schema) in error and "secret" not in error


def test_many_blocks(session, tmp_path):
    check_many_blocks(session, tmp_path, AVRO)
