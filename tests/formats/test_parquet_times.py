"""Calendars and time zones in Parquet, and what Hive makes of skep's files."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from formats.test_parquet import attach, written_files
from harness.servers import Hive, Skep

MOMENTS = [
    "0001-01-01 00:00:00",
    "1012-02-21 07:15:11.123",
    "1582-10-04 12:59:59.999999999",
    "1582-10-15 00:00:00",
    "1883-01-01 12:00:00",
    "2020-07-01 12:00:00",
    "2020-11-01 01:30:00",
    "9999-12-31 12:59:59.999999999",
]
# What the hybrid calendar and the clocks of Los Angeles skip, and what Hive makes of it.
SKIPPED = {
    "1582-10-05 12:00:00": "1582-10-15 12:00:00",
    "1582-10-14 12:00:00": "1582-10-24 12:00:00",
    "2020-03-08 02:30:00": "2020-03-08 03:30:00",
}
COLUMNS = "t timestamp, d date"


def insert(session, folder, moments, columns=COLUMNS):
    attach(session, folder, columns)
    session.run("INSERT INTO t VALUES " + ", ".join(f"('{moment}', '{moment[:10]}')" for moment in moments))


def as_rows(moments):
    return [(moment, moment[:10]) for moment in moments]


def write_as(path, table, writer, **keys):
    """Writes through pyarrow, and then changes the writer's name."""
    with pq.ParquetWriter(
        path, table.schema, use_deprecated_int96_timestamps=True, store_schema=False
    ) as file:
        file.write(table)
        file.add_key_value_metadata(keys)
    name = pq.read_metadata(path).created_by
    path.write_bytes(path.read_bytes().replace(name.encode(), writer.ljust(len(name)).encode()))


JAVA, SPARK = "parquet-mr version 1.8.1", "org.apache.spark."


@pytest.mark.parametrize(
    ("writer", "keys", "setting", "expected"),
    [
        (JAVA, {}, "", ("1012-02-21 07:00:00", "1012-02-21")),
        (JAVA, {}, "date.proleptic.gregorian.default=true", ("1012-02-21 07:00:00", "1012-02-27")),
        (JAVA, {}, "timestamp.legacy.conversion.enabled=false", ("1012-02-21 07:07:02", "1012-02-21")),
        (JAVA, {"writer.time.zone": "Asia/Tokyo"}, "", ("1012-02-22 00:18:59", "1012-02-21")),
        (JAVA, {"writer.date.proleptic": "true"}, "", ("1012-02-21 07:00:00", "1012-02-27")),
        (JAVA, {SPARK + "version": "3.5.0"}, "", ("1012-02-27 07:00:00", "1012-02-27")),
        (JAVA, {SPARK + "version": "2.4.8"}, "", ("1012-02-21 07:00:00", "1012-02-21")),
        ("impala", {}, "", ("1012-02-27 15:00:00", "1012-02-27")),
        ("impala", {}, "timestamp.skip.conversion=false", ("1012-02-27 07:00:00", "1012-02-27")),
        (
            "skep version 0.1.0",
            {"writer.time.zone": "UTC", "writer.date.proleptic": "true"},
            "",
            ("1012-02-27 15:00:00", "1012-02-27"),
        ),
    ],
)
def test_the_writer_decides_the_calendar_and_the_zone(session, tmp_path, writer, keys, setting, expected):
    moment = datetime.datetime(1012, 2, 27, 15)
    write_as(tmp_path / "data", pa.table({"t": [moment], "d": [moment.date()]}), writer, **keys)
    attach(session, tmp_path, COLUMNS)
    session.run(
        "SET hive.local.time.zone=America/Los_Angeles", *[f"SET hive.parquet.{setting}"] * bool(setting)
    )
    assert session.execute("SELECT * FROM t").rows == [expected]


