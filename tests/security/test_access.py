"""Roles, privileges, ownership and views, as users who have logged in meet them."""

import sqlite3
import subprocess

import pytest
from pyhive import hive
from TCLIService import ttypes

from harness.security import User, denied, skep_with_users
from harness.servers import MariaDb, MySql, Skep

TIMEOUT = "hive.query.timeout.seconds"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    users = ["admin", "alice", "bob", "carol"]
    with skep_with_users(tmp_path_factory.mktemp("access"), users, {TIMEOUT: "600"}) as running:
        yield running


@pytest.fixture
def people(server, request):
    """They are in a database of alice's, which has the table `pay`."""
    database = request.node.originalname[:60]
    admin, alice, bob, carol = (User(server, name) for name in ("admin", "alice", "bob", "carol"))
    alice(f"CREATE DATABASE {database}")
    for user in (admin, alice, bob, carol):
        user(f"USE {database}")
    alice("CREATE TABLE pay (name string, salary int)", "INSERT INTO pay VALUES ('ann', 7)")
    admin("SET ROLE admin")
    yield admin, alice, bob, carol
    admin("SET ROLE admin", f"DROP DATABASE {database} CASCADE")


@pytest.mark.sample
def test_privileges_are_granted_and_revoked(people):
    _, alice, bob, carol = people
    denied(bob, "SELECT * FROM pay", saying="user bob does not have SELECT on .*pay")
    alice("GRANT SELECT ON pay TO USER bob")
    assert bob("SELECT * FROM pay") == [("ann", 7)]
    denied(
        bob, "INSERT INTO pay VALUES ('x', 1)", "GRANT SELECT ON pay TO USER carol", "SHOW CREATE TABLE pay"
    )
    alice("GRANT INSERT ON TABLE pay TO USER bob", "GRANT SELECT ON pay TO USER bob WITH GRANT OPTION")
    bob("INSERT INTO pay VALUES ('x', 1)", "GRANT SELECT ON pay TO USER carol")
    denied(bob, "INSERT OVERWRITE TABLE pay VALUES ('x', 1)", saying="DELETE")
    assert [row[4:8] + row[9:] for row in alice("SHOW GRANT USER bob ON pay")] == [
        ("bob", "USER", "INSERT", False, "alice"),
        ("bob", "USER", "SELECT", True, "alice"),
    ]
    assert [row[4] for row in carol("SHOW GRANT")] == ["carol"]
    denied(carol, "SHOW GRANT USER bob")
    with pytest.raises(hive.OperationalError, match="no such grant"):
        carol("REVOKE SELECT ON pay FROM USER bob")
    alice("REVOKE GRANT OPTION FOR SELECT ON pay FROM USER bob", "REVOKE ALL ON pay FROM USER carol")
    assert bob("SELECT count(*) FROM pay") == [(2,)]
    denied(bob, "GRANT SELECT ON pay TO USER carol")
    denied(carol, "SELECT 1 FROM pay")
    alice("GRANT SELECT ON pay TO ROLE public")
    carol("SELECT 1 FROM pay")
    alice("DROP TABLE pay", "CREATE TABLE pay (x int)")
    denied(bob, "SELECT 1 FROM pay")


