"""What the tests of faults share."""

import itertools
import random
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    library = tmp_path_factory.mktemp("shim") / "shim.so"
    source = Path(__file__).with_name("shim.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture
def steps(request):
    """The steps to try, given a function that runs without a fault at one and returns how many it made."""

    def steps(attempt):
        if request.config.getoption("--full"):
            for step in itertools.count(1):
                if attempt(step) < step:
                    return
        n_steps = attempt(10**6)
        for step in random.Random(request.node.name).sample(range(1, n_steps + 1), 2):
            attempt(step)

    return steps
