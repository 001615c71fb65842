"""One server on each database that can hold the catalog."""

import pytest

from harness.servers import MariaDb, MySql, Skep

DRIVERS = [
    pytest.param(None, id="sqlite"),
    pytest.param(MariaDb, id="mariadb"),
    pytest.param(MySql, id="mysql", marks=pytest.mark.full),
]


@pytest.fixture(scope="session", params=DRIVERS)
def metastore(request, tmp_path_factory):
    """The database server, or None for the embedded metastore."""
    if request.param is None:
        yield None
        return
    with request.param(tmp_path_factory.mktemp("metastore")) as metastore:
        metastore.init_metastore()
        yield metastore


@pytest.fixture(scope="session")
def settings(metastore):
    """What points a server at the metastore."""
    return metastore.metastore_settings() if metastore else {}


@pytest.fixture(scope="session")
def server(settings, tmp_path_factory):
    with Skep(tmp_path_factory.mktemp("skep"), settings) as server:
        yield server
