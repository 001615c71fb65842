"""Soaks a server in 200 sessions that read, write, cancel and hang up, while its workers are killed."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from harness.workloads import FIRST_SEED
from soak.soak import Soak

parser = argparse.ArgumentParser(prog="./run soak", description=__doc__)
parser.add_argument("--minutes", type=float, default=20, help="how long the sessions run (default 20)")
arguments = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="skep-soak-"))
soak = Soak(folder, arguments.minutes * 60, FIRST_SEED)
failures = soak.run()
print(soak.report(), *failures, sep="\n")
if failures:
    sys.exit(f"The soak failed. The server's home and output are in {folder}.")
shutil.rmtree(folder)
print("The soak passed.")
