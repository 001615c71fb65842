"""A table of many partitions that is joined to a small, filtered one is listed only in part."""

import re
import time

import duckdb
import pytest

from harness.compare import mismatch

pytestmark = pytest.mark.sample
SETTLING_SECONDS = 0.05
SOURCES = {
    "sales": "SELECT i::INT AS amount, nullif(i % 250, 0)::INT AS day_id FROM range(1000) r(i)",
    "days": "SELECT nullif(i, 3)::BIGINT AS id, (i // 30)::INT AS period FROM range(400) r(i)",
}
TOTALS = "SELECT count(*), count(d.id), sum(s.amount) FROM"
# With the partitions that each needs.
QUERIES = {
    f"{TOTALS} sales s JOIN days d ON s.day_id = d.id WHERE d.period = 0": 28,
    f"{TOTALS} days d LEFT JOIN sales s ON s.day_id = d.id WHERE d.period = 8": 10,
    f"{TOTALS} (SELECT day_id, sum(amount) amount FROM sales GROUP BY day_id) s, days d "
    "WHERE s.day_id = d.id AND d.period IN (1, 2)": 60,
    f"{TOTALS} sales s JOIN days d ON s.day_id = d.id WHERE d.period = 99": 0,
    f"{TOTALS} sales s LEFT JOIN days d ON s.day_id = d.id AND d.period = 0": 250,
    f"{TOTALS} sales s JOIN days d ON s.day_id IS NOT DISTINCT FROM d.id WHERE d.period = 0": 250,
    "SELECT count(*) FROM sales WHERE day_id IN (SELECT id FROM days WHERE period = 1)": 30,
    "SELECT count(*) FROM sales WHERE day_id NOT IN (SELECT id FROM days WHERE period = 1)": 250,
}


def test_only_the_joined_partitions_are_listed(session, tmp_path):
    duck = duckdb.connect()
    for name, source in SOURCES.items():
        duck.execute(f"CREATE TABLE {name} AS {source}")
    duck.execute(f"COPY sales TO '{tmp_path}/sales' (FORMAT parquet, PARTITION_BY (day_id))")
    (tmp_path / "days").mkdir()
    duck.execute(f"COPY days TO '{tmp_path}/days/data' (FORMAT parquet)")
    session.run(
        "CREATE EXTERNAL TABLE sales (amount INT) PARTITIONED BY (day_id INT) STORED AS PARQUET "
        f"LOCATION '{tmp_path}/sales'",
        f"CREATE EXTERNAL TABLE days (id BIGINT, period INT) STORED AS PARQUET LOCATION '{tmp_path}/days'",
        "MSCK REPAIR TABLE sales",
    )
    time.sleep(SETTLING_SECONDS)
    for sql, n_partitions in QUERIES.items():
        assert mismatch(session.execute(sql).rows, duck.execute(sql).fetchall()) is None, sql
        plan = "\n".join(session.column(f"EXPLAIN {sql}"))
        assert re.findall(r"partitions read: (\d+)", plan) == [str(n_partitions)], sql
