"""The memory of a process and all its descendants."""

import contextlib
import os
import re
import threading
from collections.abc import Callable
from pathlib import Path

from harness.servers import descendants

SAMPLE_SECONDS = 0.01


def tree_bytes(root: int) -> int:
    """Summed PSS, with shared memory counted in full even while it is held open and mapped by nobody."""
    private = mapped_shared = 0
    segments: dict[int, int] = {}
    for pid in [root, *descendants(root)]:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            sizes = dict(re.findall(r"(\w+): +(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text()))
            shared = int(sizes.get("Pss_Shmem", 0)) * 1024
            private += int(sizes.get("Pss", 0)) * 1024 - shared
            mapped_shared += shared
            for descriptor in os.scandir(f"/proc/{pid}/fd"):
                with contextlib.suppress(FileNotFoundError):
                    if os.readlink(descriptor).startswith("/memfd:"):
                        segments[descriptor.stat().st_ino] = descriptor.stat().st_blocks * 512
    return private + max(mapped_shared, sum(segments.values()))


def peak_bytes(root: int, work: Callable[[], object]) -> int:
    """Sampling slows the work down, so never time it as well."""
    samples = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            samples.append(tree_bytes(root))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        work()
    finally:
        done.set()
        sampler.join()
    return max([*samples, tree_bytes(root)])
