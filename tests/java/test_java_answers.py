"""Replays the .test files here, whose answers are Hive's with the same jar."""

from pathlib import Path

import pytest

from harness.sqllogic import Player
from harness.workloads import CONFIGURATIONS

FILES = sorted(Path(__file__).parent.glob("*.test"))
QUICK = ("scalar", "aggregate", "table", "types")
OTHERS = ("small-batches", "spill", "two-workers", "unoptimized")


@pytest.mark.parametrize(
    "configuration", ["default", *(pytest.param(name, marks=pytest.mark.full) for name in OTHERS)]
)
@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=path.stem, marks=pytest.mark.sample if path.stem in QUICK else pytest.mark.full)
        for path in FILES
    ],
)
def test_file(server, tmp_path, path, configuration):
    with server.session(CONFIGURATIONS[configuration]) as session:
        Player(session, path, tmp_path).check()