@pytest.mark.sample
@pytest.mark.parametrize(("zone", "noon"), [("UTC", 12), ("America/Los_Angeles", 19)])
def test_every_moment_is_kept_in_the_zone_of_the_machine(tmp_path, monkeypatch, zone, noon):
    monkeypatch.setenv("TZ", zone)
    moments = sorted([*MOMENTS, *SKIPPED, "1582-10-04 23:59:59", "1582-10-14 23:59:59"])
    with Skep(tmp_path / "skep") as server, server.session() as session:
        insert(session, tmp_path / "t", moments)
        session.run("SET hive.local.time.zone=Asia/Tokyo")
        assert session.execute("SELECT * FROM t ORDER BY t").rows == as_rows(moments)
    stored = pq.read_table(written_files(tmp_path / "t"), coerce_int96_timestamp_unit="us")["t"]
    assert pa.scalar(datetime.datetime(2020, 7, 1, noon)) in stored


def test_dates_may_be_written_in_the_hybrid_calendar(session, tmp_path):
    session.run("SET hive.parquet.date.proleptic.gregorian=false")
    insert(session, tmp_path, MOMENTS[1:2])
    assert session.column("SELECT d FROM t WHERE d = '1012-02-21'") == ["1012-02-21"]
    assert pq.read_table(written_files(tmp_path))["d"].to_pylist() == [datetime.date(1012, 2, 27)]


@pytest.mark.parametrize(
    ("unit", "expected"),
    [("millis", [-1, 253402300799000]), ("micros", [-1, 253402300799000000]), ("nanos", [-1, None])],
)
def test_timestamps_may_be_written_as_int64(session, tmp_path, unit, expected):
    session.run("SET hive.parquet.write.int64.timestamp=true", f"SET hive.parquet.timestamp.time.unit={unit}")
    insert(session, tmp_path, ["1969-12-31 23:59:59.999999999", "9999-12-31 23:59:59"])
    stored = pq.read_table(written_files(tmp_path))["t"]
    assert stored.type.tz is None and stored.cast(pa.int64()).to_pylist() == expected
    attach(session, tmp_path, "t bigint")
    assert session.column("SELECT t FROM t") == [value and str(value) for value in expected]


@pytest.mark.full
@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles"])
def test_hive_and_skep_read_each_other(tmp_path, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    monkeypatch.setenv("_JAVA_OPTIONS", f"-Duser.timezone={zone}")
    with (
        Skep(tmp_path / "skep") as skep,
        Hive(tmp_path / "hive") as hive,
        skep.session() as ours,
        hive.session() as theirs,
    ):
        for name, writer, reader in [("ours", ours, theirs), ("theirs", theirs, ours)]:
            insert(writer, tmp_path / name, MOMENTS)
            attach(reader, tmp_path / name, COLUMNS)
            assert reader.execute("SELECT * FROM t").rows == as_rows(MOMENTS)
        insert(ours, tmp_path / "skipped", SKIPPED)
        attach(theirs, tmp_path / "skipped", COLUMNS)
        moved = [new if zone != "UTC" or old < "2000" else old for old, new in SKIPPED.items()]
        assert theirs.column("SELECT t FROM t") == moved


@pytest.mark.full
def test_hive_reads_the_pages_codecs_and_decimals_of_skep(session, tmp_path):
    columns = "n int, price decimal({}), prices map<string,decimal(15,2)>, name string"
    queries = [
        "SELECT * FROM t WHERE n BETWEEN 7000 AND 7002",
        "SELECT n, price FROM t WHERE name = 'name 1234'",
        "SELECT count(*), sum(price), sum(prices['a']), max(name) FROM t WHERE n > 9000",
    ]
    with Hive(tmp_path / "hive") as hive, hive.session() as theirs:
        for codec in ["snappy", "lz4_raw", "zstd", "gzip"]:
            session.run(f"SET parquet.compression={codec}", "SET parquet.page.row.count.limit=1000")
            attach(session, tmp_path / codec, columns.format("7,2"))
            session.run(
                "INSERT INTO t SELECT pos, pos / 4 - 9, map('a', CAST(pos / 8 AS DECIMAL(15,2))),"
                " concat('name ', pos) FROM (SELECT posexplode(split(space(9999), ' '))) t"
            )
            for each in (session, theirs):
                attach(each, tmp_path / codec, columns.format("9,3"))
            for sql in queries:
                assert theirs.execute(sql).rows == session.execute(sql).rows, sql
