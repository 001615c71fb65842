"""A query of one partition, in a table of 100 and in a table of 100,000, under each kind of metastore."""

import datetime
import statistics
import time
from pathlib import Path

from harness.client import Session
from harness.servers import MariaDb, Skep

FEW, MANY = 100, 100_000
SHARDS_A_DAY = 50
ADDED_AT_ONCE = 1000
N_FILLED, N_ROUNDS = 20, 10


def keys(number: int, separator: str = ", ") -> str:
    day = datetime.date(2020, 1, 1) + datetime.timedelta(number // SHARDS_A_DAY)
    return f"dt = '{day}'{separator}shard = {number % SHARDS_A_DAY}"


def create(session: Session, table: str, n_partitions: int) -> range:
    """Returns the partitions that have a row, which holds their number."""
    session.run(f"CREATE TABLE {table} (n BIGINT) PARTITIONED BY (dt STRING, shard INT) STORED AS PARQUET")
    for start in range(0, n_partitions, ADDED_AT_ONCE):
        numbers = range(start, min(start + ADDED_AT_ONCE, n_partitions))
        session.run(f"ALTER TABLE {table} ADD " + " ".join(f"PARTITION ({keys(n)})" for n in numbers))
    filled = range(0, n_partitions, n_partitions // N_FILLED)
    session.run(*(f"INSERT INTO {table} PARTITION ({keys(n)}) VALUES ({n})" for n in filled))
    return filled


def measure(server: Skep, n_many: int) -> tuple[float, float, bool]:
    """The median seconds for each table, whose queries take turns, and whether all answers were right."""
    with server, server.session(["SET hive.llap.io.enabled=false"]) as session:
        filled = {"few": create(session, "few", FEW), "many": create(session, "many", n_many)}
        seconds: dict[str, list[float]] = {table: [] for table in filled}
        is_right = True
        for turn in range(N_FILLED * N_ROUNDS):
            for table, numbers in filled.items():
                number, start = numbers[turn % N_FILLED], time.perf_counter()
                answer = session.value(f"SELECT sum(n) FROM {table} WHERE {keys(number, ' AND ')}")
                seconds[table].append(time.perf_counter() - start)
                is_right &= answer == str(number)
    return statistics.median(seconds["few"]), statistics.median(seconds["many"]), is_right


def report(folder: Path, scale: float) -> bool:
    """Returns whether every answer was right."""
    n_many = max(round(MANY * scale), FEW)
    results = {"SQLite": measure(Skep(folder / "sqlite"), n_many)}
    with MariaDb(folder / "mariadb") as database:
        server = Skep(folder / "skep", database.metastore_settings())
        database.init_metastore(home=server.home)
        results["MariaDB"] = measure(server, n_many)
    print(f"| Metastore | {FEW} partitions, ms | {n_many:,} partitions, ms | Ratio | Goal |")
    print("|---|--:|--:|--:|--:|")
    for name, (few, many, is_right) in results.items():
        print(f"| {name} | {few * 1000:.2f} | {many * 1000:.2f} | {many / few:.2f} | at most 2 |")
        if not is_right:
            print(f"{name} FAILED: a sum is wrong")
    return all(is_right for _, _, is_right in results.values())
