import pytest

from harness.native import EXAMPLE, PROBES, build


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    return build(EXAMPLE, tmp_path_factory.mktemp("example") / "libexample.so")


@pytest.fixture(scope="session")
def probes(tmp_path_factory):
    return build(PROBES, tmp_path_factory.mktemp("probes") / "libprobes.so", "-O1")