def test_a_stranger_can_do_nothing_with_a_table(people):
    _, alice, bob, _ = people
    alice("CREATE TABLE days (x int, PRIMARY KEY (x) DISABLE) PARTITIONED BY (d int)")
    bob("CREATE TEMPORARY TABLE mine (x int) PARTITIONED BY (d int)", "ALTER TABLE mine ADD PARTITION (d=1)")
    denied(
        bob,
        "SELECT salery FROM pay",
        "SELECT 1 WHERE EXISTS (SELECT 1 FROM pay)",
        "WITH pay AS (SELECT * FROM pay) SELECT * FROM pay",
        "EXPLAIN SELECT count(*) FROM pay",
        "EXPLAIN DROP TABLE pay",
        "EXPLAIN ANALYZE INSERT INTO pay VALUES ('x', 1)",
        "FROM mine INSERT INTO mine PARTITION (d=1) SELECT x INSERT INTO pay SELECT 'x', x",
        "SHOW PARTITIONS mine WHERE d IN (SELECT salary FROM pay)",
        "CREATE TEMPORARY TABLE copy AS SELECT * FROM pay",
        "CREATE TEMPORARY TABLE copy LIKE pay",
        "CREATE TABLE default.child (x int REFERENCES days (x) DISABLE)",
        "CREATE TABLE intruder (x int)",
        "CREATE VIEW intruder AS SELECT 1",
        "DESCRIBE pay",
        "DESCRIBE FORMATTED pay salary",
        "SHOW COLUMNS IN pay",
        "SHOW TBLPROPERTIES pay",
        "SHOW PARTITIONS days",
        "SHOW TABLE EXTENDED LIKE days PARTITION (d=1)",
        "ANALYZE TABLE pay COMPUTE STATISTICS",
        "TRUNCATE TABLE pay",
        "DROP TABLE IF EXISTS pay",
        "ALTER TABLE pay RENAME TO default.stolen",
        "ALTER TABLE pay ADD COLUMNS (y int)",
        "ALTER TABLE pay SET OWNER USER bob",
        "ALTER TABLE pay SET TBLPROPERTIES ('a'='b')",
        "ALTER TABLE pay UNSET TBLPROPERTIES IF EXISTS ('a')",
        "ALTER TABLE pay CONCATENATE",
        "ALTER TABLE days ADD PARTITION (d=2)",
        "ALTER TABLE days DROP PARTITION (d=2)",
        "ALTER TABLE days EXCHANGE PARTITION (d=1) WITH TABLE mine",
        "ALTER TABLE mine EXCHANGE PARTITION (d=1) WITH TABLE days",
        "MSCK REPAIR TABLE days",
        "GRANT SELECT ON pay TO USER bob",
    )
    assert alice("SELECT * FROM pay") == [("ann", 7)]


def test_changing_rows_needs_the_privilege_of_each_clause(people):
    _, alice, bob, _ = people
    merge = (
        "MERGE INTO t USING {} s ON n = salary "
        "WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (9)"
    )
    own = merge.format("(SELECT 1 AS salary)")
    alice("CREATE TRANSACTIONAL TABLE t (n int) STORED AS ORC", "INSERT INTO t VALUES (1)")
    alice("GRANT UPDATE ON t TO USER bob")
    denied(bob, "UPDATE t SET n = 2 WHERE n = 1", saying="SELECT")
    alice("GRANT SELECT ON t TO USER bob")
    bob("UPDATE t SET n = 2")
    denied(bob, "DELETE FROM t", "EXPLAIN DELETE FROM t", own, saying="DELETE")
    alice("GRANT DELETE ON t TO USER bob", "REVOKE UPDATE ON t FROM USER bob")
    denied(bob, "UPDATE t SET n = 3", saying="UPDATE")
    denied(bob, own, saying="INSERT")
    alice("GRANT INSERT ON t TO USER bob")
    denied(
        bob,
        merge.format("pay"),
        "DELETE FROM t WHERE n IN (SELECT salary FROM pay)",
        saying="SELECT on .*pay",
    )
    bob(own, "DELETE FROM t WHERE n = 2")
    assert alice("SELECT n FROM t") == [(9,)]


def test_owners(people):
    admin, alice, bob, _ = people
    ((database,),) = alice("SELECT current_database()")
    denied(bob, f"DROP DATABASE {database} CASCADE", f"DESCRIBE DATABASE {database}")
    denied(bob, "ALTER DATABASE default SET OWNER USER bob")
    bob("CREATE TABLE default.bobs (x int)")
    denied(bob, f"ALTER TABLE default.bobs RENAME TO {database}.bobs")
    bob("DROP TABLE default.bobs")
    alice("ALTER TABLE pay SET OWNER USER bob")
    denied(alice, "SELECT * FROM pay", f"DROP DATABASE {database} CASCADE")
    assert bob("SELECT name FROM pay") == [("ann",)]
    admin(f"ALTER DATABASE {database} SET OWNER USER bob")
    bob("CREATE TABLE more AS SELECT * FROM pay", "ALTER TABLE more RENAME TO less", "TRUNCATE TABLE less")


