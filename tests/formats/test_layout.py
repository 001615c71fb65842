"""Which files a write makes. Hive's own placement of rows is in tests/sql/bucket_hashes.test."""

import collections
import concurrent.futures
import re
from pathlib import Path

import pytest

from harness.client import SqlError

WAYS = {
    "default": [],
    "workers": ["SET skep.exec.workers.per.query=3"],
    "spill": ["SET skep.exec.spill.force=true"],
}


def numbers(n_rows):
    return f"(SELECT pos AS n FROM (SELECT posexplode(split(space({n_rows - 1}), ' '))) made) numbers"


def files(folder: Path):
    """As Hive lists them."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    )


def lines(path: Path):
    return [line.split("\x01") for line in path.read_text().splitlines()]


def bucket_of(path: Path):
    """By the patterns of Hive's splits, Hive's task outputs and Spark, which must agree."""
    patterns = (r"(\d+)_\d+.*", r".*?(\d+)(?:_\d{1,6})?(?:_copy_\d{1,6})?(?:\..*)?", r".*_(\d+)(?:\..*)?")
    [bucket] = {int(re.fullmatch(pattern, path.name)[1]) for pattern in patterns}
    return bucket


def create_buckets(session, folder, n_buckets, order="", keys=""):
    """Under the first hash, a whole number's bucket is its remainder."""
    session.run(
        f"CREATE TABLE t (n INT, r INT) {keys} CLUSTERED BY (n) {order} INTO {n_buckets} BUCKETS"
        f" LOCATION '{folder}' TBLPROPERTIES ('bucketing_version' = '1')"
    )


@pytest.mark.sample
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("order", ["", "SORTED BY (r DESC)"])
def test_a_file_for_each_bucket_of_each_partition(session, tmp_path, order, way):
    create_buckets(session, tmp_path, 37, order, "PARTITIONED BY (k INT)")
    session.run(f"CREATE TABLE source AS SELECT n FROM {numbers(20000)}", *WAYS[way])
    session.run("INSERT INTO t SELECT n, n * 7919 % 1000, n % 3 FROM source")
    assert len(files(tmp_path)) == 3 * 37
    for path in files(tmp_path):
        rows = [(int(n), int(r)) for n, r in lines(path)]
        k = int(path.parent.name.removeprefix("k="))
        assert sorted(n for n, _ in rows) == [n for n in range(bucket_of(path), 20000, 37) if n % 3 == k]
        assert not order or rows == sorted(rows, key=lambda row: -row[1])


@pytest.mark.full
def test_thousands_of_buckets(session, tmp_path):
    create_buckets(session, tmp_path, 6000)
    session.run(f"INSERT INTO t SELECT n, 0 FROM {numbers(60000)}")
    found = {bucket_of(path): [int(n) for n, _ in lines(path)] for path in files(tmp_path)}
    assert found == {bucket: list(range(bucket, 60000, 6000)) for bucket in range(6000)}


@pytest.mark.full
def test_a_sorted_bucket_larger_than_memory(session, tmp_path):
    create_buckets(session, tmp_path, 1, "SORTED BY (n DESC)")
    session.run(
        f"CREATE TABLE source AS SELECT n FROM {numbers(2000)}",
        "SET skep.exec.memory.limit=48MB",
        "INSERT INTO t SELECT b.n * 2000 + a.n, a.n FROM source a CROSS JOIN source b",
    )
    [path] = files(tmp_path)
    assert [int(n) for n, _ in lines(path)] == list(reversed(range(4_000_000)))


def test_names_are_never_used_again(session, tmp_path):
    create_buckets(session, tmp_path, 1)
    names = set()
    for verb in ("INTO", "INTO", "OVERWRITE TABLE"):
        session.run(f"INSERT {verb} t VALUES (1, 1)")
        names |= set(files(tmp_path))
    assert len(names) == 3


