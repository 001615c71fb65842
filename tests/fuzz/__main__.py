"""Seeds each target's corpus, which is kept between runs, and fuzzes it. Findings are saved beside it."""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz import seeds
from harness.paths import CACHE, ROOT
from harness.servers import Skep

READERS = [name.lower() for name in seeds.TABLES]
TARGETS = ["sql", "wire", "reply", "archive", *READERS]
FOLDER = CACHE / "fuzz"


def save(target: str, inputs: Iterable[bytes]) -> None:
    (FOLDER / target / "corpus").mkdir(parents=True, exist_ok=True)
    for data in inputs:
        (FOLDER / target / "corpus" / hashlib.sha1(data).hexdigest()).write_bytes(data)


def seed(targets: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, Skep(Path(folder)) as server, server.session() as session:
        save("wire", seeds.conversations())
        save("reply", seeds.replies())
        save(
            "archive",
            [b"%2F dir none 0 0 a b \n%2Fa file part-0 0 4 x \n%2Fk%3D1%2Fb+c file part-0 4 96 x \n"],
        )
        save("sql", seeds.statements())
        for target in set(targets) & set(READERS):
            save(target, seeds.files(session, server.home, target.upper()))
        for include in (ROOT / "tests" / "sql").glob("*.inc"):
            session.run(*re.findall(r"^statement ok\n((?:.+\n)+)", include.read_text(), re.MULTILINE))
        for old in (FOLDER / "sql").glob("metastore.db*"):
            old.unlink()
        for part in server.home.glob("metastore.db*"):
            shutil.copy(part, FOLDER / "sql")


def fuzz(build: Path, target: str, seconds: int) -> bool:
    is_reader = target in READERS
    command = [
        str(build / f"fuzz_{'reader' if is_reader else target}"),
        "corpus",
        f"-max_total_time={seconds}",
    ]
    command += [
        f"-max_len={16384 if is_reader else 4096}",
        "-timeout=20",
        "-malloc_limit_mb=1024",
        "-rss_limit_mb=3072",
    ]
    environment = os.environ | {
        "FUZZED_FORMAT": target,
        "G_SLICE": "always-malloc",
        "G_DEBUG": "fatal-criticals",
    }
    log = FOLDER / target / "log"
    with open(log, "w") as output:
        status = subprocess.call(command, cwd=log.parent, env=environment, stdout=output, stderr=output)
    lines = log.read_text(errors="replace").splitlines()
    summary = next((line for line in reversed(lines) if ("SUMMARY" if status else "DONE") in line), "")
    print(f"{target}: {f'FAILED, see {log}' if status else 'clean'}  {summary}", flush=True)
    return status == 0


parser = argparse.ArgumentParser(prog="./run fuzz", description=__doc__)
parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
parser.add_argument(
    "targets", nargs="*", metavar="TARGET", help=f"any of {', '.join(TARGETS)} (default: all)"
)
parser.add_argument("--seconds", type=int, default=600, help="for each target")
parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="targets at once")
options = parser.parse_intermixed_args()
if unknown := set(options.targets) - set(TARGETS):
    parser.error(f"no such target: {', '.join(unknown)}")
seed(options.targets or TARGETS)
with ThreadPoolExecutor(options.jobs) as pool:
    outcomes = list(
        pool.map(
            lambda target: fuzz(options.build.resolve(), target, options.seconds), options.targets or TARGETS
        )
    )
sys.exit(not all(outcomes))