def test_roles(people):
    admin, alice, bob, carol = people
    denied(bob, "CREATE ROLE r", "SET ROLE admin", "SHOW ROLES", "GRANT admin TO USER bob")
    admin("CREATE ROLE Staff", "CREATE ROLE leads", "GRANT staff TO ROLE leads")
    admin("GRANT ROLE leads TO USER bob WITH ADMIN OPTION")
    for statement, words in [
        ("GRANT leads TO ROLE staff", "cycle"),
        ("GRANT absent TO USER bob", "does not exist"),
        ("CREATE ROLE staff", "already exists"),
        ("DROP ROLE admin", "reserved"),
        ("GRANT SELECT ON DATABASE default TO USER bob", "not supported"),
    ]:
        with pytest.raises(hive.OperationalError, match=words):
            admin(statement)
    alice("GRANT SELECT ON pay TO ROLE staff")
    bob("SELECT * FROM pay", "GRANT leads TO USER carol")
    denied(bob, "GRANT staff TO USER alice")
    denied(carol, "GRANT leads TO USER alice", "SHOW PRINCIPALS leads", "SHOW ROLE GRANT USER bob")
    assert admin("SHOW ROLES") == [("admin",), ("leads",), ("public",), ("staff",)]
    assert carol("SHOW CURRENT ROLES") == [("leads",), ("public",), ("staff",)]
    assert [row[:2] for row in bob("SHOW ROLE GRANT USER bob")] == [("leads", True), ("public", False)]
    assert [row[:4] for row in bob("SHOW PRINCIPALS leads")] == [
        ("bob", "USER", True, "admin"),
        ("carol", "USER", False, "bob"),
    ]
    bob("SET ROLE NONE")
    denied(bob, "SELECT * FROM pay")
    assert carol("SET ROLE staff", "SELECT name FROM pay") == [("ann",)]
    admin("REVOKE leads FROM USER carol", "DROP ROLE staff", "CREATE ROLE staff", "GRANT staff TO USER bob")
    denied(carol, "SELECT * FROM pay")
    bob("SET ROLE ALL")
    denied(bob, "SELECT * FROM pay")
    admin("DROP ROLE staff", "DROP ROLE leads")


def test_the_admin_role_must_be_taken_up(people):
    admin, _, bob, _ = people
    admin("GRANT admin TO USER bob", "SET ROLE ALL")
    for user in (admin, bob):
        denied(user, "SELECT * FROM pay", "CREATE ROLE r")
        assert user("SET ROLE ADMIN", "SHOW CURRENT ROLES") == [("admin",)]
        user("SELECT * FROM pay")
    admin("REVOKE admin FROM USER bob")
    denied(bob, "SELECT * FROM pay")


@pytest.mark.sample
def test_a_view_reads_as_its_owner(people):
    admin, alice, bob, carol = people
    alice("CREATE VIEW names AS SELECT upper(name) n FROM pay", "GRANT SELECT ON names TO USER bob")
    alice("ALTER VIEW names AS SELECT upper(name) AS name FROM pay")
    assert bob("SELECT name FROM names") == [("ANN",)]
    assert bob("WITH pay AS (SELECT 'x' name) SELECT * FROM names") == [("ANN",)]
    denied(
        bob,
        "SELECT * FROM names, pay",
        "CREATE VIEW default.wider AS SELECT * FROM names",
        "CREATE OR REPLACE VIEW names AS SELECT 1",
        "CREATE TEMPORARY MACRO upper(x string) x",
    )
    bob("CREATE TEMPORARY TABLE pay (name string, salary int)")
    denied(bob, "SELECT * FROM names", saying="temporary table")
    bob("DROP TABLE pay")

    alice("GRANT SELECT ON names TO USER bob WITH GRANT OPTION")
    bob("CREATE VIEW default.wider AS SELECT * FROM names", "GRANT SELECT ON default.wider TO USER carol")
    assert carol("SELECT * FROM default.wider") == [("ANN",)]
    alice("REVOKE SELECT ON names FROM USER bob")
    denied(carol, "SELECT * FROM default.wider")
    denied(bob, "ALTER VIEW default.wider SET OWNER USER alice")
    admin("ALTER VIEW default.wider SET OWNER USER alice")
    assert carol("SELECT * FROM default.wider") == [("ANN",)]
    alice("DROP VIEW default.wider")


