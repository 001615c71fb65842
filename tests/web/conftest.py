import pytest

from harness.console import Console
from harness.security import User, skep_with_users
from harness.workloads import CREATE_THOUSAND


@pytest.fixture
def console(server, session, database):
    """In the test's own database."""
    console = Console(server.port)
    console.run(f"USE {database}")
    yield console
    console.post("session/close", session=console.session)


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """A server with passwords. All may read `thousand`; of ann's database, bob may only add to `inbox`."""
    with skep_with_users(tmp_path_factory.mktemp("guarded"), ["admin", "ann", "bob"]) as server:
        User(server, "ann")(
            CREATE_THOUSAND,
            "GRANT SELECT ON thousand TO ROLE public",
            "CREATE DATABASE hidden",
            "CREATE DATABASE anns",
            "CREATE TABLE anns.pay AS SELECT 1234 AS amount",
            "CREATE TABLE anns.inbox (note STRING)",
            "GRANT INSERT ON anns.inbox TO USER bob",
        )
        yield server
