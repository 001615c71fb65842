"""What plans and logs say of indexes and materialized views."""

import re
from pathlib import Path

from harness.client import Session, connect

ALWAYS_INDEX = "SET hive.optimize.index.filter.compact.minsize=0"


def plan(session: Session, query: str, how: str = "EXPLAIN") -> str:
    return "\n".join(line or "" for line in session.column(f"{how} {query}"))


def indexes_used(session: Session, query: str) -> list[str]:
    return re.findall(r"index: (\w+)", plan(session, query))


def views_used(session: Session, query: str) -> list[str]:
    return sorted(re.findall(r"rewritten to materialized view: \w+\.(\w+)", plan(session, query)))


def fact(session: Session, table: str, label: str) -> str:
    """A line of DESCRIBE FORMATTED."""
    rows = session.execute(f"DESCRIBE FORMATTED {table}").rows
    [value] = [value for name, value, _ in rows if value and (name or "").strip() == f"{label}:"]
    return value.strip()


def folder_of(session: Session, table: str) -> Path:
    return Path(fact(session, table, "Location").removeprefix("file:"))


def rebuild(port: int, view: str) -> str:
    """Returns how: "up to date", "incrementally" or "in full"."""
    with connect(port) as connection, connection.cursor() as cursor:
        cursor.execute(f"ALTER MATERIALIZED VIEW {view} REBUILD")
        [how] = re.findall("up to date|incrementally|in full", "\n".join(cursor.fetch_logs()))
        return how
