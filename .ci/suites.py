"""Runs the conformance suites in ../shared. Every case named in .ci/passing.txt must still pass."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.paths import SHARED
from harness.servers import RESULT_CACHE, Skep

PASSING = Path(__file__).with_name("passing.txt")
# These cases rest on more than SQL promises, so they could pass in one run and fail in the next.
UNSTABLE_TAGS = "scan-order,window-ties,approx,loaded-buckets"


def run_workloads(port: int, names: list[str], _folder: Path) -> set[str]:
    command = [sys.executable, str(SHARED / "workloads" / "run"), "--port", str(port), *names]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    print(output, flush=True)
    return set(re.findall(r"^ok +(\S+)$", output, re.MULTILINE))


def run_hive_suite(port: int, names: list[str], folder: Path) -> set[str]:
    report = folder / "report.json"
    options = ["--port", str(port), "--json", str(report), "--without", UNSTABLE_TAGS]
    subprocess.run([sys.executable, str(SHARED / "hive-suite" / "run"), *options, *names], check=False)
    return {case["name"] for case in json.loads(report.read_text())["cases"] if case["passed"]}


SUITES = {"workloads": run_workloads, "hive-suite": run_hive_suite}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run suites", description=__doc__)
    parser.add_argument(
        "--refresh", action="store_true", help="run every case, and add new passes to the list"
    )
    refresh = parser.parse_args().refresh
    required = set(PASSING.read_text().split())
    passed: set[str] = set()
    for suite, run in SUITES.items():
        names = sorted(case.removeprefix(f"{suite}/") for case in required if case.startswith(f"{suite}/"))
        if names or refresh:
            with (
                tempfile.TemporaryDirectory() as folder,
                Skep(Path(folder), {RESULT_CACHE: "true"}) as server,
            ):
                passed |= {
                    f"{suite}/{name}" for name in run(server.port, [] if refresh else names, Path(folder))
                }
    if refresh:
        PASSING.write_text("".join(f"{case}\n" for case in sorted(required | passed)))
    regressions = sorted(required - passed)
    for case in regressions:
        print(f"No longer passes: {case}")
    print(f"{len(passed)} passed, {len(regressions)} failed")
    return 1 if regressions else 0


if __name__ == "__main__":
    sys.exit(main())
