"""Each engine sees, and acts on, the roles and privileges that the other stored."""

import pytest

pytestmark = pytest.mark.full


def test_grants(skep, hive, database):
    ((user,),) = hive.execute("SELECT current_user()").rows
    skep.run(
        "CREATE TABLE t (x int)",
        f"CREATE ROLE {database}",
        f"GRANT {database} TO USER {user} WITH ADMIN OPTION",
        f"GRANT SELECT ON t TO ROLE {database} WITH GRANT OPTION",
    )
    hive.run("SET ROLE ALL", "GRANT SELECT ON t TO USER bob", f"GRANT ROLE {database} TO USER bob")
    assert [row[4:8] for row in skep.execute("SHOW GRANT USER bob ON t").rows] == [
        ("bob", "USER", "SELECT", "false")
    ]
    for statement in [
        f"SHOW GRANT ROLE {database} ON t",
        f"SHOW PRINCIPALS {database}",
        f"SHOW ROLE GRANT USER {user}",
    ]:
        ours, theirs = skep.execute(statement), hive.execute(statement)
        assert (ours.names, ours.types, sorted(ours.rows)) == (
            theirs.names,
            theirs.types,
            sorted(theirs.rows),
        )
