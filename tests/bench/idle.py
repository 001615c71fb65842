"""Queries on a server with 1,000 idle connections, against the same on a server with none."""

import contextlib
import resource
import statistics
import time
from pathlib import Path

from bench.memory import tree_bytes
from harness.client import connect
from harness.servers import Skep
from harness.workloads import CREATE_THOUSAND

N_IDLE, N_ROUNDS = 1000, 200
QUERIES = {
    "SELECT 1": ("SELECT 1", "1"),
    "Join of a million pairs": (
        "SELECT count(*) FROM thousand a, thousand b WHERE a.n + b.n < 1000",
        "500500",
    ),
}


def report(folder: Path) -> bool:
    """Returns whether every answer was right. The two servers take turns."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    is_right = True
    with contextlib.ExitStack() as stack:
        alone, crowded = (stack.enter_context(Skep(folder / name)) for name in ("alone", "crowded"))
        sessions = [stack.enter_context(server.session([CREATE_THOUSAND])) for server in (alone, crowded)]
        bytes_before = tree_bytes(crowded.process.pid)
        for _ in range(N_IDLE):
            stack.enter_context(connect(crowded.port))
        bytes_each = (tree_bytes(crowded.process.pid) - bytes_before) / N_IDLE
        print(f"| Query | No idle connections, ms | {N_IDLE:,}, ms | Ratio | Goal |")
        print("|---|--:|--:|--:|--:|")
        for name, (sql, expected) in QUERIES.items():
            seconds: list[list[float]] = [[], []]
            for _ in range(N_ROUNDS):
                for session, times in zip(sessions, seconds, strict=True):
                    start = time.perf_counter()
                    is_right &= session.value(sql) == expected
                    times.append(time.perf_counter() - start)
            few, many = map(statistics.median, seconds)
            print(f"| {name} | {few * 1000:.2f} | {many * 1000:.2f} | {many / few:.2f} | 1 |")
    print(f"\nAn idle connection with its session takes {bytes_each / 1024:.0f} KiB.")
    if not is_right:
        print("FAILED: an answer is wrong")
    return is_right
