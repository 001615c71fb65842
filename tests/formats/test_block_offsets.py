"""BLOCK__OFFSET__INSIDE__FILE in ORC and Parquet files that Arrow wrote."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc

OFFSET = "BLOCK__OFFSET__INSIDE__FILE"
GROUPS = f"SELECT {OFFSET}, count(*) FROM t WHERE a % 2 = 0 GROUP BY {OFFSET}"
ROWS = pa.table({"unread": ["x"] * 30000, "a": pa.array(range(30000), pa.int32())})


def groups(session):
    return sorted((int(offset), int(count)) for offset, count in session.execute(GROUPS).rows)


def test_a_parquet_row_is_where_its_row_group_starts(session, tmp_path):
    pq.write_table(ROWS, tmp_path / "file", row_group_size=10000)
    footer = pq.read_metadata(tmp_path / "file")
    session.run(f"CREATE EXTERNAL TABLE t (a INT) STORED AS PARQUET LOCATION '{tmp_path}'")
    assert groups(session) == [(footer.row_group(i).column(0).dictionary_page_offset, 5000) for i in range(3)]


def test_an_orc_row_is_where_its_stripe_starts(session, tmp_path):
    orc.write_table(ROWS, tmp_path / "file", stripe_size=1024, batch_size=10000)
    file = orc.ORCFile(tmp_path / "file")
    session.run(f"CREATE EXTERNAL TABLE t (unread STRING, a INT) STORED AS ORC LOCATION '{tmp_path}'")
    offsets, counts = zip(*groups(session), strict=True)
    assert file.nstripes > 1
    assert list(counts) == [file.read_stripe(i).num_rows // 2 for i in range(file.nstripes)]
    assert offsets[0] == len("ORC")
    assert offsets[-1] < file.content_length


def test_a_partition_with_older_columns(session):
    session.run(
        "CREATE TABLE t (a INT) PARTITIONED BY (d INT)",
        "INSERT INTO t PARTITION (d = 1) VALUES (10), (12)",
        "ALTER TABLE t CHANGE a a BIGINT",
    )
    assert groups(session) == [(0, 1), (3, 1)]
