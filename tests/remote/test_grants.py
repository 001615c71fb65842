"""Grants on URIs, where one file has several names."""

import json
import sqlite3

import pytest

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