def test_a_view_does_not_read_a_later_table_of_the_same_name(people):
    _, alice, bob, _ = people
    bob("CREATE TABLE default.soon (x int)", "CREATE VIEW default.trap AS SELECT x FROM default.soon")
    bob("DROP TABLE default.soon")
    alice("CREATE TABLE default.soon (x int)")
    denied(bob, "SELECT * FROM default.trap")
    alice("DROP TABLE default.soon")
    bob("DROP VIEW default.trap")


def test_a_setting_does_not_show_columns_that_a_table_leaves_out(people):
    admin, alice, bob, _ = people
    alice("CREATE TABLE p STORED AS PARQUET AS SELECT 'private' ssn, 'ann' name")
    alice("ALTER TABLE p REPLACE COLUMNS (name string)", "GRANT SELECT ON p TO USER bob")
    assert admin("SET parquet.column.index.access=true", "SELECT name FROM p") == [("private",)]
    denied(bob, "SET parquet.column.index.access=true", "SET orc.force.positional.evolution=false")
    assert bob("SELECT name FROM p") == [("ann",)]


def test_listings_and_hints_show_only_what_may_be_used(people):
    _, alice, bob, _ = people
    ((database,),) = alice("SELECT current_database()")
    alice("CREATE TABLE keyed (k int, PRIMARY KEY (k) DISABLE)")

    def seen():
        return [
            [row[0] for row in bob("SHOW DATABASES")],
            [row[0] for row in bob.call("GetSchemas")],
            [row[0] for row in bob("SHOW TABLES")],
            [row[2] for row in bob.call("GetTables", schemaName=database)],
            [row[3] for row in bob.call("GetColumns", schemaName=database)],
            [row[3] for row in bob.call("GetPrimaryKeys", schemaName=database, tableName="keyed")],
            [row[0] for row in bob("SHOW TABLE EXTENDED LIKE '*'") if row[0].startswith("tableName")],
        ]

    assert seen() == [["default"], ["default"], [], [], [], [], []]
    bob("CREATE TEMPORARY TABLE keyed (own int)")
    assert seen() == [["default"], ["default"], ["keyed"], ["keyed"], ["own"], [], ["tableName:keyed"]]
    bob("DROP TABLE keyed")
    for statement in ("SELECT * FROM keyex", "DESCRIBE keyex"):
        for user in (alice, bob):
            with pytest.raises(hive.OperationalError, match="not found") as failure:
                user(statement)
            assert ("keyed" in str(failure.value)) == (user is alice)
    alice("GRANT INSERT ON pay TO USER bob", "GRANT SELECT ON keyed TO USER bob")
    databases, tables = ["default", database], ["keyed", "pay"]
    assert seen() == [databases, databases, tables, tables, ["k"], ["k"], ["tableName:keyed"]]


def test_only_harmless_settings_may_be_changed(people, server):
    admin, _, bob, _ = people
    bob("SET hive.exec.dynamic.partition.mode=strict", "SET hivevar:a.b=1", "SET day=1", "SET TIME ZONE UTC")
    for key, value in {
        "hive.security.authorization.enabled": "false",
        "hive.users.in.admin.role": "bob",
        "hiveconf:skep.exec.memory.limit": "90%",
        "skep.exec.workers.per.query": "64",
        "skep.exec.memory.failing.charge": "1",
        "hadoop.proxyuser.bob.users": "*",
        "system:user.name": "root",
        "avro.schema.url": "/etc/passwd",
        "hive.table.parameters.default": "avro.schema.url=schema.avsc",
        TIMEOUT: "0",
    }.items():
        denied(bob, f"SET {key}={value}")
        request = ttypes.TExecuteStatementReq(bob.connection.sessionHandle, "SELECT 1", {key: value})
        assert "Permission denied" in bob.connection.client.ExecuteStatement(request).status.errorMessage
        with pytest.raises(hive.OperationalError, match="Permission denied"):
            User(server, "bob", configuration={key: value})
    admin(
        "SET skep.exec.workers.per.query=2", "SET hive.security.authorization.enabled=false", "SET ROLE ALL"
    )
    denied(admin, "SELECT * FROM pay")


