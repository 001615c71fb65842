"""Transactional tables: a scan after a tenth of the rows were updated, and a MERGE against Apache Hive."""

import time
import timeit
from pathlib import Path

import duckdb

from harness.client import Session
from harness.servers import HIVE_TRANSACTIONS, Hive, MariaDb, Skep

DEFAULT_ROWS = 10_000_000
WARM_UP_ROWS = 10_000
MAX_SCAN_RATIO, MIN_MERGE_RATIO = 1.5, 10
COLUMNS = "id BIGINT, branch INT, kind STRING, opened DATE, balance DECIMAL(12,2)"
ROWS = """
SELECT {id} AS id, (hash(i) % 1000)::INT AS branch, 'kind ' || hash(i + 1) % 20 AS kind,
       DATE '2015-01-01' + (hash(i + 2) % 3000)::INT AS opened,
       (hash(i + 3) % 1000000 / 100)::DECIMAL(12,2) AS balance
FROM range({n_rows}) rows(i)"""
SCANS = {
    "sum of one column": "SELECT sum(balance) FROM {}",
    "filter": "SELECT count(*), sum(balance) FROM {} WHERE branch < 100 AND opened >= DATE '2020-01-01'",
    "group by": "SELECT kind, max(id), min(opened), sum(branch), sum(balance) FROM {} GROUP BY kind",
}
MERGE = """
MERGE INTO {0}_account a USING {0}_changes c ON a.id = c.id
WHEN MATCHED THEN UPDATE SET balance = a.balance + c.balance
WHEN NOT MATCHED THEN INSERT VALUES (c.id, c.branch, c.kind, c.opened, c.balance)"""
TOTALS = "SELECT count(*), sum(id), sum(balance) FROM {}_account"


def load(session: Session, folder: Path, name: str, n_rows: int) -> None:
    """The changes are a tenth as many as the accounts. One in ten of them is new; the others lie evenly."""
    changed_id = f"CASE WHEN i % 10 = 0 THEN {n_rows} + i ELSE i * 10 + (hash(i) % 10)::INT END"
    for part, rows in (
        ("source", ROWS.format(id="i", n_rows=n_rows)),
        ("changes", ROWS.format(id=changed_id, n_rows=n_rows // 10)),
    ):
        place = folder / f"{name}_{part}"
        place.mkdir()
        duckdb.sql(f"COPY ({rows}) TO '{place}/rows.parquet'")
        session.run(f"CREATE EXTERNAL TABLE {name}_{part} ({COLUMNS}) STORED AS PARQUET LOCATION '{place}'")


def fill(session: Session, table: str, source: str) -> None:
    session.run(
        f"CREATE TRANSACTIONAL TABLE {table} ({COLUMNS}) STORED AS ORC",
        f"INSERT INTO {table} SELECT * FROM {source}",
    )


def seconds(session: Session, sql: str) -> float:
    start = time.perf_counter()
    session.execute(sql)
    return time.perf_counter() - start


def report_scans(session: Session, repetitions: int) -> bool:
    """The first scan after a change also works out which rows are gone, so it has a row of its own."""
    tables = ("updated", "compacted")
    for table in tables:
        fill(session, table, "large_source")
        session.run(f"UPDATE {table} SET balance = balance + 1 WHERE branch % 10 = 0")
    session.run("ALTER TABLE compacted COMPACT 'major' AND WAIT", "SET hive.llap.io.enabled=false")
    print("| scan | cache | 10% updated (ms) | compacted (ms) | ratio |\n|---|---|--:|--:|--:|")

    def print_row(name: str, cache: str, updated: float, compacted: float) -> bool:
        print(
            f"| {name} | {cache} | {updated * 1e3:.1f} | {compacted * 1e3:.1f} | {updated / compacted:.2f} |"
        )
        return updated <= MAX_SCAN_RATIO * compacted

    def best(sql: str) -> float:
        return min(timeit.repeat(lambda: session.execute(sql), number=1, repeat=repetitions + 1))

    name, sql = list(SCANS.items())[-1]
    is_met = print_row(f"{name}, first time", "off", *(seconds(session, sql.format(t)) for t in tables))
    is_right = True
    for cache, is_enabled in (("off", "false"), ("warm", "true")):
        session.run(f"SET hive.llap.io.enabled={is_enabled}")
        for name, sql in SCANS.items():
            ours, compacted = (sorted(session.execute(sql.format(table)).rows) for table in tables)
            is_right &= ours == compacted
            is_met &= print_row(name, cache, *(best(sql.format(table)) for table in tables))
    print(f"\nThe goal of at most {MAX_SCAN_RATIO} is {'met' if is_met else 'not met in every row'}.\n")
    return is_right


def time_merge(session: Session, name: str) -> tuple[float, object]:
    """A small MERGE comes first, to warm a JVM up."""
    session.run(MERGE.format(f"{name}_small"))
    return seconds(session, MERGE.format(f"{name}_large")), session.execute(
        TOTALS.format(f"{name}_large")
    ).rows


def report(folder: Path, n_rows: int, repetitions: int) -> bool:
    """Both engines start from files that skep wrote, and merge once. Returns whether the answers agree."""
    with MariaDb(folder / "mariadb") as mariadb:
        skep = Skep(folder / "skep", mariadb.metastore_settings())
        mariadb.init_metastore(home=skep.home)
        with skep, skep.session() as session:
            for size, n in (("small", min(WARM_UP_ROWS, n_rows)), ("large", n_rows)):
                load(session, folder, size, n)
                for engine in ("skep", "hive"):
                    fill(session, f"{engine}_{size}_account", f"{size}_source")
                    session.run(f"CREATE VIEW {engine}_{size}_changes AS SELECT * FROM {size}_changes")
            is_right = report_scans(session, repetitions)
            ours, our_totals = time_merge(session, "skep")
        hive = Hive(folder / "hive", mariadb.hive_settings(skep.home / "warehouse") | HIVE_TRANSACTIONS)
        with hive, hive.session(["SET hive.compute.query.using.stats=false"]) as session:
            theirs, their_totals = time_merge(session, "hive")
    print(
        f"MERGE of {n_rows // 10:,} rows into {n_rows:,}: skep {ours:.2f} s, Hive 4.1 {theirs:.1f} s, "
        f"ratio {theirs / ours:.1f} (goal {MIN_MERGE_RATIO})"
    )
    if not is_right or our_totals != their_totals:
        print(f"FAILED: the answers differ. After the MERGE skep has {our_totals}, and Hive {their_totals}")
    return is_right and our_totals == their_totals
