"""dbt-hive builds the project in dbt/, then builds it again on more data."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness.paths import CACHE

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]
PROJECT = Path(__file__).parent / "dbt"


@pytest.fixture
def dbt(server, session, database, tmp_path):
    environment = {
        "SHOP_PORT": str(server.port),
        "SHOP_DATABASE": database,
        "DBT_TARGET_PATH": str(tmp_path),
        "DBT_LOG_PATH": str(tmp_path),
        "DO_NOT_TRACK": "1",
    }

    def run(command, batch, failures=()):
        """Returns how many seeds, models or tests it ran."""
        done = subprocess.run(
            [CACHE / "dbt" / "bin" / "dbt", *command.split(), "--vars", f"batch: {batch}"],
            cwd=PROJECT,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == (1 if failures else 0), done.stdout + done.stderr
        results = json.loads((tmp_path / "run_results.json").read_text())["results"]
        assert [result["failures"] for result in results if result["status"] == "fail"] == list(failures)
        return len(results)

    return run


def test_project(dbt, session, tmp_path):
    def rows(table):
        return sorted(session.execute(f"SELECT * FROM {table}").rows)

    assert dbt("seed", batch=1) == 1
    assert session.column("SELECT customer FROM orders ORDER BY id") == [
        "Ann",
        "O'Hara",
        "Żaneta",
        "Ann",
        "Bo",
    ]
    assert dbt("run", batch=1) == 6
    assert dbt("test", batch=1) == 4
    assert dbt("snapshot", batch=1) == 1
    assert rows("customers") == [("Ann", "1", "10.5"), ("Żaneta", "1", "5.0")]
    assert rows("periods") == [("30.75", "2024-01"), ("5.0", "2024-02")]
    digest = hashlib.md5(b"Ann").hexdigest()
    assert rows("portable") == [
        ("2024-02-01 08:00:00", "31", "2024-01-01", "2024-01-31", digest, "Ann!", "2", "nn", "01", "true")
    ]

    assert dbt("run", batch=2) == 6
    dbt("test", batch=2, failures=[1])  # Only batch 1 is an accepted value.
    assert rows("customers") == [("Ann", "2", "18.25"), ("Żaneta", "1", "5.0")]
    assert rows("periods") == [("1.5", "2024-03"), ("12.75", "2024-02"), ("30.75", "2024-01")]
    assert rows("arrivals") == [("1", None), ("2", None), ("3", None), ("4", "Ann"), ("5", "Bo")]
    assert [row[:2] for row in rows("latest")] == [
        ("Ann", "4"),
        ("Bo", "5"),
        ("O'Hara", "2"),
        ("Żaneta", "3"),
    ]

    dbt("snapshot", batch=2)
    assert session.execute("SELECT last_order, dbt_valid_to FROM history ORDER BY last_order").rows == [
        ("1", "2024-02-02 00:00:00"),
        *[(order, None) for order in "2345"],
    ]

    dbt("run --full-refresh --select arrivals", batch=2)
    assert rows("arrivals")[0] == ("1", "Ann")
    assert not [name for name in session.column("SHOW TABLES") if "__dbt" in name]

    dbt("docs generate", batch=2)
    nodes = json.loads((tmp_path / "catalog.json").read_text())["nodes"]
    columns = nodes["model.shop.customers"]["columns"]
    assert {name: column["type"] for name, column in columns.items()} == {
        "customer": "string",
        "n": "bigint",
        "total": "double",
    }
    assert list(nodes["model.shop.periods"]["columns"]) == ["total", "period"]
    assert nodes["model.shop.known"]["metadata"]["type"] == "view"
    assert session.execute("DESCRIBE customers").rows[0] == ("customer", "string", "The customer's name")
