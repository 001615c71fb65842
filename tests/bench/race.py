"""Times queries on one resident engine after another, checking skep's answers on every run."""

import json
import math
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

from bench.memory import peak_bytes
from bench.rivals import Resident, Rival, RivalError
from harness.client import Session, SqlError
from harness.datasets import DataSet
from harness.servers import Skep

ENOUGH_SECONDS = 3
TRIAL_STEP = 5
TRIAL_MARGIN = 1.3


@dataclass
class Measure:
    seconds: float = 0
    peak_bytes: int = 0
    failure: str | None = None


Measures = Mapping[str, Measure]


class WrongAnswer(Exception):
    pass


def measure(pid: int, timed_run: Callable[[], float], repetitions: int) -> Measure:
    """One run warms up and measures memory; the best of the others counts. Long ones are repeated less."""
    try:
        peak = peak_bytes(pid, timed_run)
        times: list[float] = []
        while len(times) < repetitions and sum(times) < ENOUGH_SECONDS:
            times.append(timed_run())
        return Measure(min(times), peak)
    except (SqlError, RivalError, WrongAnswer) as error:
        return Measure(failure=str(error))


def run_rival(rival: Rival, data: DataSet, queries: Sequence[str], repetitions: int, reuse: bool) -> Measures:
    store = Path(f"{data.folder}.{rival.name.lower()}-{rival.version()}.json")
    stored = json.loads(store.read_text()) if store.exists() else {}

    def timed_run(resident: Resident, query: str) -> float:
        seconds, rows = resident.run(rival.query(data, query))
        if len(rows) != len(data.answer(data.duckdb_query(query))):
            raise WrongAnswer(f"{rival.name} gives {len(rows)} rows")
        return seconds

    with Resident(rival, data) as resident:
        for query in queries:
            if not reuse or query not in stored:
                stored[query] = astuple(
                    measure(resident.pid(), partial(timed_run, resident, query), repetitions)
                )
    store.write_text(json.dumps(stored))
    return {query: Measure(*stored[query]) for query in queries}


def speed_up(ours: Measures, theirs: Measures) -> tuple[float, int]:
    """The geometric mean over the queries that both answered, and how many those are."""
    ratios = [
        theirs[query].seconds / ours[query].seconds
        for query in ours.keys() & theirs.keys()
        if not (ours[query].failure or theirs[query].failure)
    ]
    return statistics.geometric_mean(ratios) if ratios else math.inf, len(ratios)


def run_peers(
    peers: Sequence[Rival], data: DataSet, queries: Sequence[str], repetitions: int, reuse: bool
) -> dict[Rival, Measures]:
    """The first runs every query. The others go on after a trial only if they may be faster than it."""
    first = run_rival(peers[0], data, queries, repetitions, reuse)
    results = {peers[0]: first}
    trial = queries[:: max(TRIAL_STEP, len(queries) // 12)]
    for peer in peers[1:]:
        results[peer] = run_rival(peer, data, trial, repetitions, reuse)
        if speed_up(first, results[peer])[0] < TRIAL_MARGIN:
            rest = [query for query in queries if query not in trial]
            results[peer] = {**results[peer], **run_rival(peer, data, rest, repetitions, reuse)}
    return results


def time_query(session: Session, data: DataSet, query: str) -> float:
    sql = data.query(query)
    start = time.perf_counter()
    rows = session.execute(sql).rows
    seconds = time.perf_counter() - start
    if difference := data.mismatch(query, rows):
        raise WrongAnswer(difference)
    return seconds


def time_once(session: Session, data: DataSet, query: str) -> Measure:
    try:
        return Measure(time_query(session, data, query))
    except (SqlError, WrongAnswer) as error:
        return Measure(failure=str(error)[:300])


def run_skep(
    server: Skep, data: DataSet, queries: Sequence[str], repetitions: int, settings: Sequence[str]
) -> Iterator[tuple[str, Measure]]:
    with (
        server,
        server.session(data.hive_statements() + [f"SET {setting}" for setting in settings]) as session,
    ):
        for query in queries:
            yield query, measure(server.process.pid, partial(time_query, session, data, query), repetitions)


def report(name: str, results: Measures, rival: str, rivals: Measures) -> bool:
    """Prints a Markdown table. Returns whether every answer was right."""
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
    for query, ours in results.items():
        if failure := ours.failure or rivals[query].failure:
            print(f"{query} FAILED: {failure}", flush=True)
        else:
            pairs.append((ours, rivals[query]))
            print_pair(query, *pairs[-1])
    if pairs:
        print_pair("all", *map(summary, zip(*pairs, strict=True)))
    print(
        f"\n{len(pairs)} of {len(rivals)} queries answered by both. "
        "Last row: geometric mean of times, peak of memory.\n"
    )
    return not any(ours.failure for ours in results.values())
