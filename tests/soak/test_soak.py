"""A minute of the soak."""

import pytest

from harness.workloads import FIRST_SEED
from soak.soak import Soak


@pytest.mark.full
def test_a_minute(tmp_path):
    soak = Soak(tmp_path, 60, FIRST_SEED)
    assert not soak.run(), soak.report()
    for event in ["acknowledged changes", "cancels that came in time", "workers killed", "answers checked"]:
        assert soak.world.counts[event], soak.report()
