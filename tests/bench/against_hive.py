"""What only the reference Hive can be raced on: launch, a `SELECT 1` round trip, and TRANSFORM."""

import statistics
import time
import timeit
from pathlib import Path

from bench.memory import tree_bytes
from harness.servers import Hive, Skep, SqlServer
from harness.suites import Tpch

ROUND_TRIPS = 300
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
