"""A server on each database, with a cleaner that wakes often."""

import pytest

from harness.servers import MariaDb, MySql, Skep
from harness.transactions import EAGER_CLEANER


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(None, id="sqlite"),
        pytest.param(MariaDb, id="mariadb"),
        pytest.param(MySql, id="mysql", marks=pytest.mark.full),
    ],
)
def settings(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("metastore")
    if request.param is None:
        yield {"javax.jdo.option.ConnectionURL": f"jdbc:sqlite:{folder}/metastore.db"}
        return
    with request.param(folder) as metastore:
        metastore.init_metastore()
        yield metastore.metastore_settings()


@pytest.fixture(scope="session")
def server(settings, tmp_path_factory):
    with Skep(tmp_path_factory.mktemp("skep"), settings | EAGER_CLEANER) as server:
        yield server
    assert server.process.returncode == 0 and "CRITICAL" not in server.output(), server.output()


@pytest.fixture
def use(session, database):
    """What another session starts with."""
    return [f"USE {database}"]