def test_scripts_and_functions_need_the_admin_role(people):
    admin, _, bob, _ = people
    script = "SELECT TRANSFORM ('a') USING 'cat' AS x"
    admin(f"CREATE VIEW piped AS {script}", "GRANT SELECT ON piped TO USER bob")
    assert admin("SELECT * FROM piped") == [("a",)]
    function = "FUNCTION f AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'"
    denied(bob, script, "SELECT * FROM piped", f"CREATE {function}", f"CREATE TEMPORARY {function}")


def test_grants_are_rows_of_hives_tables(people, server):
    _, alice, bob, _ = people
    with sqlite3.connect(server.home / "metastore.db") as store:
        rows = store.execute(
            "SELECT TBL_ID, PRINCIPAL_NAME, PRINCIPAL_TYPE, TBL_PRIV, GRANT_OPTION, AUTHORIZER FROM TBL_PRIVS"
        ).fetchall()
        privileges = ["DELETE", "INSERT", "SELECT", "UPDATE"]
        assert sorted(row[1:] for row in rows) == [("alice", "USER", name, 1, "SQL") for name in privileges]
        store.executemany(
            "INSERT INTO TBL_PRIVS (TBL_GRANT_ID, TBL_ID, TBL_PRIV, AUTHORIZER, PRINCIPAL_NAME, "
            "PRINCIPAL_TYPE, CREATE_TIME, GRANT_OPTION) VALUES (?, ?, ?, ?, 'bob', 'USER', 0, 0)",
            [(9001, rows[0][0], "SELECT", "SQL"), (9002, rows[0][0], "INSERT", "Ranger")],
        )
    assert bob("SELECT * FROM pay") == alice("SELECT * FROM pay")
    denied(bob, "INSERT INTO pay VALUES ('x', 1)")


def test_without_authentication_grants_are_only_kept(tmp_path):
    with Skep(tmp_path) as server:
        cursor = hive.connect("127.0.0.1", server.port, username="anyone").cursor()
        for statement in [
            "CREATE TABLE t (x int)",
            "CREATE ROLE r",
            "GRANT ALL ON t TO ROLE r",
            "SHOW GRANT",
        ]:
            cursor.execute(statement)
        assert [row[6] for row in cursor.fetchall()] == ["DELETE", "INSERT", "SELECT", "UPDATE"]
        hive.connect("127.0.0.1", server.port, username="other").cursor().execute("DROP TABLE t")
        assert not (server.home / "audit.log").exists()


def test_authorization_is_not_promised_without_authentication(tmp_path):
    server = Skep(tmp_path, {"hive.security.authorization.enabled": "true"})
    done = subprocess.run(server.command(), capture_output=True, text=True, timeout=30, check=False)
    assert "needs authentication" in done.stderr


@pytest.mark.full
@pytest.mark.parametrize("kind", [MariaDb, MySql])
def test_on_a_database_server_that_an_older_skep_set_up(tmp_path, kind):
    with kind(tmp_path / "store") as store:
        server = skep_with_users(tmp_path / "skep", ["admin", "bob"], store.metastore_settings())
        store.init_metastore(home=server.home)
        store.sql("DROP TABLE SKEP_PATH_PRIVS")
        grant = f"GRANT ALL ON URI '{tmp_path}/é' TO ROLE r"
        with server:
            admin, bob = User(server, "admin"), User(server, "bob")
            admin("SET ROLE admin", "CREATE ROLE r", "GRANT r TO USER bob", "CREATE TABLE t (x int)")
            assert bob("SHOW TABLES") == []
            admin(
                "GRANT SELECT ON t TO ROLE r",
                "CREATE EXTERNAL TABLE `a` (x int)",
                "ALTER TABLE a RENAME TO b",
            )
            assert bob("SELECT * FROM t", "SHOW TABLES") == [("t",)]
            denied(bob, "CREATE TABLE a (x int)")
            with pytest.raises(hive.OperationalError, match="skep metastore init"):
                admin(grant)
        store.init_metastore(home=server.home)
        with server:
            admin, bob = User(server, "admin"), User(server, "bob")
            admin("SET ROLE admin", grant, "ALTER TABLE b SET OWNER ROLE r")
            bob("SELECT * FROM b", f"EXPORT TABLE t TO '{tmp_path}/é/t'")
            assert admin("DROP ROLE r", "SHOW ROLES") == [("admin",), ("public",)]
            assert bob("SHOW GRANT") == []
