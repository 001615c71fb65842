"""What a user cannot reach: files by their other names, and the server's credentials."""

import json
import sqlite3

import pytest
from pyhive import hive

from harness.hdfs import write_settings
from harness.security import User, denied, skep_with_users

pytestmark = pytest.mark.full


def test_an_avro_schema_is_authorized_where_it_is_read(s3, tmp_path, database):
    schema = {"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}]}
    s3.write(f"{database}/r.avsc", json.dumps(schema).encode())
    create = f"CREATE TABLE t STORED AS AVRO TBLPROPERTIES ('avro.schema.url' = '/{database}/r.avsc')"
    with skep_with_users(tmp_path, ["admin", "alice"], s3.settings() | {"fs.defaultFS": s3.root}) as server:
        admin, alice = User(server, "admin"), User(server, "alice")
        admin("SET ROLE admin", f"GRANT SELECT ON URI 'file:///{database}' TO USER alice")
        denied(alice, create)
        admin(f"GRANT SELECT ON URI '/{database}' TO USER alice")
        assert alice(create, "SELECT n FROM t") == []


def test_the_warehouse_is_guarded_under_each_of_its_names(hdfs, tmp_path, database):
    settings = hdfs.settings() | {"hive.metastore.warehouse.dir": f"{hdfs.root}/{database}/w"}
    web = f"webhdfs://localhost:{hdfs.web_ports[0]}"
    with skep_with_users(tmp_path, ["admin", "alice"], settings) as server:
        admin, alice = User(server, "admin"), User(server, "alice")
        admin("SET ROLE admin", "CREATE TABLE t AS SELECT 1 AS n")
        admin(*[f"GRANT ALL ON URI '{root}/' TO USER alice" for root in (hdfs.root, web)])
        for location in [
            f"{web}/{database}/w/t",
            f"{web}/{database}",
            f"{hdfs.root}/.reserved/raw/{database}/w/t",
            f"{hdfs.root}/{database}/.snapshot/s/w/t",
            f"{hdfs.root}/{database}/.snapshot",
        ]:
            denied(alice, f"CREATE EXTERNAL TABLE e (n INT) LOCATION '{location}'", saying="on URI")
        alice(f"CREATE EXTERNAL TABLE e (n INT) LOCATION '{web}/{database}/other'")
        for sql in [
            f"dfs -rm -r -skipTrash {web}/{database}/w",
            f"INSERT OVERWRITE DIRECTORY '{web}/{database}/w' SELECT 1",
        ]:
            with pytest.raises(hive.OperationalError, match="holds"):
                admin(sql)
        assert admin("SELECT n FROM t") == [(1,)]


def test_a_folder_is_in_use_however_its_table_spells_it(s3, tmp_path, database):
    settings = s3.settings() | {"hive.metastore.warehouse.dir": f"{s3.root}/{database}"}
    with skep_with_users(tmp_path, ["admin", "alice"], settings) as server:
        location = f"{s3.root}/{database}/t"
        User(server, "admin")("SET ROLE admin", f"CREATE EXTERNAL TABLE e (n INT) LOCATION '{location}'")
        with sqlite3.connect(server.home / "metastore.db") as metastore:
            metastore.execute("UPDATE SDS SET LOCATION = replace(LOCATION, 's3a:', 's3:')")
        denied(User(server, "alice"), "CREATE TABLE t (n INT)", saying="take over")


def test_no_grant_reaches_the_servers_ticket(tmp_path):
    (tmp_path / "open").mkdir()
    for name in ("ticket", "other"):
        (tmp_path / "open" / name).write_text("x\n")
    server = skep_with_users(
        tmp_path / "skep", ["admin", "alice"], {"hadoop.security.authentication": "kerberos"}
    )
    server.environment["KRB5CCNAME"] = f"FILE:{tmp_path}/open/ticket"
    with server:
        User(server, "admin")("SET ROLE admin", f"GRANT ALL ON URI '{tmp_path}/open' TO USER alice")
        alice = User(server, "alice")
        assert alice(f"SELECT in_file('x', '{tmp_path}/open/other')") == [(True,)]
        denied(alice, f"SELECT in_file('x', '{tmp_path}/open/ticket')")


def test_the_credentials_in_hadoops_settings_are_hidden(tmp_path):
    keys = [
        "fs.azure.sas.box.account.blob.core.windows.net",
        "fs.azure.account.key.account.dfs.core.windows.net",
        "fs.s3n.awsSecretAccessKey",
        "hadoop.zk.auth",
        "hadoop.security.group.mapping.ldap.ssl.keystore.pass",
    ]
    write_settings(tmp_path / "core-site.xml", dict.fromkeys(keys, "hush") | {"fs.plain": "shown"})
    server = skep_with_users(tmp_path / "skep", ["alice"])
    server.environment["HADOOP_CONF_DIR"] = str(tmp_path)
    with server:
        shown = str(User(server, "alice")("SET -v"))
    assert "fs.plain=shown" in shown and "hush" not in shown
