"""Each kind of metastore, and the commands that work on one."""

import subprocess
import uuid

import pytest

from harness.paths import BINARY
from harness.servers import MariaDb, MySql, Skep


@pytest.fixture(scope="session")
def mariadb(tmp_path_factory):
    with MariaDb(tmp_path_factory.mktemp("mariadb")) as server:
        yield server


@pytest.fixture(scope="session")
def mysql(tmp_path_factory):
    with MySql(tmp_path_factory.mktemp("mysql")) as server:
        yield server


@pytest.fixture(scope="session")
def command():
    def command(server, *words, failure=None):
        """Runs it on the server's home, and gives its output. It must fail just if `failure` is given."""
        done = subprocess.run(
            [BINARY, *words, "--home", server.home, *server.hiveconf],
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == (1 if failure else 0), done.stderr
        assert failure in done.stderr if failure else not done.stderr
        return done.stdout

    return command


@pytest.fixture
def new_server(request, tmp_path_factory):
    def new_server(kind):
        """Not yet started, on a database that does not exist yet."""
        name = f"metastore_{uuid.uuid4().hex[:8]}"
        settings = {} if kind == "sqlite" else request.getfixturevalue(kind).metastore_settings(name)
        return Skep(tmp_path_factory.mktemp(kind), settings)

    return new_server
