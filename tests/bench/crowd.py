"""Many sessions at once: the throughput of dashboards, and how long a short query takes among long ones."""

import contextlib
import random
import statistics
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.servers import Skep
from harness.suites import Weblog

RACE_SECONDS = 8
SETTLING_SECONDS = 3
WEEK = "dt BETWEEN DATE '2024-03-{day:02}' AND DATE '2024-03-{last:02}'"
TILES = [
    "SELECT count(*) n, sum(bytes_sent) sent, max(latency_ms) worst FROM hits "
    "WHERE dt = DATE '2024-03-{day:02}'",
    f"SELECT dt, count(*) n, sum(if(status >= 400, 1, 0)) errors FROM hits WHERE {WEEK} "
    "GROUP BY dt ORDER BY dt",
    f"SELECT region, count(*) n FROM hits WHERE {WEEK} GROUP BY region ORDER BY n DESC, region LIMIT 10",
    "SELECT count(DISTINCT user_id) users FROM hits WHERE dt = DATE '2024-03-{day:02}'",
    "SELECT url, count(*) n FROM hits WHERE dt = DATE '2024-03-{day:02}' AND status = 404 "
    "GROUP BY url ORDER BY n DESC, url LIMIT 10",
    f"SELECT agent, status, count(*) n FROM hits WHERE {WEEK} GROUP BY agent, status ORDER BY agent, status",
]
LONG = "SELECT ip, url, count(*) n FROM hits GROUP BY ip, url ORDER BY n DESC, ip, url LIMIT 10"
Run = Callable[[str], Any]


@dataclass(frozen=True)
class Dashboard(Weblog):
    """A query's name is its text."""

    def queries(self) -> list[str]:
        return [tile.format(day=day, last=day + 6) for tile in TILES for day in range(1, 22, 2)]

    def query(self, name: str) -> str:
        return name

    def duckdb_query(self, name: str) -> str:
        return name


@contextlib.contextmanager
def busy(runs: Sequence[Run], queries: Sequence[str]) -> Iterator[list[tuple[str, Any]]]:
    """Each session runs random queries without a pause. The list grows by each query and its result."""
    stop = threading.Event()
    done: list[tuple[str, Any]] = []

    def loop(seed: int) -> None:
        chance = random.Random(seed)
        while not stop.is_set():
            sql = chance.choice(queries)
            done.append((sql, runs[seed](sql)))

    with ThreadPoolExecutor(len(runs)) as pool:
        loops = pool.map(loop, range(len(runs)))
        try:
            time.sleep(SETTLING_SECONDS)
            yield done
        finally:
            stop.set()
        list(loops)


def throughput(runs: Sequence[Run], queries: Sequence[str]) -> tuple[float, list[tuple[str, Any]]]:
    with busy(runs, queries) as done:
        n_before = len(done)
        time.sleep(RACE_SECONDS)
        return (len(done) - n_before) / RACE_SECONDS, done


def latencies(run: Run, sql: str) -> str:
    times = []
    for _ in range(40):
        time.sleep(0.05)
        start = time.perf_counter()
        run(sql)
        times.append((time.perf_counter() - start) * 1000)
    return f"median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms"


def report(folder: Path, scale: str, n_sessions: int) -> bool:
    """Returns whether every answer was right."""
    data = Dashboard(scale)
    data.generate()
    queries, is_right = data.queries(), True
    with data.open_duckdb() as duck:
        cursors = [duck.cursor() for _ in range(n_sessions)]
        runs: list[Run] = [lambda sql, c=cursor: c.execute(sql).fetchall() for cursor in cursors]  # type: ignore[misc]
        theirs = throughput(runs, queries)[0]
    print(f"{n_sessions} sessions. DuckDB: {theirs:.0f} queries a second")
    with Skep(folder) as server, contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(server.session(data.hive_statements())) for _ in range(n_sessions)]
        runs = [session.execute for session in sessions]
        for cache, is_enabled in (("off", "false"), ("warm", "true")):
            for session in sessions:
                session.run(f"SET hive.llap.io.enabled={is_enabled}")
            ours, done = throughput(runs, queries)
            answers = {(sql, tuple(result.rows)) for sql, result in done}
            is_right &= not any(data.mismatch(sql, rows) for sql, rows in answers)
            print(f"skep, cache {cache}: {ours:.0f} queries a second, {ours / theirs:.2f} times DuckDB")
        print(f"A short query alone: {latencies(runs[0], queries[0])}")
        with busy(runs[1 : n_sessions // 2], [LONG]):
            print(f"Among {n_sessions // 2 - 1} sessions of long ones: {latencies(runs[0], queries[0])}")
    return is_right
