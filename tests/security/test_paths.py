"""What reaches the server's files needs the admin role or a granted path."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest
from pyhive import hive

from harness.paths import BINARY
from harness.security import User, denied, skep_with_users
from harness.servers import Skep

SCHEMA = '{"type": "record", "name": "r", "fields": [{"name": "x", "type": "int"}]}'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with skep_with_users(tmp_path_factory.mktemp("paths"), ["admin", "alice", "bob"]) as running:
        yield running


@pytest.fixture
def world(server, tmp_path):
    """bob has been granted the folder `mine`, and not `other`. He has the table t."""
    mine, other = tmp_path / "mine", tmp_path / "other"
    for folder in (mine, other):
        (folder / "data").mkdir(parents=True)
        (folder / "data" / "file").write_text(f"{folder.name}\n")
        (folder / "schema").write_text(SCHEMA)
    admin, bob = User(server, "admin"), User(server, "bob")
    admin("SET ROLE admin", f"GRANT ALL ON URI 'file://{mine}' TO USER bob")
    bob("CREATE DATABASE d", "USE d", "CREATE TABLE t (x string)")
    yield SimpleNamespace(admin=admin, bob=bob, mine=mine, other=other)
    admin(f"REVOKE ALL ON URI '{mine}' FROM USER bob")
    assert (other / "data" / "file").read_text() == "other\n"
    assert sorted(path.name for path in other.rglob("*")) == ["data", "file", "schema"]
    shutil.rmtree(mine)
    admin("DROP DATABASE d CASCADE")


def reaching(folder):
    avro = f"('avro.schema.url'='{folder}/schema')"
    return [
        f"SELECT in_file('a', '{folder}/data/file')",
        f"CREATE TABLE checked (x string CHECK (in_file(x, '{folder}/data/file')))",
        f"ADD FILE {folder}/data/file",
        f"CREATE TABLE a STORED AS AVRO TBLPROPERTIES {avro}",
        f"ALTER TABLE p SET TBLPROPERTIES {avro}",
        f"ALTER TABLE p SET SERDEPROPERTIES {avro}",
        f"CREATE EXTERNAL TABLE e (x string) LOCATION '{folder}/data'",
        f"CREATE TEMPORARY TABLE tmp (x string) LOCATION '{folder}/tmp'",
        f"CREATE TABLE c LOCATION '{folder}/c' AS SELECT 1 x",
        f"ALTER TABLE p ADD PARTITION (k=1) LOCATION '{folder}/p'",
        f"ALTER TABLE p PARTITION (k=1) SET LOCATION '{folder}/q'",
        f"ALTER TABLE s SET SKEWED LOCATION ('a'='{folder}/s')",
        f"LOAD DATA LOCAL INPATH '{folder}/data/f*' INTO TABLE t",
        f"LOAD DATA INPATH '{folder}/data/file' INTO TABLE t",
        f"INSERT OVERWRITE LOCAL DIRECTORY '{folder}/out' SELECT 1",
        f"FROM t INSERT INTO t SELECT x INSERT OVERWRITE DIRECTORY '{folder}/out' SELECT x",
        f"EXPORT TABLE t TO '{folder}/export'",
        f"IMPORT TABLE i FROM '{folder}/export'",
        f"IMPORT EXTERNAL TABLE j FROM '{folder}/export'",
        f"ALTER TABLE t SET LOCATION '{folder}/data'",
        f"CREATE DATABASE placed LOCATION '{folder}/db'",
        f"CREATE DATABASE managed MANAGEDLOCATION '{folder}/db2'",
    ]


@pytest.mark.sample
def test_each_way_to_a_file_needs_a_grant(world):
    bob, mine, other = world.bob, world.mine, world.other
    bob(
        "CREATE TABLE p (x string) PARTITIONED BY (k int)", "CREATE TABLE s (x string) SKEWED BY (x) ON ('a')"
    )
    (mine / "link").symlink_to(other)
    for folder in (other, f"{mine}/../other", mine / "link", f"{mine}2"):
        denied(bob, *reaching(folder), saying="on URI")
    denied(bob, f"ALTER TABLE p ADD PARTITION (k=1) LOCATION '{'../' * 20}{other}'", saying="on URI")
    bob(*reaching(mine), "DROP DATABASE placed", "DROP DATABASE managed")
    assert bob("SELECT DISTINCT x FROM i") == [("mine",)]


def test_reading_and_writing_are_granted_apart(world):
    admin, bob, other = world.admin, world.bob, world.other
    admin(f"GRANT SELECT ON URI '{other}' TO USER bob")
    bob("CREATE TABLE b (x string) CLUSTERED BY (x) INTO 2 BUCKETS")
    assert bob(f"LOAD DATA LOCAL INPATH '{other}/data' INTO TABLE b", "SELECT * FROM b") == [("other",)]
    denied(
        bob,
        f"LOAD DATA INPATH '{other}/data' INTO TABLE t",
        f"INSERT OVERWRITE DIRECTORY '{other}/data' SELECT 1",
        f"CREATE EXTERNAL TABLE e (x string) LOCATION '{other}/data'",
        f"GRANT SELECT ON URI '{other}' TO USER alice",
    )
    assert [(row[0], row[6]) for row in bob(f"SHOW GRANT ON URI '{other}'")] == [(str(other), "SELECT")]
    admin(f"REVOKE SELECT ON URI '{other}' FROM USER bob")
    denied(bob, f"LOAD DATA LOCAL INPATH '{other}/data' INTO TABLE t")


def test_no_grant_reaches_the_servers_own_files(world, server):
    admin, bob, home = world.admin, world.bob, server.home
    folder = home / "warehouse" / "d.db" / "t"
    admin("GRANT ALL ON URI '/' TO USER bob", f"GRANT ALL ON URI '{home}' TO USER bob")
    for path in (home, home.parent, home / "passwords", home / "scratch", folder, "/proc/self/environ"):
        denied(bob, f"LOAD DATA LOCAL INPATH '{path}' INTO TABLE t", f"EXPORT TABLE t TO '{path}'")
    denied(bob, f"LOAD DATA LOCAL INPATH '{home.parent}/*/passwords' INTO TABLE t")
    admin(f"GRANT SELECT ON URI '{folder}' TO USER bob")
    bob("INSERT INTO t VALUES ('a')", f"LOAD DATA LOCAL INPATH '{folder}' INTO TABLE t")
    denied(bob, f"LOAD DATA LOCAL INPATH '{folder}/.skep-trash' INTO TABLE t")
    admin(*(f"REVOKE ALL ON URI '{path}' FROM USER bob" for path in ("/", home, folder)))


def test_a_name_does_not_take_over_files(world, server):
    alice, bob, warehouse = User(server, "alice"), world.bob, server.home / "warehouse"
    alice("CREATE EXTERNAL TABLE left_behind (x string)", "INSERT INTO left_behind VALUES ('private')")
    alice("EXPLAIN CREATE TABLE left_behind (x string)", "CREATE TABLE IF NOT EXISTS left_behind (x string)")
    alice(
        "DROP TABLE left_behind", "CREATE EXTERNAL TABLE vacant (x string)", "ALTER TABLE vacant RENAME TO v"
    )
    (warehouse / "old.db" / "t" / "_k=1").mkdir(parents=True)
    (warehouse / "old.db" / "t" / "_k=1" / "file").write_text("private\n")
    bob(f"EXPORT TABLE t TO '{world.mine}/export'")
    for name in ("default.left_behind", "default.vacant"):
        statements = [f"CREATE TABLE {name} (x string)", f"ALTER TABLE t RENAME TO {name}"]
        denied(bob, *statements, f"IMPORT TABLE {name} FROM '{world.mine}/export'", saying="take over")
    denied(bob, "CREATE DATABASE old", saying="take over")

    bob(
        "CREATE TABLE p (x string) PARTITIONED BY (k string)", "SET hive.exec.default.partition.name=../../.."
    )
    bob("ALTER TABLE p ADD PARTITION (k='/../../../left_behind')", "INSERT INTO p VALUES ('a', NULL)")
    assert bob("SELECT x FROM p") == [("a",)]
    assert {path.parent.name for path in warehouse.rglob("k=*")} == {"p"}


def test_a_name_does_not_share_the_folder_of_an_older_table(world, server):
    admin, alice, bob = world.admin, User(server, "alice"), world.bob
    bob(f"EXPORT TABLE t TO '{world.mine}/export'")
    bob("CREATE DATABASE hr", "CREATE EXTERNAL TABLE hr.pay (x string)", "ALTER TABLE hr.pay RENAME TO d.a")
    bob("DROP DATABASE hr")
    bob("CREATE EXTERNAL TABLE default.pay (x string)", "ALTER TABLE default.pay RENAME TO d.b")
    denied(alice, "CREATE DATABASE hr", saying="take over")
    (server.home / "warehouse" / "pay").rmdir()
    alice("CREATE TABLE own (x string)")
    statements = [
        "CREATE TABLE default.pay (x string)",
        "CREATE TABLE default.pay AS SELECT 'private' x",
        "ALTER TABLE default.own RENAME TO default.pay",
    ]
    denied(alice, *statements, saying="take over")
    denied(admin, *statements, f"IMPORT TABLE default.pay FROM '{world.mine}/export'", saying="take over")
    assert bob("SELECT * FROM a UNION ALL SELECT * FROM b") == []
    bob("ALTER TABLE b RENAME TO default.pay", "DROP TABLE default.pay")
    alice("DROP TABLE own")


def test_the_trash_is_not_restored_into_anothers_folder(world, server):
    alice, bob = User(server, "alice"), world.bob
    alice("CREATE TABLE lost AS SELECT 'private' x", "DROP TABLE lost")
    bob("CREATE EXTERNAL TABLE default.lost (x string)", "ALTER TABLE default.lost RENAME TO d.waiting")

    def trash(*words):
        command = [BINARY, "trash", *words, "--home", server.home]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    (entry,) = (line.split()[0] for line in trash("list").stdout.splitlines() if "default.lost" in line)
    assert "another table's" in trash("restore", entry).stderr
    bob("DROP TABLE waiting")
    trash("restore", entry).check_returncode()
    assert alice("SELECT * FROM lost") == [("private",)]


def test_a_database_is_not_restored_over_anothers_table(world, server):
    alice, bob = User(server, "alice"), world.bob
    alice("CREATE DATABASE gone", "CREATE TABLE gone.t AS SELECT 'private' x", "DROP DATABASE gone CASCADE")
    bob("CREATE DATABASE gone", "CREATE EXTERNAL TABLE gone.t (x string)")
    bob("ALTER TABLE gone.t RENAME TO d.waiting", "DROP DATABASE gone")
    command = [BINARY, "trash", "--home", server.home]
    listing = subprocess.run([*command, "list"], capture_output=True, text=True, check=True).stdout
    entry = next(line.split()[0] for line in listing.splitlines() if line.endswith("\tgone"))
    restore = subprocess.run([*command, "restore", entry], capture_output=True, text=True, check=False)
    assert "another table's" in restore.stderr
    bob("DROP TABLE waiting")


def test_an_export_cannot_point_at_a_schema_outside_the_grant(world):
    bob, export = world.bob, world.mine / "export"
    bob("CREATE TABLE a (x int) STORED AS AVRO TBLPROPERTIES ('k'='v')", f"EXPORT TABLE a TO '{export}'")
    metadata = (export / "_metadata").read_text()
    edited = metadata.replace(r"\"k\":\"v\"", r"\"avro.schema.url\":\"/absent/schema\"")
    assert edited != metadata
    (export / "_metadata").write_text(edited)
    with pytest.raises(hive.OperationalError, match="Permission denied"):
        bob(f"IMPORT TABLE b FROM '{export}'")


def test_a_glob_only_leads_down(world):
    bob, mine = world.bob, world.mine
    for pattern in ["{..,x}/other/data/f*", "{..,x}/other/data/file", "data/.*", "data/" + ".*/" * 100 + "x"]:
        with pytest.raises(hive.OperationalError, match="No files matching"):
            bob(f"LOAD DATA INPATH '{mine}/{pattern}' INTO TABLE t")
    for pattern in ["{a,b}" * 40, "*/" * 300]:
        with pytest.raises(hive.OperationalError, match="with wildcards may have at most"):
            bob(f"LOAD DATA INPATH '{mine}/{pattern}' INTO TABLE t")
    assert bob(f"LOAD DATA INPATH '{mine}/{{data,x}}/f?l[e]' INTO TABLE t", "SELECT * FROM t") == [("mine",)]


def test_an_export_does_not_name_other_files(world):
    bob, mine, other = world.bob, world.mine, world.other
    bob(f"CREATE TABLE a STORED AS AVRO TBLPROPERTIES ('avro.schema.url'='{mine}/schema')")
    bob(f"EXPORT TABLE a TO '{mine}/a'", f"EXPORT TABLE t TO '{mine}/t'")
    metadata = mine / "a" / "_metadata"
    metadata.write_text(metadata.read_text().replace("mine", "other"))
    denied(bob, f"IMPORT TABLE b FROM '{mine}/a'")
    (mine / "t" / "data" / "link").symlink_to(other / "data" / "file")
    denied(bob, f"IMPORT TABLE u FROM '{mine}/t'", f"LOAD DATA LOCAL INPATH '{mine}/t/data' INTO TABLE t")


@pytest.mark.parametrize("planted", ["a/t/file", "a/t/folder", "a/t", "a"])
def test_a_link_that_is_planted_later_leads_nowhere(world, planted):
    admin, bob, mine, other = world.admin, world.bob, world.mine, world.other
    name = "data" if planted == "a" else "t"
    bob(f"CREATE TABLE e (x string) LOCATION '{mine}/a/{name}'", "INSERT INTO e VALUES ('a')")
    assert bob("SELECT * FROM e") == [("a",)]
    shutil.rmtree(mine / planted, ignore_errors=True)
    (mine / planted).symlink_to(
        {"a/t/file": other / "data" / "file", "a": other}.get(planted, other / "data")
    )
    denied(bob, "SELECT * FROM e", f"EXPORT TABLE e TO '{mine}/export'", saying="symbolic link")
    for user in (bob, admin):
        for statement in ["INSERT OVERWRITE TABLE d.e VALUES ('b')", "TRUNCATE TABLE d.e"]:
            if planted == "a/t/file":  # the link itself goes
                user(statement)
            else:
                denied(user, statement, saying="symbolic link")
    if planted == "a":
        denied(bob, "DROP TABLE e PURGE", saying="symbolic link")
    else:
        bob("DROP TABLE e PURGE")


def test_a_folder_with_links_cannot_be_moved_into_the_warehouse(world):
    bob, mine = world.bob, world.mine
    bob(*(f"CREATE TABLE {name} (x string) PARTITIONED BY (k int)" for name in "pq"))
    bob(f"ALTER TABLE p ADD PARTITION (k=1) LOCATION '{mine}/data'")
    (mine / "data" / "link").symlink_to(world.other / "data" / "file")
    denied(bob, "ALTER TABLE q EXCHANGE PARTITION (k=1) WITH TABLE p", saying="into the warehouse")


def test_a_link_adds_no_partition(world):
    bob, mine = world.bob, world.mine
    bob(f"CREATE TABLE p (x string) PARTITIONED BY (j int, k int) LOCATION '{mine}/p'")
    (mine / "p" / "j=1").symlink_to(world.other)
    statements = [
        "MSCK REPAIR TABLE p",
        "ALTER TABLE p ADD PARTITION (j=1, k=1)",
        "INSERT INTO p VALUES ('a', 1, 1)",
    ]
    denied(bob, *statements, saying="symbolic link")


def test_a_location_is_stored_as_it_resolves(world):
    bob, mine = world.bob, world.mine
    (mine / "alias").symlink_to(mine / "data")
    (mine / "data" / "again").symlink_to(mine / "data" / "file")
    bob(f"CREATE EXTERNAL TABLE e (x string) LOCATION '{mine}/alias'")
    world.admin(
        f"GRANT ALL ON URI '{mine}/alias' TO USER alice", f"REVOKE ALL ON URI '{mine}/alias' FROM USER alice"
    )
    (mine / "alias").unlink()
    (mine / "alias").symlink_to(world.other / "absent")
    assert bob("SELECT * FROM e") == [("mine",), ("mine",)]
    with pytest.raises(hive.OperationalError, match="Permission denied"):
        bob(f"INSERT OVERWRITE DIRECTORY '{mine}/alias' SELECT 1")


def test_an_older_location_that_passes_through_a_link_is_set_again(tmp_path, certificates):
    (tmp_path / "disk" / "t").mkdir(parents=True)
    (tmp_path / "data").symlink_to(tmp_path / "disk")
    with Skep(tmp_path / "skep") as before, before.session() as session:
        session.run(f"CREATE TABLE t (x int) LOCATION '{tmp_path}/data/t'", "INSERT INTO t VALUES (1)")
    keystore = {"hive.server2.keystore.path": str(certificates.pem)}
    with skep_with_users(tmp_path / "skep", ["admin", "bob"], keystore) as server:
        admin, bob = User(server, "admin"), User(server, "bob")
        admin("SET ROLE admin", "ALTER TABLE t SET OWNER USER bob", "GRANT SELECT ON URI '/' TO USER bob")
        denied(bob, "SELECT * FROM t", f"SELECT in_file('a', '{certificates.pem}')")
        admin(f"ALTER TABLE t SET LOCATION '{tmp_path}/data/t'")
        assert bob(f"SELECT x, in_file('a', '{certificates.authority}') FROM t") == [(1, False)]
