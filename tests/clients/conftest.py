"""The reference Hive, for the tests of skep's own clients that also run against it."""

import pytest

from harness.servers import Hive


@pytest.fixture(scope="module")
def hive(tmp_path_factory):
    with Hive(tmp_path_factory.mktemp("hive")) as server:
        yield server
        server.kill()  # After a cancelled query, its own shutdown may wait for Tez for ever.
