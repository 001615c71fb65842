"""Replays every .test file, whose answers are Hive's, under every configuration."""

from pathlib import Path

import pytest

from harness.sqllogic import Player
from harness.workloads import CONFIGURATIONS

SAMPLED = ("default", "spill", "two-workers")
THREADED = ("insert", "join_outer", "many_batches", "transform", "window_frames", "write_layout")


@pytest.mark.parametrize(
    "configuration",
    [pytest.param(name, marks=[pytest.mark.sample] * (name in SAMPLED)) for name in CONFIGURATIONS],
)
@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=path.stem, marks=[pytest.mark.threads] * (path.stem in THREADED))
        for path in sorted(Path(__file__).parent.glob("*.test"))
    ],
)
def test_file(server, tmp_path, path, configuration):
    with server.session(CONFIGURATIONS[configuration]) as session:
        Player(session, path, tmp_path).check()
