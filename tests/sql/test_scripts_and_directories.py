"""What TRANSFORM, INSERT OVERWRITE DIRECTORY, multi-inserts and virtual columns do outside the database."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet
import pytest

from harness.client import SqlError, connect

pytestmark = pytest.mark.sample


@pytest.fixture
def numbers(session):
    session.run("CREATE TABLE t (n INT, s STRING)", "INSERT INTO t VALUES (1, 'a'), (2, NULL), (3, 'c')")


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_directory_is_replaced_and_its_old_files_go_to_the_trash(session, numbers, tmp_path):
    (tmp_path / "old").mkdir()
    for name in ("old/part", "_SUCCESS", "000000_0", ".hidden"):
        (tmp_path / name).write_text("before")
    session.run(
        f"INSERT OVERWRITE LOCAL DIRECTORY '{tmp_path}' ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' "
        "SELECT n, s, NULL FROM t ORDER BY n DESC"
    )
    assert visible(tmp_path) == ["000000_0"] and (tmp_path / ".hidden").exists()
    assert (tmp_path / "000000_0").read_text() == "3,c,\\N\n2,\\N,\\N\n1,a,\\N\n"
    assert len(list((tmp_path / ".skep-trash").iterdir())) == 3


def test_a_directory_of_parquet(session, numbers, tmp_path):
    session.run(f"INSERT OVERWRITE DIRECTORY '{tmp_path}/a/b' STORED AS PARQUET SELECT n, n FROM t")
    written = pyarrow.parquet.read_table(tmp_path / "a/b/000000_0").to_pydict()
    assert written == {"_col0": [1, 2, 3], "_col1": [1, 2, 3]}


def test_a_directory_that_holds_the_warehouse_is_refused(own_server):
    with own_server.session() as session:
        with pytest.raises(SqlError, match="holds a database"):
            session.run(f"INSERT OVERWRITE DIRECTORY '{own_server.home}' SELECT 1")
        session.run("CREATE TABLE t (n INT)")


@pytest.mark.parametrize(
    "last, complaint",
    [
        ("INSERT INTO t SELECT n, assert_true(n < 3)", "ASSERT_TRUE"),
        ("INSERT INTO t SELECT n, s", "same output"),
        ("INSERT OVERWRITE DIRECTORY '{}/inner' SELECT n", "same output"),
    ],
)
def test_a_multi_insert_that_fails_changes_nothing(session, numbers, tmp_path, last, complaint):
    (tmp_path / "old").write_text("before")
    with pytest.raises(SqlError, match=f"(?i){complaint}"):
        session.run(
            f"FROM t INSERT OVERWRITE DIRECTORY '{tmp_path}' SELECT n "
            f"INSERT OVERWRITE TABLE t SELECT n + 1, s {last.format(tmp_path)}"
        )
    assert [path.name for path in tmp_path.iterdir()] == ["old"]
    assert session.column("SELECT n FROM t ORDER BY n") == ["1", "2", "3"]


def test_a_multi_insert_scans_once(session, numbers):
    plan = session.column("EXPLAIN FROM t INSERT INTO t SELECT 1, s INSERT INTO t SELECT n, 'x' WHERE n > 1")
    assert sum("TableScan" in line for line in plan) == 1


def test_multi_inserts_in_opposite_orders_do_not_wait_for_each_other(server, session, database):
    session.run("CREATE TABLE a (n INT)", "CREATE TABLE b (n INT)", "INSERT INTO a VALUES (0)")

    def count_up(order):
        clauses = " ".join(f"INSERT OVERWRITE TABLE {table} SELECT n + 1" for table in order)
        with server.session([f"USE {database}"]) as own:
            own.run(*[f"FROM a {clauses}"] * 5)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(count_up, ["ab", "ba"]))
    assert session.column("SELECT n FROM a UNION ALL SELECT n FROM b") == ["10", "10"]


@pytest.mark.parametrize(
    "command, complaint",
    [
        ('sh -c "cat; echo out of luck >&2; exit 3"', "status 3: out of luck"),
        ('sh -c "kill -9 $$"', "signal 9"),
        ("no-such-program", "no-such-program"),
    ],
)
def test_a_script_that_fails_writes_nothing(session, numbers, command, complaint):
    with pytest.raises(SqlError, match=complaint):
        session.run(f"INSERT OVERWRITE TABLE t SELECT TRANSFORM (n, s) USING '{command}' AS (n, s) FROM t")
    assert session.value("SELECT count(*) FROM t") == "3"


def test_an_added_script_finds_its_files_and_the_settings(session, numbers, tmp_path):
    (tmp_path / "word").write_text("seen")
    (tmp_path / "tag.sh").write_text('#!/bin/sh\nwhile read n; do echo "$n $(cat word) $my_tag"; done\n')
    session.run(f"ADD FILE {tmp_path}/tag.sh", f"ADD FILE {tmp_path}/word", "SET my.tag=x=1")
    assert session.column("SELECT TRANSFORM (n) USING 'tag.sh' AS (s) FROM t WHERE n = 2") == ["2 seen x=1"]


def test_a_limit_stops_an_endless_script(session, numbers):
    assert session.column("SELECT TRANSFORM (n) USING 'yes' AS (s) FROM t LIMIT 2") == ["y", "y"]


def test_cancelling_kills_a_script_and_its_children(server, database, numbers, tmp_path):
    note = tmp_path / "pid"
    cursor = connect(server.port, database=database).cursor()
    command = f'sh -c "sleep 600 & echo $! > {note}; wait"'
    cursor.execute(f"SELECT TRANSFORM (n) USING '{command}' FROM t", async_=True)
    wait_until(lambda: note.exists() and note.read_text().endswith("\n"))
    cursor.cancel()
    wait_until(lambda: not is_running(int(note.read_text())))


@pytest.mark.parametrize("n_rows", [300_000, 2_500_000])
def test_more_rows_than_a_pipe_holds(session, tmp_path, n_rows):
    (tmp_path / "data").write_text("".join(f"{n}\n" for n in range(n_rows)))
    session.run(f"CREATE EXTERNAL TABLE big (n INT) LOCATION '{tmp_path}'")
    through = "SELECT count(*), sum(n) FROM (SELECT TRANSFORM (n) USING '{}' AS (n BIGINT) FROM big) t".format
    total = n_rows * (n_rows - 1) // 2
    assert session.execute(through("sed p")).rows == [(str(2 * n_rows), str(2 * total))]
    assert session.execute(through("tac")).rows == [(str(n_rows), str(total))]
    assert session.execute(through("true")).rows == [("0", None)]
    session.run("SET skep.exec.workers.per.query=2")
    keys = "SELECT TRANSFORM (k) USING 'sort -u' AS (k) FROM (SELECT n % 3 k FROM big DISTRIBUTE BY k) t"
    assert sorted(session.column(keys)) == ["0", "1", "2"]


def test_virtual_columns(session, tmp_path):
    (tmp_path / "k=1").mkdir()
    lines = [f"{n}\r\n" for n in range(700_000)]
    (tmp_path / "k=1/data").write_text("".join(lines), newline="")
    session.run(
        f"CREATE EXTERNAL TABLE v (n INT) PARTITIONED BY (k INT) LOCATION '{tmp_path}'", "MSCK REPAIR TABLE v"
    )
    expected = [(f"file:{tmp_path}/k=1/data", str(len("".join(lines[:n]))), "1") for n in (0, 12, 699_999)]
    columns = "INPUT__FILE__NAME, BLOCK__OFFSET__INSIDE__FILE, k"
    query = f"SELECT {columns} FROM v WHERE n IN (0, 12, 699999) ORDER BY n"
    for _ in ("from the file", "from the cache"):
        assert session.execute(query).rows == expected
    assert session.value("SELECT count(*) FROM v WHERE BLOCK__OFFSET__INSIDE__FILE < 7") == "3"
    assert session.value("SELECT count(*) FROM v WHERE INPUT__FILE__NAME LIKE '%/data'") == "700000"
