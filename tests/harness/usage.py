"""What processes and folders use, read from outside."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


def _status(pid: int | str) -> list[str]:
    """The fields of /proc/PID/stat from the state on. One that is gone reads as a zombie that never ran."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return ["Z", *["0"] * 21]


def is_gone(pid: int) -> bool:
    return _status(pid)[0] == "Z"


def parent(pid: int) -> int:
    return int(_status(pid)[1])


def is_running(pid: int) -> bool:
    """Whether any of its threads wants a core or waits for the disk."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return any(_status(f"{pid}/task/{thread}")[0] in "RD" for thread in os.listdir(f"/proc/{pid}/task"))
    return False


def cpu_seconds(pid: int) -> float:
    return sum(map(int, _status(pid)[11:13])) / TICKS_PER_SECOND


def bytes_read(pid: int) -> int:
    """By system calls, from the page cache too."""
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def thread_count(pid: int) -> int:
    return int(_status(pid)[17])


def resident_megabytes(pid: int) -> float:
    return int(_status(pid)[21]) * PAGE_BYTES / 2**20


def descriptors(pid: int) -> list[str]:
    """What each names."""
    names = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                names.append(os.readlink(link))
    return names


def files_under(folder: Path) -> list[Path]:
    """Files may come and go meanwhile."""
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def wait_until(find: Callable[[], Any], seconds: float = 60) -> Any:
    """Returns the first true value."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.01)
    return found
