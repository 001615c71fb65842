"""The folders and files of transactional tables: what skep writes, read by Arrow, and the reverse."""

import contextlib
import random
import re
import sqlite3

import pyarrow as pa
import pytest
from pyarrow import orc

from harness.client import SqlError
from harness.shell import shell
from harness.transactions import FULL, INSERT_ONLY, folders, location
from harness.workloads import CONFIGURATIONS

BUCKET_0 = 1 << 29
EVENT = pa.schema(
    [
        ("operation", pa.int32()),
        ("originalTransaction", pa.int64()),
        ("bucket", pa.int32()),
        ("rowId", pa.int64()),
        ("currentTransaction", pa.int64()),
        ("row", pa.struct([("n", pa.int32())])),
    ]
)


def save(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    orc.write_table(table, path)


def save_events(folder, *events):
    rows = [dict(zip(EVENT.names, event, strict=True)) for event in events]
    save(folder / "bucket_00000", pa.Table.from_pylist(rows, EVENT))


def added(write, row, n):
    return 0, write, BUCKET_0, row, write, {"n": n}


def deleted(write, row, by):
    return 2, write, BUCKET_0, row, by, None


def plain(*numbers):
    return pa.table({"n": pa.array(numbers, pa.int32())})


def numbers(session, table="t"):
    return sorted(map(int, session.column(f"SELECT n FROM {table}")))


@pytest.fixture
def table(session):
    """The folder of an empty table `t` whose writes 1 to 6 have committed, but for 3, which aborted."""
    session.run(f"CREATE TABLE t (n INT) {FULL}")
    for write in range(1, 7):
        with contextlib.suppress(SqlError):
            session.run(
                f"INSERT INTO t SELECT 1 FROM (SELECT assert_true({write} <> 3) AS x) s WHERE x IS NOT NULL"
            )
    return location(session, "t")


@pytest.mark.sample
def test_what_each_statement_writes(session):
    session.run(
        f"CREATE TABLE t (n INT) {FULL}", "INSERT INTO t VALUES (5), (6)", "UPDATE t SET n = 7 WHERE n = 6"
    )
    folder = location(session, "t")
    assert folders(folder) == ["delete_delta_2_2_0", "delta_1_1_0", "delta_2_2_1"]
    events = {}
    for path in folder.glob("d*/bucket_00000"):
        assert (path.parent / "_orc_acid_version").read_text() == "2"
        file = orc.ORCFile(path)
        assert file.schema == EVENT
        notes = file.metadata[b"hive.acid.key.index"], file.metadata[b"hive.acid.stats"]
        events[path.parent.name] = [tuple(row.values()) for row in file.read().to_pylist()], *notes
    assert events == {
        "delta_0000001_0000001_0000": ([added(1, 0, 5), added(1, 1, 6)], b"1,536870912,1;", b"2,0,0"),
        "delete_delta_0000002_0000002_0000": ([deleted(1, 1, 2)], b"1,536870912,1;", b"0,0,1"),
        "delta_0000002_0000002_0001": ([(0, 2, BUCKET_0 + 1, 0, 2, {"n": 7})], b"2,536870913,0;", b"1,0,0"),
    }


def test_each_stripe_is_in_the_key_index(session):
    session.run(
        "CREATE TRANSACTIONAL TABLE t (n INT) STORED AS ORC TBLPROPERTIES ('orc.stripe.row.count' = '2')",
        "INSERT INTO t VALUES (1), (2), (3)",
    )
    [path] = location(session, "t").glob("delta*/bucket*")
    assert orc.ORCFile(path).metadata[b"hive.acid.key.index"] == b"1,536870912,1;1,536870912,2;"


@pytest.mark.sample
def test_aborted_and_future_writes_do_not_count_even_among_others(session, table):
    save_events(table / "delta_0000001_0000004", *(added(write, 0, write) for write in (1, 2, 3, 4)))
    save_events(table / "delete_delta_0000001_0000004", deleted(1, 0, by=3), deleted(2, 0, by=4))
    save_events(table / "delta_0000005_0000008", *(added(write, 0, write) for write in (5, 7)))
    save_events(table / "delete_delta_0000005_0000008", deleted(5, 0, by=8))
    save_events(table / "delta_0000009_0000009_0000", added(9, 0, 9))
    assert numbers(session) == [1, 4, 5]
    assert session.value("SELECT count(*) FROM t") == "3"


def test_the_folders_that_cover_others_are_read(session, table):
    save(table / "000000_0", plain(0))
    save_events(table / "delta_0000001_0000001_0000", added(1, 0, 1))
    assert numbers(session) == [0, 1]
    save_events(table / "base_0000002", added(2, 0, 2))
    save_events(table / "base_0000003", added(3, 0, 3))
    save_events(table / "base_0000006_v9999999", added(6, 0, 6))
    save_events(table / "delta_0000004_0000004_0000", added(4, 0, 40))
    save_events(table / "delta_0000004_0000004_0001", (0, 4, BUCKET_0 + 1, 0, 4, {"n": 41}))
    assert numbers(session) == [2, 40, 41]
    save_events(table / "delta_0000004_0000005", added(4, 0, 4), added(5, 0, 5))
    assert numbers(session) == [2, 4, 5]
    (table / "base_0000003" / "_metadata_acid").write_text('{"thisFileVersion":"0","dataFormat":"compacted"}')
    assert numbers(session) == [3, 4, 5]


@pytest.mark.sample
def test_files_without_events_are_numbered_by_bucket_and_name(session, table):
    for name, values in {"000000_0": (0, 1), "000000_0_copy_1": (2, 3), "000001_0": (4,)}.items():
        save(table / name, plain(*values))
    save(table / "delta_0000002_0000002_0001" / "000000_0", plain(5))
    save_events(table / "delete_delta_0000004_0000004_0000", deleted(0, 2, by=4))
    sql = "SELECT n, ROW__ID.writeid, ROW__ID.bucketid - 536870912, ROW__ID.rowid FROM t ORDER BY n"
    assert [tuple(map(int, row)) for row in session.execute(sql).rows] == [
        (0, 0, 0, 0),
        (1, 0, 0, 1),
        (3, 0, 0, 3),
        (4, 0, 1 << 16, 0),
        (5, 2, 1, 0),
    ]


@pytest.mark.parametrize(
    ("name", "events", "saying"),
    [
        ("delta_0000001_0000001/bucket_00000", [(1, 1, 0, 0, 1, {"n": 1})], "Hive 2"),
        ("delta_0000001_0000002/bucket_00000_flush_length", [], "streaming"),
        ("delta_0000001_0000001_0000/000000_0", [added(1, 0, 1)], "named as a plain file"),
        ("delete_delta_0000002_0000002_0000/bucket_00000", [deleted(1, None, by=2)], "has no rowId"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(session, table, name, events, saying):
    save(table / "000000_0", plain(1))
    save_events(table / "staged", *events)
    (table / name).parent.mkdir()
    (table / "staged" / "bucket_00000").rename(table / name)
    with pytest.raises(SqlError, match=saying):
        session.execute("SELECT n FROM t")


def test_conversion_renames_files_as_hive_needs(session):
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT) STORED AS ORC",
        "INSERT INTO t VALUES (1, 1), (2, 2)",
        "INSERT INTO t VALUES (3, 1), (4, 1)",
        "ALTER TABLE t SET TBLPROPERTIES ('transactional' = 'true')",
    )
    assert sorted(path.name for path in (location(session, "t") / "p=1").iterdir()) == [
        "000000_0",
        "000001_0",
    ]
    session.run("DELETE FROM t WHERE n = 3", "UPDATE t SET n = 20 WHERE p = 2")
    assert numbers(session) == [1, 4, 20]


def test_conversion_by_steps(session):
    session.run("CREATE TABLE t (n INT) STORED AS ORC", "INSERT INTO t VALUES (1)")
    session.run(f"ALTER TABLE t SET {INSERT_ONLY}", "INSERT INTO t VALUES (2), (3)")
    session.run("ALTER TABLE t SET TBLPROPERTIES ('transactional_properties' = 'default')")
    session.run("DELETE FROM t WHERE n = 2")
    assert numbers(session) == [1, 3]
    session.run("CREATE TABLE text (n INT)")
    with pytest.raises(SqlError, match="such as ORC"):
        session.run("ALTER TABLE text SET TBLPROPERTIES ('transactional' = 'true')")


def test_load_data(session, tmp_path):
    session.run(f"CREATE TABLE t (n INT) {FULL}", "INSERT INTO t VALUES (1)")
    save(tmp_path / "new" / "a.orc", plain(2, 3))
    save(tmp_path / "new" / "b.orc", plain(4))
    session.run(f"LOAD DATA INPATH '{tmp_path}/new' INTO TABLE t", "DELETE FROM t WHERE n = 3")
    assert numbers(session) == [1, 2, 4]
    assert not list((tmp_path / "new").iterdir())
    with pytest.raises(SqlError, match="created by Acid write"):
        session.run(f"LOAD DATA LOCAL INPATH '{location(session, 't')}/delta_0000001*' INTO TABLE t")
    save(tmp_path / "c.orc", plain(5))
    session.run(f"LOAD DATA LOCAL INPATH '{tmp_path}/c.orc' OVERWRITE INTO TABLE t")
    assert numbers(session) == [5]


def test_an_export_holds_the_rows_that_are_left(session, tmp_path):
    session.run(
        f"CREATE TABLE t (n INT) PARTITIONED BY (p INT) CLUSTERED BY (n) INTO 2 BUCKETS {FULL}",
        "INSERT INTO t VALUES (1, 1), (2, 1), (3, 1), (4, 2)",
        "DELETE FROM t WHERE n IN (2, 4)",
        f"EXPORT TABLE t TO '{tmp_path}/export'",
        f"IMPORT TABLE copy FROM '{tmp_path}/export'",
        f"IMPORT EXTERNAL TABLE outside FROM '{tmp_path}/export'",
        "DELETE FROM copy WHERE n = 1",
    )
    assert (numbers(session, "copy"), numbers(session, "outside")) == ([3], [1, 3])


def test_the_folders_of_another_table_are_not_taken_over(session):
    session.run(f"CREATE TABLE t (n INT) {FULL}", "INSERT INTO t VALUES (1)")
    session.run(f"CREATE TABLE parts (n INT) PARTITIONED BY (p INT) {FULL}")
    for sql in (
        "CREATE TRANSACTIONAL TABLE other (n INT) STORED AS ORC LOCATION '{}'",
        "ALTER TABLE parts ADD PARTITION (p = 1) LOCATION '{}'",
    ):
        with pytest.raises(SqlError, match="another transactional table"):
            session.run(sql.format(location(session, "t")))


def test_deletes_reach_a_partition_whose_name_is_not_canonical(session):
    session.run(
        f"CREATE TABLE t (n INT) PARTITIONED BY (p STRING) {FULL}",
        "INSERT INTO t VALUES (1, '01'), (2, '01')",
    )
    session.run("ALTER TABLE t PARTITION COLUMN (p INT)", "DELETE FROM t WHERE n = 1", "UPDATE t SET n = 3")
    assert session.execute("SELECT * FROM t").rows == [("3", "1")]


def test_only_settings_make_a_plain_table_transactional(session):
    def kind(definition):
        session.run("DROP TABLE IF EXISTS t", f"CREATE TABLE t (n INT) {definition}")
        return dict(session.execute("SHOW TBLPROPERTIES t").rows).get("transactional_properties")

    assert kind("STORED AS ORC") is None
    session.run("SET hive.create.as.acid=true")
    assert (kind("STORED AS ORC"), kind("")) == ("default", None)
    session.run("SET hive.create.as.insert.only=true")
    assert (kind(""), kind("TBLPROPERTIES ('transactional' = 'false')")) == ("insert_only", None)


@pytest.mark.parametrize("buckets", ["", "CLUSTERED BY (id) INTO 3 BUCKETS"], ids=["plain", "bucketed"])
@pytest.mark.parametrize(
    "configuration",
    [
        pytest.param("default", marks=[pytest.mark.sample, pytest.mark.threads]),
        pytest.param("spill", marks=pytest.mark.sample),
        "small-batches",
        "three-workers",
    ],
)
def test_random_changes_agree_with_sqlite(session, configuration, buckets):
    """There are enough rows for several stripes, windows and runs of ids."""
    choose = random.Random(configuration + buckets)
    model = sqlite3.connect(":memory:")
    model.execute("CREATE TABLE t (id INT PRIMARY KEY, v INT, p INT)")
    model.executemany("INSERT INTO t VALUES (?, ?, ?)", [(i, i % 97, i % 2) for i in range(20_000)])
    session.run(
        *CONFIGURATIONS[configuration],
        f"CREATE TRANSACTIONAL TABLE t (id INT, v INT) PARTITIONED BY (p INT) {buckets} STORED AS ORC "
        "TBLPROPERTIES ('orc.stripe.row.count' = '4500')",
        "CREATE VIEW ids AS SELECT pos AS id FROM (SELECT posexplode(split(space(24999), ' '))) s",
        "INSERT INTO t SELECT id, id % 97, id % 2 FROM ids WHERE id < 20000",
    )
    for step in choose.sample(["update", "delete", "merge"] * 2, 6):
        period, low = choose.randint(2, 30), choose.randrange(15_000)
        where = f"(id + v) % {period} = 0 OR id BETWEEN {low} AND {low + 300}"
        if step == "merge":
            session.run(
                f"MERGE INTO t USING (SELECT id FROM ids WHERE id % {period} = 1) s ON t.id = s.id "
                "WHEN MATCHED THEN UPDATE SET v = v + 1 "
                "WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0, s.id % 2)"
            )
            upsert = "INSERT INTO t VALUES (?, 0, ?) ON CONFLICT (id) DO UPDATE SET v = v + 1"
            model.executemany(upsert, [(i, i % 2) for i in range(1, 25_000, period)])
        else:
            sql = (
                f"UPDATE t SET v = v * 2 WHERE {where}"
                if step == "update"
                else f"DELETE FROM t WHERE {where}"
            )
            session.run(sql)
            model.execute(sql)
        for query in (
            "SELECT count(*) FROM t",
            f"SELECT p, count(*), sum(id * (v % 7)), min(id) FROM t WHERE id > {low} GROUP BY p ORDER BY p",
        ):
            assert session.execute(query).rows == [tuple(map(str, row)) for row in model.execute(query)], step


def test_update_counts(server, session, database):
    session.run(f"CREATE TABLE t (n INT) {FULL}", "INSERT INTO t VALUES (1), (2), (3), (4), (5)")
    script = (
        "UPDATE t SET n = n + 10 WHERE n > 1; DELETE FROM t WHERE n IN (1, 15); "
        "MERGE INTO t USING (SELECT explode(array(12, 13, 14, 15)) AS n) s ON t.n = s.n "
        "WHEN MATCHED AND s.n = 12 THEN DELETE WHEN MATCHED AND s.n = 13 THEN UPDATE SET n = 0 "
        "WHEN NOT MATCHED THEN INSERT VALUES (s.n)"
    )
    url = f"jdbc:hive2://127.0.0.1:{server.port}/{database}"
    said = shell("-u", url, "--showElapsedTime=false", "-e", script).stderr
    assert re.findall(r"(\d+) rows affected", said) == ["4", "2", "3"]