def test_a_partition_does_not_claim_buckets_that_its_old_files_lack(session):
    def n_buckets(k):
        rows = session.execute(f"DESCRIBE FORMATTED t PARTITION (k = {k})").rows
        return next(row[1].strip() for row in rows if row[0].startswith("Num Buckets"))

    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (k INT) CLUSTERED BY (n) INTO 2 BUCKETS",
        "INSERT INTO t VALUES (1, 1), (2, 2)",
        "ALTER TABLE t CLUSTERED BY (n) INTO 5 BUCKETS",
        "INSERT INTO t VALUES (3, 1)",
        "INSERT OVERWRITE TABLE t VALUES (4, 2)",
    )
    assert (n_buckets(1), n_buckets(2)) == ("-1", "5")
    assert session.column("SELECT n FROM t WHERE n IN (1, 2, 3, 4) ORDER BY n") == ["1", "3", "4"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("clause", ["DISTRIBUTE BY n % 50 SORT BY -n", "SORT BY n DESC"])
def test_a_sorted_file_for_each_reducer(session, tmp_path, clause, way):
    session.run(
        f"CREATE TABLE source AS SELECT n FROM {numbers(5000)}", "SET mapred.reduce.tasks=4", *WAYS[way]
    )
    session.run(
        f"INSERT OVERWRITE DIRECTORY '{tmp_path}' SELECT * FROM (SELECT n FROM source {clause}) inside"
    )
    assert [path.name for path in files(tmp_path)] == [f"00000{i}_0" for i in range(4)]
    written = [[int(n) for [n] in lines(path)] for path in files(tmp_path)]
    assert all(part == sorted(part, reverse=True) for part in written)
    assert sorted(n for part in written for n in part) == list(range(5000))
    assert "DISTRIBUTE" not in clause or sum(len({n % 50 for n in part}) for part in written) == 50


@pytest.mark.sample
def test_small_files_are_merged_in_each_partition(session, tmp_path):
    def write(*settings):
        session.run(
            *settings, f"INSERT OVERWRITE TABLE t SELECT n, n % 2 FROM {numbers(1000)} DISTRIBUTE BY n"
        )
        assert sorted(map(int, session.column("SELECT n FROM t WHERE k = n % 2"))) == list(range(1000))
        return set(collections.Counter(path.parent for path in files(tmp_path)).values())

    session.run(f"CREATE TABLE t (n INT) PARTITIONED BY (k INT) LOCATION '{tmp_path}'")
    assert write("SET mapred.reduce.tasks=6") == {6}
    assert write("SET hive.merge.tezfiles=true") == {1}
    assert write("SET hive.merge.size.per.task=500") <= {3, 4}
    assert write("SET hive.merge.smallfiles.avgsize=10") == {6}


@pytest.mark.parametrize("stored_as", ["TEXTFILE", "PARQUET", "ORC", "RCFILE", "SEQUENCEFILE", "AVRO"])
def test_concatenate_keeps_rows_and_their_order(session, tmp_path, stored_as):
    session.run(f"CREATE TABLE t (n INT, a ARRAY<STRING>) STORED AS {stored_as} LOCATION '{tmp_path}'")
    session.run(
        *(f"INSERT INTO t SELECT {n}, array('x', '{n}')" for n in (3, 1, 2)), "ALTER TABLE t CONCATENATE"
    )
    assert len(files(tmp_path)) == 1
    assert session.execute("SELECT * FROM t").rows == [(n, f'["x","{n}"]') for n in "312"]
    assert session.execute("SHOW TBLPROPERTIES t ('numRows')").rows[0][-1] == "3"


@pytest.mark.parametrize("stored_as", ["TEXTFILE", "PARQUET", "ORC", "RCFILE", "SEQUENCEFILE", "AVRO"])
def test_a_directory_in_each_format(session, tmp_path, stored_as):
    session.run(
        f"INSERT OVERWRITE DIRECTORY '{tmp_path}' STORED AS {stored_as} SELECT 1, 'a'",
        f"CREATE EXTERNAL TABLE t (`_col0` INT, `_col1` STRING) STORED AS {stored_as} LOCATION '{tmp_path}'",
    )
    assert session.execute("SELECT * FROM t").rows == [("1", "a")]


@pytest.mark.parametrize("stored_as", ["TEXTFILE", "ORC", "PARQUET"])
def test_concatenate_keeps_a_column_added_after_the_partition(session, stored_as):
    session.run(
        f"CREATE TABLE t (n INT) PARTITIONED BY (k INT) STORED AS {stored_as}",
        "INSERT INTO t VALUES (1, 0)",
        "ALTER TABLE t ADD COLUMNS (s STRING)",
        "INSERT INTO t VALUES (2, 'new', 0)",
        "ALTER TABLE t PARTITION (k = 0) CONCATENATE",
    )
    if stored_as == "TEXTFILE":  # As in Hive, its partition shows only the columns that it was given.
        session.run("ALTER TABLE t ADD COLUMNS (more INT) CASCADE")
    assert session.execute("SELECT n, s FROM t ORDER BY n").rows == [("1", None), ("2", "new")]


def test_concatenate_keeps_text_that_the_table_does_not_show(session, tmp_path):
    (tmp_path / "a").write_bytes(b"007,kept\n\\N\nmany\n")
    (tmp_path / "b").write_bytes(b"1.50,\xff,\\N")
    session.run(
        f"CREATE TABLE t (n INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '{tmp_path}'",
        "ALTER TABLE t CONCATENATE",
    )
    assert [path.read_bytes() for path in files(tmp_path)] == [b"007,kept\n\\N\nmany\n1.50,\xff,\\N\n"]
    session.run("ALTER TABLE t SET TBLPROPERTIES ('EXTERNAL' = 'TRUE', 'external.table.purge' = 'false')")
    with pytest.raises(SqlError, match="managed tables"):
        session.run("ALTER TABLE t CONCATENATE")


@pytest.mark.sample
def test_concatenate_keeps_buckets_and_their_order(session, tmp_path):
    create_buckets(session, tmp_path, 2, "SORTED BY (n)")
    session.run("INSERT INTO t VALUES (4, 0), (1, 0), (0, 0)", "INSERT INTO t VALUES (2, 0), (3, 0)")
    session.run("ALTER TABLE t CONCATENATE")
    assert [(bucket_of(path), [n for n, _ in lines(path)]) for path in files(tmp_path)] == [
        (0, ["0", "2", "4"]),
        (1, ["1", "3"]),
    ]
    files(tmp_path)[0].write_text("3\x01\n")  # Only a reader that trusts the buckets misses this.
    assert session.value("SELECT count(*) FROM t WHERE n = 3") == "1"


def test_skewed_values_keep_their_folders(session, tmp_path):
    session.run(
        "CREATE TABLE t (s STRING) PARTITIONED BY (k INT) SKEWED BY (s) ON ('a/b', 'c') STORED AS DIRECTORIES"
        f" LOCATION '{tmp_path}'",
        *["INSERT INTO t VALUES ('a/b', 1), ('d', 1), (NULL, 1), ('c', 2)"] * 2,
        "ALTER TABLE t PARTITION (k = 1) CONCATENATE",
    )
    assert [(str(path.parent.relative_to(tmp_path)), len(lines(path))) for path in files(tmp_path)] == [
        ("k=1/HIVE_DEFAULT_LIST_BUCKETING_DIR_NAME", 4),
        ("k=1/s=a%2Fb", 2),
        ("k=2/s=c", 1),
        ("k=2/s=c", 1),
    ]
    described = str(session.execute("DESCRIBE FORMATTED t PARTITION (k = 1)").rows)
    assert "k=1/s=a%2Fb" in described and "s=c" not in described


def test_concatenate_loses_no_row_that_others_add(server, session, database):
    def repeat(sql):
        with server.session([f"USE {database}"]) as other:
            other.run(*(sql.format(n) for n in range(15)))

    session.run("CREATE TABLE t (n INT)")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(repeat, ["INSERT INTO t VALUES ({})", "ALTER TABLE t CONCATENATE"] * 2))
    assert sorted(map(int, session.column("SELECT n FROM t"))) == sorted([*range(15)] * 2)


@pytest.mark.parametrize("way", ["default", "workers"])
@pytest.mark.parametrize("limit", ["dynamic.partitions", "dynamic.partitions.pernode", "created.files"])
def test_a_write_past_a_limit_leaves_nothing(session, tmp_path, limit, way):
    session.run(f"CREATE TABLE t (n INT) PARTITIONED BY (k INT) LOCATION '{tmp_path}'", *WAYS[way])
    session.run(f"SET hive.exec.max.{limit}=4", f"INSERT INTO t SELECT n, n FROM {numbers(4)}")
    with pytest.raises(SqlError, match=rf"\(hive.exec.max.{limit}\)"):
        session.run(f"INSERT INTO t SELECT n, n FROM {numbers(5)}")
    assert len(files(tmp_path)) == len(session.column("SHOW PARTITIONS t")) == 4
