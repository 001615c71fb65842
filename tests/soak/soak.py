"""Runs the actors against one server, kills its workers now and then, and watches what it uses."""

import contextlib
import math
import os
import random
import signal
import statistics
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from harness import usage
from harness.servers import Skep
from harness.workloads import CREATE_THOUSAND
from soak.actor import Actor, World
from soak.model import make_tables

N_SESSIONS = 200
BEAT_SECONDS = 2  # Actors wake on the beat, so that they contend although they mostly sleep.
MAX_BEATS_ASLEEP = 12
KILL_CHANCE = 0.4  # at each beat
WARM_UP_SECONDS = 240  # for the threads' stacks and the allocator's arenas to reach their size
COLD_LENIENCE = 4  # A run whose first quarter is shorter can only catch a steep leak.
SETTINGS = {
    "skep.pool.memory": "4GB",
    "hive.llap.io.memory.size": "1MB",  # so that it is soon full, and evicts
    "hive.server2.idle.session.timeout": f"{2 * MAX_BEATS_ASLEEP * BEAT_SECONDS}s",
}
# How much each median may grow from the second quarter of the run to the last: a fraction, plus an amount.
ALLOWED_GROWTH = {
    "server MB": (0.1, 8),
    "server descriptors": (0, 30),
    "cache segments": (0, 256),  # The cache's size in pages: it may still be filling.
    "server threads": (0, 15),
    "largest worker MB": (0.1, 12),
    "most worker descriptors": (0, 4),
    "workers": (0, 3),
    "scratch files": (0, 15),
}


class Soak:
    def __init__(self, folder: Path, seconds: float, seed: int) -> None:
        self.server = Skep(folder, SETTINGS)
        self.seconds, self.seed = seconds, seed
        self.world = World(self.server.port, make_tables(N_SESSIONS))
        self.samples: list[dict[str, float]] = []
        self.failures: list[str] = []
        self.is_over = threading.Event()

    def run(self) -> list[str]:
        """Returns what went wrong."""
        with self.server:
            with self.server.session([CREATE_THOUSAND, *(table.definition() for table in self.world.tables)]):
                pass
            self._run_sessions()
            if not self.failures:
                self._check_flat()
                self._check_tidy()
            self.server.kill()  # What was acknowledged must not depend on a clean stop.
            self.server.start()
            self._check_every_row()
        self.failures += [line for line in self.server.output().splitlines() if "://127.0.0.1:" not in line]
        return self.failures

    def report(self) -> str:
        lines = [f"{count:9} {event}" for event, count in sorted(self.world.counts.items())]
        lines.append(f"{'Median by quarter of the run':30}{'warm-up':>9}{'second':>9}{'third':>9}{'last':>9}")
        for name in ALLOWED_GROWTH if len(self.samples) >= 4 else []:
            lines.append(
                f"{name:30}" + "".join(f"{self._median(name, quarter):9.1f}" for quarter in range(4))
            )
        return "\n".join(lines)

    def _sleep_beats(self, n_beats: int, lag_seconds: float = 0) -> bool:
        """Returns whether to go on."""
        now = time.monotonic()
        return not self.is_over.wait(
            (math.floor(now / BEAT_SECONDS) + n_beats) * BEAT_SECONDS - now + lag_seconds
        )

    def _run_sessions(self) -> None:
        jobs: list[Callable[[], None]] = [self._kill_workers, self._watch]
        threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        for number in range(N_SESSIONS):
            actor = Actor(self.world, number, self.seed)
            threads.append(threading.Thread(target=self._play, args=[actor], daemon=True))
        for thread in threads:
            thread.start()
        self.is_over.wait(self.seconds)
        self.is_over.set()
        deadline = time.monotonic() + 120
        for thread in threads:
            thread.join(deadline - time.monotonic())
        if n_stuck := sum(thread.is_alive() for thread in threads):
            self.failures.append(f"{n_stuck} sessions got no answer")

    def _play(self, actor: Actor) -> None:
        try:
            while self._sleep_beats(actor.random.randint(1, MAX_BEATS_ASLEEP)):
                actor.act()
            actor.close()
        except Exception:
            self.failures.append(f"Session {actor.number}: {actor.last_sql}\n{traceback.format_exc(-3)}")
            self.is_over.set()

    def _kill_workers(self) -> None:
        """Spares the oldest, since a leak shows only in a worker that lives long."""
        chance = random.Random(self.seed)
        eldest = None
        while self._sleep_beats(1, lag_seconds=chance.uniform(0, 0.15)):
            workers = self._workers()
            eldest = eldest if eldest in workers else next(iter(workers), None)
            victims = [pid for pid in workers if pid != eldest]
            if victims and chance.random() < KILL_CHANCE:
                self.world.killed_workers.add(victim := chance.choice(victims))
                with contextlib.suppress(ProcessLookupError):
                    os.kill(victim, signal.SIGKILL)
                    self.world.count("workers killed")

    def _workers(self) -> list[int]:
        """Without the scripts that they run."""
        return sorted(pid for pid in self.server.workers() if usage.parent(pid) == self.server.process.pid)

    def _watch(self) -> None:
        server = self.server.process.pid
        while self._sleep_beats(1) and not self.is_over.wait(0.9 * BEAT_SECONDS):  # in the lull
            workers, held = self._workers(), usage.descriptors(server)
            n_segments = sum(name.startswith("/memfd:") for name in held)
            self.samples.append(
                {
                    "server MB": usage.resident_megabytes(server),
                    "server descriptors": len(held) - n_segments,
                    "cache segments": n_segments,
                    "server threads": usage.thread_count(server),
                    "largest worker MB": max(map(usage.resident_megabytes, workers), default=0),
                    "most worker descriptors": max(
                        (len(usage.descriptors(pid)) for pid in workers), default=0
                    ),
                    "workers": len(workers),
                    "scratch files": len(usage.files_under(self.server.home / "scratch")),
                }
            )

    def _median(self, name: str, quarter: int) -> float:
        size = len(self.samples) // 4
        return statistics.median(sample[name] for sample in self.samples[quarter * size :][:size])

    def _check_flat(self) -> None:
        lenience = 1 if self.seconds / 4 >= WARM_UP_SECONDS else COLD_LENIENCE
        for name, (fraction, amount) in ALLOWED_GROWTH.items():
            early, late = self._median(name, 1), self._median(name, 3)
            if late - early > (early * fraction + amount) * lenience:
                self.failures.append(f"{name} grew from {early:.1f} to {late:.1f}")

    def _check_tidy(self) -> None:
        """Once the last forsaken session has expired, nothing of any session may be left."""

        def leftovers() -> list[object]:
            scratch = self.server.home / "scratch"
            processes = [self.server.process.pid, *self.server.workers()]
            return [
                *usage.files_under(scratch),
                *self.server.home.glob("warehouse/*/.skep-staging-*"),
                *(name for pid in processes for name in usage.descriptors(pid) if str(scratch) in name),
                *(f"script {pid}" for pid in set(self.server.workers()) - set(self._workers())),
            ]

        deadline = time.monotonic() + 5 * MAX_BEATS_ASLEEP * BEAT_SECONDS
        while (found := leftovers()) and time.monotonic() < deadline:
            time.sleep(1)
        self.failures += [f"Left behind: {thing}" for thing in found]

    def _check_every_row(self) -> None:
        reader = Actor(self.world, 1, self.seed)
        for owner in range(N_SESSIONS):
            for table in self.world.tables_of(owner):
                try:
                    reader.read(table, owner)
                except AssertionError as error:
                    self.failures.append(f"After a restart, {reader.last_sql}: {error}")
        reader.close()
