"""What the tests of transactional tables share: their folders, and statements that are held open."""

import re
import uuid
from collections.abc import Iterable
from pathlib import Path

from harness.client import FickleSession, Result, Session
from harness.servers import SqlServer
from harness.usage import wait_until

FULL = "STORED AS ORC TBLPROPERTIES ('transactional' = 'true')"
INSERT_ONLY = "TBLPROPERTIES ('transactional' = 'true', 'transactional_properties' = 'insert_only')"
EAGER_CLEANER = {"hive.compactor.cleaner.run.interval": "20ms"}
EAGER_INITIATOR = EAGER_CLEANER | {"hive.compactor.check.interval": "20ms"}


def location(session: Session, table: str) -> Path:
    rows = session.execute(f"DESCRIBE FORMATTED {table}").rows
    [uri] = [row[1] for row in rows if str(row[0]).startswith("Location:")]
    return Path(str(uri).strip().removeprefix("file:"))


def folders(path: Path) -> list[str]:
    """What is not hidden in a partition's folder, without leading zeros and compactors' transaction ids."""
    names = (entry.name for entry in path.glob("[!._]*"))
    return sorted(re.sub(r"_v\d+", "_v", re.sub(r"_0+(\d)", r"_\1", name)) for name in names)


def shown(session: Session, sql: str, *columns: str) -> list[tuple[str | None, ...]]:
    result = session.execute(sql)
    return [tuple(row[result.names.index(column)] for column in columns) for row in result.rows]


def compactions(session: Session, table: str) -> list[tuple[str | None, ...]]:
    """Newest first."""
    return shown(session, f"SHOW COMPACTIONS {table}", "type", "state")


class Held:
    """A statement that is running, and whose {rows}, a subquery of one column `n`, come when it is let go."""

    def __init__(self, server: SqlServer, setup: Iterable[str], sql: str, n: int = 1) -> None:
        gate = server.folder / uuid.uuid4().hex
        self.reached, self.opened = gate.with_suffix(".reached"), gate.with_suffix(".opened")
        gate.write_text(
            f"touch {self.reached}\n"
            f"while [ ! -e {self.opened} ] && kill -0 {server.process.pid}; do sleep 0.01; done\ncat\n"
        )
        self.session = FickleSession(server.port, setup)
        self.operation = self.session.start(
            sql.format(rows=f"(SELECT TRANSFORM({n}) USING 'sh {gate}' AS (n INT) FROM (SELECT 1) one)")
        )
        wait_until(self.reached.exists)

    def finish(self) -> Result:
        self.opened.touch()
        with self.session:
            return self.session.finish(self.operation)
