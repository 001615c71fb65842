"""Races against other servers of the protocol: launch, a `SELECT 1` round trip, TRANSFORM, and TPC-H."""

import statistics
import time
import timeit
from pathlib import Path

from bench import clients, race
from bench.memory import tree_bytes
from bench.spark import Spark
from harness.java import url
from harness.servers import Hive, Skep, SqlServer
from harness.suites import Tpch

ROUND_TRIPS = 300
FETCHED_ROWS = 10_000_000  # for each unit of scale
TRANSFORM = """
SELECT count(*), sum(length(note)), max(price) FROM (
    SELECT TRANSFORM(o_orderkey, o_totalprice, o_orderdate, o_comment) USING 'cat' AS id, price, dt, note
    FROM orders) t"""


def launch(server: SqlServer) -> tuple[float, float, float]:
    start = time.perf_counter()
    with server, server.session() as session:
        if session.value("SELECT 1") != "1":
            raise RuntimeError("SELECT 1 is not 1")
        first_answer = time.perf_counter() - start
        trips = timeit.repeat(lambda: session.execute("SELECT 1"), number=1, repeat=ROUND_TRIPS)
        return first_answer * 1000, statistics.median(trips) * 1000, tree_bytes(server.process.pid) / 1e6


def report_latency(folder: Path) -> None:
    """Each server is launched twice: on an empty home, then on the home that it left."""
    labels = ["launch to first answer, new home (ms)", "launch to first answer, existing home (ms)"]
    labels += ["`SELECT 1`, median (ms)", "memory afterwards (MB)"]
    figures = []
    for server in (Skep(folder / "skep"), Hive(folder / "hive")):
        figures.append([launch(server)[0], *launch(server)])
    print("| | skep | Hive 4.1 | ratio |\n|---|--:|--:|--:|")
    for label, ours, theirs in zip(labels, *figures, strict=True):
        print(f"| {label} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.0f} |")


def report_transform(folder: Path, repetitions: int) -> bool:
    """Returns whether the answers agree."""
    data = Tpch("1", "text")
    data.generate()
    answers, seconds = [], []
    for server in (Skep(folder / "skep"), Hive(folder / "hive")):
        with server, server.session([*data.hive_statements(), "SET hive.llap.io.enabled=false"]) as session:
            answers.append(session.execute(TRANSFORM).rows)
            seconds.append(
                min(timeit.repeat(lambda: session.execute(TRANSFORM), number=1, repeat=repetitions))
            )
    ours, theirs = seconds
    print(f"TRANSFORM of 1.5M rows: skep {ours:.3f} s, Hive 4.1 {theirs:.3f} s, ratio {theirs / ours:.1f}")
    if answers[0] != answers[1]:
        print(f"FAILED: skep answers {answers[0]}, Hive {answers[1]}")
    return answers[0] == answers[1]


def fetch_seconds(server: SqlServer, tables: clients.Tables) -> float:
    """Every server is asked for as many rows at a time."""
    with server.session(tables.statements), clients.through_jdbc(url(server.port, ";fetchSize=10000")) as ask:
        tables.checked(ask, "SELECT * FROM lookup")
        return tables.checked(ask, "SELECT * FROM facts").seconds


def report_tpch(folder: Path, scale: str) -> bool:
    """The JVMs warm up on the smallest scale, and then run each query once. Tells if all were right."""
    data, small = Tpch(scale), Tpch("0.01")
    data.generate()
    small.generate()
    n_rows = round(float(scale) * FETCHED_ROWS)
    tables, ours = clients.Tables(folder, n_rows), {}
    for cache in ("false", "true"):
        ours[cache] = dict(
            race.run_skep(Skep(folder / cache), data, data.queries(), 1, [f"hive.llap.io.enabled={cache}"])
        )
    with Skep(folder / "fetch") as skep:
        our_fetch = fetch_seconds(skep, tables)
    is_right = True
    for name, server in (("Spark", Spark(folder / "spark")), ("Hive", Hive(folder / "hive"))):
        with server, server.session(small.hive_statements()) as session:
            session.run(*map(small.query, small.queries()))
            session.run(*data.hive_statements())
            theirs = {query: race.time_once(session, data, query) for query in data.queries()}
            is_right &= race.report("skep", ours["false"], name, theirs)
            print(f"With the cache warm, {race.speed_up(ours['true'], theirs)[0]:.0f} times {name}.")
            fetch = fetch_seconds(server, tables)
        print(
            f"{n_rows:,} rows by JDBC: skep {our_fetch:.2f} s, {name} {fetch:.2f} s, "
            f"ratio {fetch / our_fetch:.1f}\n",
            flush=True,
        )
    return is_right
