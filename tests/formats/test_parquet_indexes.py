"""Parquet's page indexes and Bloom filters, and the properties that shape the files that skep writes."""

import decimal
import random
import re

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from formats.test_parquet import assert_rows, attach, declare, written_files
from harness.client import SqlError

N_ROWS = 40_000
CONDITIONS = [
    "n BETWEEN 30000 AND 30010",
    "n < 5",
    "price = 123.45",
    "name >= 'name 39990'",
    "long_ LIKE '00020%' AND long_ >= '00020' AND long_ < '00021'",
    "sparse > 39000",
    "sparse IS NULL AND n > 38000",
]


@pytest.fixture(scope="module")
def ordered():
    numbers = range(N_ROWS)
    return pa.table(
        {
            "n": pa.array(numbers, pa.int32()),
            "price": pa.array([decimal.Decimal(n - 100).scaleb(-2) for n in numbers], pa.decimal128(9, 2)),
            "name": [f"name {n:05}" for n in numbers],
            "long_": [f"{n:05}" + "é" * 40 for n in numbers],
            "sparse": [n if n > 25_000 and n % 3 else None for n in numbers],
            "tag": [f"tag {n % 7}" for n in numbers],
        }
    )


@pytest.fixture
def uncached(session):
    session.run("SET hive.llap.io.enabled=false")
    return session


def skipped_rows(session, sql):
    plan = "\n".join(session.column(f"EXPLAIN ANALYZE {sql}"))
    return sum(int(count.replace(",", "")) for count in re.findall(r"skipped rows=([\d,]+)", plan))


def copy(session, folder, table, properties=""):
    """Has skep write the table, and leaves `t` over what it wrote."""
    (folder / "source").mkdir()
    pq.write_table(table, folder / "source" / "data")
    attach(session, folder / "source", declare(table.schema))
    clause = f"TBLPROPERTIES ({properties})" if properties else ""
    session.run(
        f"CREATE EXTERNAL TABLE copied ({declare(table.schema)}) STORED AS PARQUET"
        f" LOCATION '{folder}/copy' {clause}",
        "INSERT INTO copied SELECT * FROM t",
    )
    attach(session, folder / "copy", declare(table.schema))
    [path] = written_files(folder / "copy")
    return path


@pytest.mark.sample
@pytest.mark.parametrize("writer", ["pyarrow", "skep"])
def test_pages_are_skipped_by_their_bounds(uncached, tmp_path, ordered, writer):
    if writer == "skep":
        copy(uncached, tmp_path, ordered, "'parquet.page.row.count.limit'='1500'")
    else:
        pq.write_table(ordered, tmp_path / "data", write_page_index=True, max_rows_per_page=1500)
        attach(uncached, tmp_path, declare(ordered.schema))
    oracle = duckdb.connect().register("t", ordered)
    for condition in CONDITIONS:
        sql = f"SELECT * FROM t WHERE {condition} ORDER BY n"
        assert_rows(uncached, sql, oracle.sql(sql).to_arrow_table())
        assert skipped_rows(uncached, sql) > N_ROWS / 4, condition


def test_the_offset_index_passes_pages_unread(uncached, tmp_path, ordered):
    path = tmp_path / "data"
    options = {"compression": "none", "use_dictionary": False, "max_rows_per_page": 1000}
    pq.write_table(ordered.select(["n", "name"]), path, write_page_index=True, **options)
    sound = path.read_bytes()
    start, end = sound.index(b"name 10500"), sound.index(b"name 20500")
    path.write_bytes(sound[:start] + bytes(end - start) + sound[end:])
    attach(uncached, tmp_path, "n int, name string")
    assert uncached.value("SELECT name FROM t WHERE n = 35000") == "name 35000"
    with pytest.raises(SqlError, match="damaged header"):
        uncached.run("SELECT max(name) FROM t")


@pytest.mark.sample
def test_bloom_filters_skip_row_groups(uncached, tmp_path):
    evens = range(0, 2000, 2)
    table = pa.table(
        {
            "i": pa.array(evens, pa.int32()),
            "l": [n - 2**40 for n in evens],
            "s": [f"{n:04}" for n in evens],
            "d": pa.array(map(decimal.Decimal, evens), pa.decimal128(20, 1)),
        }
    )
    filters = {name: {"ndv": 1000, "fpp": 0.0001} for name in table.column_names}
    pq.write_table(table, tmp_path / "data", bloom_filter_options=filters)
    attach(uncached, tmp_path, declare(table.schema))
    for spell in ["i = {}", f"l = {{}} - {2**40}", "s = '0{}'", "d = {}", "i IN (3, {}, 5)"]:
        for n in (500, 501, 998, 999):
            sql = f"SELECT i FROM t WHERE {spell.format(n)}"
            assert uncached.column(sql) == ([] if n % 2 else [str(n)]), sql
            assert skipped_rows(uncached, sql) == n % 2 * 1000, sql


