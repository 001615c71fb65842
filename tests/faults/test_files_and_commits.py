"""Files that change or break behind a table's back, and what readers see of a write."""

import os
from concurrent.futures import ThreadPoolExecutor

import pyarrow
import pyarrow.parquet
import pytest

from harness.client import SqlError

pytestmark = [pytest.mark.sample, pytest.mark.threads]


def write_text(path, numbers):
    path.write_text("".join(f"{number}\n" for number in numbers))


def write_parquet(path, numbers):
    table = pyarrow.table({"n": pyarrow.array(numbers, pyarrow.int32())})
    pyarrow.parquet.write_table(table, path, compression="none")


@pytest.mark.parametrize(("stored_as", "write"), [("TEXTFILE", write_text), ("PARQUET", write_parquet)])
def test_the_next_query_sees_changed_files(session, tmp_path, stored_as, write):
    def check(count, total):
        for _ in range(2):  # The second reading comes from the caches.
            assert session.value("SELECT count(*) FROM t") == count
            assert session.value("SELECT sum(n) FROM t WHERE n > 0") == total

    first, second = tmp_path / "first", tmp_path / "second"
    write(first, [1, 2, 3])
    session.run(
        f"CREATE EXTERNAL TABLE t (n INT) STORED AS {stored_as} LOCATION '{tmp_path}'",
        "ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS",
    )
    check("3", "6")

    before = first.stat()
    write(first, [7, 8, 9])
    os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (first.stat().st_size, first.stat().st_ino) == (before.st_size, before.st_ino)
    check("3", "24")

    write(second, [100])
    check("4", "124")
    second.replace(first)
    check("1", "100")
    first.unlink()
    check("0", None)


def test_a_damaged_file_is_named_and_pruning_avoids_it(session, tmp_path):
    for day in (1, 2):
        (tmp_path / f"dt={day}").mkdir()
        write_parquet(tmp_path / f"dt={day}" / "rows.parquet", range(100))
    os.truncate(tmp_path / "dt=2" / "rows.parquet", 200)
    session.run(
        f"CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (dt INT) STORED AS PARQUET LOCATION '{tmp_path}'",
        "ALTER TABLE t ADD PARTITION (dt = 1) PARTITION (dt = 2)",
    )
    with pytest.raises(SqlError, match="dt=2/rows.parquet"):
        session.execute("SELECT sum(n) FROM t")
    assert session.value("SELECT sum(n) FROM t WHERE dt = 1") == "4950"


def test_readers_see_all_of_an_overwrite_or_none(server, session, database):
    def overwrite(writer, version):
        rows = ", ".join(f"({version}, {partition})" for partition in range(4))
        writer.run(f"INSERT OVERWRITE TABLE t PARTITION (p) VALUES {rows}")

    def keep_overwriting():
        with server.session([f"USE {database}"]) as writer:
            for version in range(1, 30):
                overwrite(writer, version)

    session.run("CREATE TABLE t (version INT) PARTITIONED BY (p INT)")
    overwrite(session, 0)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(keep_overwriting)
        while not writing.done():
            assert session.execute("SELECT count(*), count(DISTINCT version) FROM t").rows == [("4", "1")]
        writing.result()
    assert session.column("SELECT DISTINCT version FROM t") == ["29"]
