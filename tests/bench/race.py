"""Times queries on one resident engine after another, checking skep's answers on every run."""

import json
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass
from functools import cache, partial
from pathlib import Path

import duckdb

from bench.memory import peak_bytes
from harness.client import Session, SqlError
from harness.datasets import DataSet
from harness.servers import Skep


@dataclass
class Measure:
    seconds: float = 0
    peak_bytes: int = 0
    failure: str | None = None


Measures = Mapping[str, Measure]


class WrongAnswer(Exception):
    pass


def measure(pid: int, timed_run: Callable[[], float], repetitions: int) -> Measure:
    """One run warms up and measures memory; the best of the others counts."""
    try:
        peak = peak_bytes(pid, timed_run)
        return Measure(min(timed_run() for _ in range(repetitions)), peak)
    except (SqlError, WrongAnswer) as error:
        return Measure(failure=str(error))


@cache
def resident_duckdb(data: DataSet) -> duckdb.DuckDBPyConnection:
    return data.open_duckdb()


def time_duckdb(data: DataSet, sql: str) -> float:
    connection = resident_duckdb(data)
    start = time.perf_counter()
    connection.execute(sql).fetchall()
    return time.perf_counter() - start


def run_duckdb(data: DataSet, queries: Sequence[str], repetitions: int, reuse: bool) -> Measures:
    """DuckDB gets a process of its own, so that its memory can be told apart."""
    store = Path(f"{data.folder}.duckdb-{duckdb.__version__}.json")
    stored = json.loads(store.read_text()) if store.exists() else {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:

        def timed_run(sql: str) -> float:
            return process.submit(time_duckdb, data, sql).result()

        for query in queries:
            if not reuse or query not in stored:
                pid = process.submit(os.getpid).result()
                stored[query] = astuple(
                    measure(pid, partial(timed_run, data.duckdb_query(query)), repetitions)
                )
    store.write_text(json.dumps(stored))
    return {query: Measure(*stored[query]) for query in queries}


def time_skep(session: Session, data: DataSet, query: str) -> float:
    sql = data.query(query)
    start = time.perf_counter()
    rows = session.execute(sql).rows
    seconds = time.perf_counter() - start
    if difference := data.mismatch(query, rows):
        raise WrongAnswer(difference)
    return seconds


def run_skep(
    server: Skep, data: DataSet, queries: Sequence[str], repetitions: int, settings: Sequence[str]
) -> Iterator[tuple[str, Measure]]:
    with (
        server,
        server.session(data.hive_statements() + [f"SET {setting}" for setting in settings]) as session,
    ):
        for query in queries:
            yield query, measure(server.process.pid, partial(time_skep, session, data, query), repetitions)


def report(name: str, results: Iterator[tuple[str, Measure]], rival: str, rivals: Measures) -> bool:
    """Prints a Markdown table as the results arrive. Returns whether every answer was right."""
    headings = [
        "query".rjust(max(map(len, rivals))),
        f"{name} ms",
        f"{rival} ms",
        "speed-up",
        f"{name} MB",
        f"{rival} MB",
    ]

    def print_row(*cells: str) -> None:
        padded = (cell.rjust(len(heading)) for cell, heading in zip(cells, headings, strict=True))
        print(f"| {' | '.join(padded)} |", flush=True)

    def print_pair(label: str, *pair: Measure) -> None:
        times = (f"{side.seconds * 1000:.1f}" for side in pair)
        sizes = (f"{side.peak_bytes / 1e6:.0f}" for side in pair)
        print_row(label, *times, f"{pair[1].seconds / pair[0].seconds:.2f}", *sizes)

    def summary(side: Sequence[Measure]) -> Measure:
        return Measure(statistics.geometric_mean(m.seconds for m in side), max(m.peak_bytes for m in side))

    print_row(*headings)
    print_row(*("-" * (len(heading) - 1) + ":" for heading in headings))
    pairs = []
    for query, ours in results:
        if failure := ours.failure or rivals[query].failure:
            print(f"{query} FAILED: {failure}", flush=True)
        else:
            pairs.append((ours, rivals[query]))
            print_pair(query, *pairs[-1])
    if pairs:
        print_pair("all", *map(summary, zip(*pairs, strict=True)))
    print(
        f"\n{len(pairs)} of {len(rivals)} answers right. Last row: geometric mean of times, peak of memory.\n"
    )
    return len(pairs) == len(rivals)
