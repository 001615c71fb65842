"""Fixtures for all tests: one skep server for each test process, and a fresh database for each test."""

import re
import uuid

import pytest

from harness.servers import Skep

SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:|-CRITICAL \*\*")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that take long")


def pytest_itemcollected(item):
    if item.path.parent.name == "sql":
        item.add_marker("sql")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    server = Skep(tmp_path_factory.mktemp("skep"))
    server.start()
    yield server
    status = server.stop()
    assert status == 0 and not SANITIZER_REPORT.search(server.output()), server.output()


@pytest.fixture
def server(shared_server):
    """A crash fails the test that caused it, and no other."""
    yield shared_server
    if shared_server.process.poll() is not None:
        output = shared_server.output()
        shared_server.start()
        pytest.fail(f"the server died:\n{output[-4000:]}")


@pytest.fixture
def database():
    return f"db_{uuid.uuid4().hex[:12]}"


@pytest.fixture
def session(server, database):
    with server.session([f"CREATE DATABASE {database}", f"USE {database}"]) as session:
        yield session
        session.run(f"DROP DATABASE {database} CASCADE")


@pytest.fixture
def own_server(tmp_path):
    """For tests that stop or damage the server."""
    with Skep(tmp_path / "skep") as server:
        yield server