@pytest.mark.sample
def test_damaged_indexes_are_errors_that_name_the_file(uncached, tmp_path, ordered):
    path, rng = tmp_path / "data", random.Random(4)
    options = {"max_rows_per_page": 500, "bloom_filter_options": {"n": {"ndv": 10}}}
    pq.write_table(ordered.select(["n", "tag"]), path, write_page_index=True, **options)
    attach(uncached, tmp_path, "n int, tag string")
    last = pq.read_metadata(path).row_group(0).column(1)
    sound, messages = path.read_bytes(), []
    data_end = last.dictionary_page_offset + last.total_compressed_size
    footer = len(sound) - 8 - int.from_bytes(sound[-8:-4], "little")
    for _ in range(40):
        start = rng.randrange(data_end, footer - 20)
        path.write_bytes(sound[:start] + rng.randbytes(20) + sound[start + 20 :])
        try:
            uncached.run("SELECT tag FROM t WHERE n IN (9000, 35000) AND tag > 'a'")
        except SqlError as error:
            messages.append(str(error))
    assert messages and all(str(path) in message for message in messages), messages


def test_statistics_bound_the_values(session, tmp_path, ordered):
    path = copy(session, tmp_path, ordered, "'parquet.block.row.count.limit'='15000'")
    file = pq.ParquetFile(path)
    assert [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)] == [15000, 15000, 10000]
    for group in range(file.num_row_groups):
        for index, values in enumerate(file.read_row_group(group).columns):
            chunk = file.metadata.row_group(group).column(index)
            assert chunk.has_offset_index and chunk.has_column_index
            assert chunk.statistics.null_count == values.null_count
            low, high = pc.min(values).as_py(), pc.max(values).as_py()
            if chunk.path_in_schema == "long_":
                assert low[:30] <= chunk.statistics.min < low and high < chunk.statistics.max
            else:
                assert (chunk.statistics.min, chunk.statistics.max) == (low, high)


@pytest.mark.parametrize(
    ("properties", "coded"),
    [
        ("", ["zeros", "drift", "wide", "tag"]),
        ("'parquet.enable.dictionary'='false'", []),
        ("'parquet.dictionary.page.size'='100'", ["zeros", "tag"]),
    ],
)
def test_columns_that_repeat_get_a_dictionary(session, tmp_path, properties, coded):
    numbers = range(N_ROWS)
    table = pa.table(
        {
            "n": numbers,
            "zeros": [[0.0, -0.0, 1.5][n % 3] for n in numbers],
            "drift": [n // 20 - 1000 for n in numbers],
            "wide": [(n % 100 - 50) * 2**56 for n in numbers],
            "tag": [f"tag {n % 7}" for n in numbers],
            "late": [str(max(n, 20_000)) for n in numbers],
        }
    )
    path = copy(session, tmp_path, table, properties)
    assert repr(pq.read_table(path).to_pydict()) == repr(table.to_pydict())
    group = pq.read_metadata(path).row_group(0)
    assert [name for i, name in enumerate(table.column_names) if group.column(i).has_dictionary_page] == coded


def test_the_block_size_is_a_setting_or_a_property(session, tmp_path, ordered):
    session.run("SET parquet.block.size=1000000")
    assert 4 <= pq.read_metadata(copy(session, tmp_path, ordered)).num_row_groups <= 6
    session.run("ALTER TABLE copied SET TBLPROPERTIES ('parquet.block.size'='lots')")
    with pytest.raises(SqlError, match="parquet.block.size.*whole number"):
        session.run("INSERT INTO copied SELECT * FROM t")


def test_large_values_need_little_memory(session, tmp_path):
    session.run(
        "SET skep.exec.memory.limit=64MB",
        "CREATE TABLE large STORED AS PARQUET AS SELECT pos, concat(pos, repeat('x', 1000000)) AS s"
        " FROM (SELECT posexplode(split(space(99), ' '))) t",
    )
    assert session.execute("SELECT count(*), sum(length(s)) FROM large").rows == [("100", "100000190")]
