"""An index or a materialized view shows no one what its tables would not."""

import pytest

from harness.derived import ALWAYS_INDEX
from harness.security import User, denied, skep_with_users


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with skep_with_users(tmp_path_factory.mktemp("derived"), ["admin", "alice", "bob"]) as running:
        yield running


@pytest.fixture
def people(server, database):
    admin, alice, bob = (User(server, name) for name in ("admin", "alice", "bob"))
    alice(f"CREATE DATABASE {database}")
    for user in (admin, alice, bob):
        user(f"USE {database}", ALWAYS_INDEX)
    alice("CREATE TABLE pay (name string, salary int)", "INSERT INTO pay VALUES ('ann', 7)")
    admin("SET ROLE admin")
    return admin, alice, bob


def explained(user, query):
    return "\n".join(line for (line,) in user(f"EXPLAIN {query}"))


def test_an_index_has_its_tables_privileges(people):
    admin, alice, bob = people
    alice("CREATE INDEX i ON TABLE pay (salary) AS 'COMPACT' IN TABLE own", "GRANT SELECT ON own TO USER bob")
    denied(bob, "SELECT salary FROM own", "DESCRIBE own", "SHOW INDEX ON pay")
    alice("GRANT SELECT ON pay TO USER bob")
    assert bob("SELECT salary FROM own") == [(7,)] and len(bob("SHOW INDEX ON pay")) == 1
    assert "index: i" in explained(bob, "SELECT name FROM pay WHERE salary = 7")
    denied(
        bob,
        "CREATE INDEX j ON TABLE pay (name) AS 'COMPACT'",
        "ALTER INDEX i ON pay REBUILD",
        "ALTER INDEX i ON pay SET IDXPROPERTIES ('a'='b')",
        "DROP INDEX i ON pay",
    )
    denied(alice, "CREATE INDEX j ON TABLE pay (name) AS 'COMPACT' LOCATION '/var/empty/j'")
    admin("ALTER TABLE pay SET OWNER USER bob")
    denied(alice, "SELECT salary FROM own")
    bob("ALTER INDEX i ON pay REBUILD", "DROP INDEX i ON pay")


def test_a_view_is_used_only_by_those_who_may_read_it(people):
    _, alice, bob = people
    query = "SELECT sum(salary) FROM pay"
    alice(f"CREATE MATERIALIZED VIEW total AS {query}", "GRANT SELECT ON pay TO USER bob")
    assert "total" in explained(alice, query) and "total" not in explained(bob, query)
    assert bob("SHOW MATERIALIZED VIEWS") == []
    alice("GRANT SELECT ON total TO USER bob")
    assert "total" in explained(bob, query)
    alice("REVOKE SELECT ON pay FROM USER bob")
    assert bob("SELECT * FROM total") == [(7,)]
    denied(
        bob,
        query,
        "ALTER MATERIALIZED VIEW total REBUILD",
        "ALTER MATERIALIZED VIEW total DISABLE REWRITE",
        "DROP MATERIALIZED VIEW total",
        "CREATE MATERIALIZED VIEW mine AS SELECT * FROM total",
    )


def test_a_view_is_built_with_its_owners_rights(people, database):
    admin, alice, bob = people
    create = f"CREATE MATERIALIZED VIEW {database}_bob.v AS SELECT * FROM pay"
    rebuild = f"ALTER MATERIALIZED VIEW {database}_bob.v REBUILD"
    bob(f"CREATE DATABASE {database}_bob")
    alice("GRANT SELECT ON pay TO USER bob")
    denied(bob, create, saying="WITH GRANT OPTION")
    alice("GRANT SELECT ON pay TO USER bob WITH GRANT OPTION")
    bob(create, rebuild)
    alice("REVOKE SELECT ON pay FROM USER bob")
    for user in (bob, admin):
        denied(user, rebuild, saying="user bob does not have SELECT")


@pytest.mark.parametrize("function", ["current_user()", "logged_in_user()"])
def test_a_view_of_ones_own_rows_answers_no_one_else(people, function):
    _, alice, bob = people
    query = f"SELECT salary FROM pay WHERE name = {function}"
    alice(
        "INSERT INTO pay VALUES ('alice', 1), ('bob', 2)",
        f"CREATE MATERIALIZED VIEW mine AS {query}",
        "GRANT SELECT ON pay TO USER bob",
        "GRANT SELECT ON mine TO USER bob",
    )
    assert (alice(query), bob(query)) == ([(1,)], [(2,)])
