"""What running a query adds to its answer: files written, the column cache and the log."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.client import SqlError, connect
from harness.servers import Skep

pytestmark = pytest.mark.sample
ROWS = 30_000
# A file enters the caches only once it is older than a tick of the file system's clock.
SETTLING_SECONDS = 0.05


def text_table(session, folder, columns, lines):
    folder.mkdir()
    (folder / "data").write_text("".join(f"{line}\n" for line in lines))
    session.run(
        f"CREATE EXTERNAL TABLE {folder.name} ({columns}) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' "
        f"LOCATION '{folder}'"
    )
    time.sleep(SETTLING_SECONDS)


def data_files(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file() and "/." not in str(path)]


@pytest.mark.parametrize("spill", ["false", "true"])
@pytest.mark.parametrize("stored_as", ["TEXTFILE", "PARQUET"])
def test_each_of_many_partitions_gets_one_file_in_order(session, tmp_path, stored_as, spill):
    text_table(session, tmp_path / "source", "n INT", range(ROWS))
    session.run(
        f"SET skep.exec.spill.force={spill}",
        f"CREATE EXTERNAL TABLE t (n INT, s STRING) PARTITIONED BY (a INT, b STRING) STORED AS {stored_as} "
        f"LOCATION '{tmp_path / 't'}'",
        "INSERT INTO t SELECT n, concat('row ', n), n % 50, concat('b', n % 3) FROM source",
    )
    assert len(data_files(tmp_path / "t")) == 150
    right = "a = n % 50 AND b = concat('b', n % 3) AND s = concat('row ', n)"
    assert session.value(f"SELECT count(DISTINCT n) FROM t WHERE {right}") == str(ROWS)
    assert session.column("SELECT n FROM t WHERE a = 49 AND b = 'b2'") == list(
        map(str, range(149, ROWS, 150))
    )


def test_no_rows_make_no_file(session, tmp_path):
    session.run(
        f"CREATE EXTERNAL TABLE t (n INT) LOCATION '{tmp_path}'", "INSERT INTO t SELECT 1 WHERE false"
    )
    assert data_files(tmp_path) == []


@pytest.mark.parametrize("workers", [1, 3])
def test_too_many_partitions_write_nothing(session, tmp_path, workers):
    session.run(
        "CREATE TABLE source (n INT)",
        *[f"INSERT INTO source VALUES ({n})" for n in range(3)],
        f"CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (k INT) LOCATION '{tmp_path}'",
        f"SET skep.exec.workers.per.query={workers}",
        "SET hive.exec.max.dynamic.partitions=2",
    )
    with pytest.raises(SqlError, match="hive.exec.max.dynamic.partitions"):
        session.run("INSERT INTO t SELECT n, n FROM source")
    assert data_files(tmp_path) == []


def test_explain_analyze_of_an_insert_changes_nothing(session):
    session.run("CREATE TABLE t (n INT)", "EXPLAIN ANALYZE INSERT INTO t VALUES (1)")
    assert session.value("SELECT count(*) FROM t") == "0"


def test_bad_values_are_logged_from_the_file_and_from_the_cache(server, session, database, tmp_path):
    text_table(session, tmp_path / "t", "n INT", [1, "two", 3, "four"])
    cursor = connect(server.port, database=database).cursor()
    for _ in range(2):
        cursor.execute("SELECT sum(n) FROM t")
        assert cursor.fetchall() == [(4,)]
        [line] = [line for line in cursor.fetch_logs() if "became NULL" in line]
        assert f"{database}.t.n: 2 values" in line and "'two'" in line


def test_sessions_share_a_cache_that_is_too_small(tmp_path):
    settings = {"hive.llap.io.memory.size": "400KB", "skep.pool.max.queries": "3"}
    with Skep(tmp_path / "skep", settings) as server:
        with server.session() as session:
            for t in range(8):
                lines = (f"{n + t * 100_000},s{n % 7}" for n in range(ROWS))
                text_table(session, tmp_path / f"t{t}", "n INT, s STRING", lines)

        def read_tables(first):
            with server.session([f"SET skep.exec.workers.per.query={1 + first % 2}"]) as session:
                for step in range(60):
                    t = (first + step // 10) % 8
                    expected = sum(n + t * 100_000 for n in range(3, ROWS, 7))
                    assert session.value(f"SELECT sum(n) FROM t{t} WHERE s = 's3'") == str(expected)

        with ThreadPoolExecutor(5) as pool:
            list(pool.map(read_tables, range(5)))
        read_tables(0)
        descriptors = Path(f"/proc/{server.process.pid}/fd").iterdir()
        segments = [path for path in descriptors if path.exists() and "skep-cache" in str(path.resolve())]
        assert 0 < sum(path.stat().st_size for path in segments) <= 400 << 10
