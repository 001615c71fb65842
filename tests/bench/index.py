"""Lookups in a text table through an index, against scanning it, with the column cache off."""

import random
import statistics
import time
from pathlib import Path

import duckdb

from harness.derived import indexes_used
from harness.servers import Skep

DEFAULT_ROWS = 10_000_000
N_ROUNDS = 15
GOAL = 20
# Keys are scattered, so that neighbouring ones lie far apart in the file.
ROWS = """SELECT i AS id, hash(i) % $n AS k, 'customer ' || hash(i, 1) % 100000 AS name,
    round(hash(i, 2) % 100000 / 100, 2) AS amount, DATE '2020-01-01' + CAST(i % 1500 AS INT) AS day
    FROM range($n) t(i)"""
CONDITIONS = {
    "One key": "k = {0}",
    "Five keys": "k IN ({0}, {1}, {2}, {3}, {4})",
    "A range of 100 keys": "k BETWEEN {0} AND {0} + 99",
}


def report(folder: Path, n_rows: int) -> bool:
    """Returns whether every lookup used the index, and gave DuckDB's answer."""
    data = folder / "rows"
    data.mkdir()
    rng, is_right = random.Random(0), True
    with duckdb.connect() as oracle, Skep(folder / "skep") as server, server.session() as session:
        oracle.execute(f"CREATE TABLE t AS {ROWS}", {"n": n_rows})
        oracle.execute("COPY t TO ? (HEADER false)", [str(data / "rows.csv")])
        session.run(
            "SET hive.llap.io.enabled=false",
            "CREATE EXTERNAL TABLE t (id BIGINT, k BIGINT, name STRING, amount DOUBLE, day DATE) "
            f"ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '{data}'",
            "CREATE INDEX by_k ON TABLE t (k) AS 'COMPACT' WITH DEFERRED REBUILD",
        )
        start = time.perf_counter()
        session.run("ALTER INDEX by_k ON t REBUILD")
        print(f"{n_rows:,} rows. The index is built in {time.perf_counter() - start:.1f} s.\n")
        print("| Lookup | Scan, ms | Index, ms | Ratio | Goal |")
        print("|---|--:|--:|--:|--:|")
        for name, condition in CONDITIONS.items():
            seconds: dict[bool, list[float]] = {False: [], True: []}
            for _ in range(N_ROUNDS):
                query = f"SELECT id, name FROM t WHERE {condition.format(*rng.sample(range(n_rows), 5))}"
                expected = sorted((str(id_), text) for id_, text in oracle.execute(query).fetchall())
                for uses_index, times in seconds.items():
                    session.run(f"SET hive.optimize.index.filter={uses_index}")
                    start = time.perf_counter()
                    rows = session.execute(query).rows
                    times.append(time.perf_counter() - start)
                    is_right &= sorted(rows) == expected
            is_right &= indexes_used(session, query) == ["by_k"]
            scan, lookup = map(statistics.median, seconds.values())
            print(f"| {name} | {scan * 1000:.1f} | {lookup * 1000:.2f} | {scan / lookup:.1f} | {GOAL} |")
    if not is_right:
        print("FAILED: an answer is wrong, or the index was not used")
    return is_right
