"""Launch to first answer, and a `SELECT 1` round trip, on skep and on the reference Hive."""

import statistics
import time
import timeit
from pathlib import Path

from bench.memory import tree_bytes
from harness.servers import Hive, Skep, SqlServer

ROUND_TRIPS = 300


def launch(server: SqlServer) -> tuple[float, float, float]:
    start = time.perf_counter()
    with server, server.session() as session:
        if session.value("SELECT 1") != "1":
            raise RuntimeError("SELECT 1 is not 1")
        first_answer = time.perf_counter() - start
        trips = timeit.repeat(lambda: session.execute("SELECT 1"), number=1, repeat=ROUND_TRIPS)
        return first_answer * 1000, statistics.median(trips) * 1000, tree_bytes(server.process.pid) / 1e6


def report(folder: Path) -> None:
    """Each server is launched twice: on an empty home, then on the home that it left."""
    labels = ["launch to first answer, new home (ms)", "launch to first answer, existing home (ms)"]
    labels += ["`SELECT 1`, median (ms)", "memory afterwards (MB)"]
    figures = []
    for server in (Skep(folder / "skep"), Hive(folder / "hive")):
        figures.append([launch(server)[0], *launch(server)])
    print("| | skep | Hive 4.1 | ratio |\n|---|--:|--:|--:|")
    for label, ours, theirs in zip(labels, *figures, strict=True):
        print(f"| {label} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.0f} |")
