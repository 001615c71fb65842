"""`skep sql`, run as a script runs it or typed into through a pseudo-terminal."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
from pathlib import Path
from typing import Any, Self

from harness.paths import BINARY

PATIENCE_SECONDS = 120
BARE = ("--silent", "--outputformat=tsv2", "--showHeader=false")


def shell(*words: str | Path, stdin: bytes = b"", **options: Any) -> subprocess.CompletedProcess[str]:
    command = [BINARY, "sql", *words]
    done = subprocess.run(
        command, input=stdin, capture_output=True, timeout=PATIENCE_SECONDS, check=False, **options
    )
    output, errors = (text.decode(errors="surrogateescape") for text in (done.stdout, done.stderr))
    return subprocess.CompletedProcess(command, done.returncode, output, errors)


def answer(*words: str | Path, **options: Any) -> str:
    """The rows alone, of a run that must succeed."""
    done = shell(*BARE, *words, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


class Terminal:
    """A shell whose controlling terminal is ours. Its history goes into `folder`."""

    def __init__(self, folder: Path, *words: str | Path) -> None:
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 200, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", BINARY, "sql", *words],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=os.environ | {"HOME": str(folder), "TERM": "xterm", "LC_ALL": "C"},
        )
        os.close(slave)
        self.unread = b""

    def type(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def expect(self, pattern: str) -> str:
        """Returns all that was shown up to the end of the match."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(pattern.encode(), self.unread)):
            is_ready = select.select([self.master], [], [], max(deadline - time.monotonic(), 0))[0]
            assert is_ready, f"no {pattern!r} in {self.unread!r}"
            try:
                self.unread += os.read(self.master, 65536)
            except OSError as error:
                raise AssertionError(f"the shell left; no {pattern!r} in {self.unread!r}") from error
        shown, self.unread = self.unread[: found.end()], self.unread[found.end() :]
        return shown.decode().replace("\r\n", "\n")

    def prompt(self, pattern: str = r"(skep:\w+| [.'*])> $") -> str:
        """Also waits for the shell to take the terminal over."""
        shown = self.expect(pattern)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while termios.tcgetattr(self.master)[3] & termios.ECHO and time.monotonic() < deadline:
            time.sleep(0.001)
        return shown

    def enter(self, keys: str) -> str:
        """Returns what is shown between the line and the next prompt."""
        self.type(keys + "\r")
        self.expect("\n")
        return self.prompt()

    def leave(self) -> int:
        self.type("\x04")
        return self.process.wait(PATIENCE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.master)
