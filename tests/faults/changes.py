"""Statements that change files and the metastore together, and the only two states that each may leave."""

import contextlib
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from thrift.transport.TTransport import TTransportException

from harness.client import SqlError

# A table is its rows by partition. "files" counts the files of the tables, and "inbox" those to be loaded.
OLD = {"t": {"1": [1, 2], "2": [3]}, "files": 3, "inbox": 2}
UNKNOWN_OUTCOME = "may or may not"


@dataclass
class Change:
    sql: str
    differences: dict = field(default_factory=dict)
    stored_as: str = "TEXTFILE"

    @property
    def new(self):
        return {key: value for key, value in (OLD | self.differences).items() if value is not None}


CHANGES = {
    "insert": Change(
        "INSERT INTO t VALUES (4, 1), (5, 3)", {"t": {"1": [1, 2, 4], "2": [3], "3": [5]}, "files": 5}
    ),
    "overwrite": Change(
        "INSERT OVERWRITE TABLE t PARTITION (p) VALUES (4, 1), (5, 2), (6, 3)",
        {"t": {"1": [4], "2": [5], "3": [6]}},
    ),
    "multi-insert": Change(
        "FROM t INSERT OVERWRITE TABLE t PARTITION (p = 1) SELECT n WHERE p = 2 "
        "INSERT OVERWRITE TABLE t PARTITION (p = 2) SELECT sum(n) + 1 WHERE p = 1",
        {"t": {"1": [3], "2": [4]}, "files": 2},
    ),
    "load": Change(
        "LOAD DATA INPATH '{inbox}' OVERWRITE INTO TABLE t PARTITION (p = 1)",
        {"t": {"1": [7, 8], "2": [3]}, "inbox": 0},
    ),
    "load-local": Change(
        "LOAD DATA LOCAL INPATH '{inbox}' INTO TABLE t PARTITION (p = 3)",
        {"t": {"1": [1, 2], "2": [3], "3": [7, 8]}, "files": 5},
    ),
    "concatenate": Change("ALTER TABLE t PARTITION (p = 1) CONCATENATE", {"files": 2}, stored_as="ORC"),
    "create-as": Change(
        "CREATE TABLE u PARTITIONED BY (p) AS SELECT n, p FROM t WHERE n > 1",
        {"u": {"1": [2], "2": [3]}, "files": 5},
    ),
    "rename": Change("ALTER TABLE t RENAME TO u", {"t": None, "u": OLD["t"]}),
    "rename-partition": Change(
        "ALTER TABLE t PARTITION (p = 1) RENAME TO PARTITION (p = 9)", {"t": {"9": [1, 2], "2": [3]}}
    ),
    "drop-partition": Change("ALTER TABLE t DROP PARTITION (p = 1)", {"t": {"2": [3]}, "files": 1}),
    "drop": Change("DROP TABLE t", {"t": None, "files": 0}),
}


def visible_files(folder):
    """What Hive would read."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {folder / path for path in paths if not any(part[0] in "._" for part in path.parts)}


class Trial:
    """One run of a change, in a database of its own that starts in the OLD state."""

    def __init__(self, change, server, folder):
        self.change, self.error = change, ""
        self.database = f"db_{uuid.uuid4().hex[:12]}"
        self.folder, self.inbox = folder / self.database, folder / f"{self.database}-inbox"
        self.inbox.mkdir()
        for number in (7, 8):
            (self.inbox / f"file{number}").write_text(f"{number}\n")
        with server.session([f"CREATE DATABASE {self.database} LOCATION '{self.location()}'"]) as session:
            session.run(
                f"USE {self.database}",
                f"CREATE TABLE t (n INT) PARTITIONED BY (p INT) STORED AS {change.stored_as}",
                "INSERT INTO t VALUES (1, 1), (3, 2)",
                "INSERT INTO t VALUES (2, 1)",
            )

    def location(self):
        return self.folder

    def stored_files(self):
        return visible_files(self.folder)

    def run(self, server, arm):
        """Calls `arm` just before the statement. Returns the states that the answer allows."""
        allowed = [OLD, self.change.new]
        with (
            contextlib.suppress(TTransportException, ConnectionError),
            server.session([f"USE {self.database}"]) as session,
        ):
            try:
                arm()
                session.run(self.change.sql.format(inbox=self.inbox))
                allowed = [self.change.new]
            except SqlError as error:
                self.error = str(error)
                allowed = allowed if UNKNOWN_OUTCOME in self.error else [OLD]
        return allowed

    def state(self, server):
        state, self.files = {}, set()
        with server.session([f"USE {self.database}"]) as session:
            for table in session.column("SHOW TABLES"):
                state[table] = {name[2:]: [] for name in session.column(f"SHOW PARTITIONS {table}")}
                for n, p, file in session.execute(
                    f"SELECT n, p, INPUT__FILE__NAME FROM {table} ORDER BY n"
                ).rows:
                    state[table][p].append(int(n))
                    self.files.add(Path(file.removeprefix("file:")))
        return state | {"files": len(self.files), "inbox": len(visible_files(self.inbox))}

    def check(self, allowed, *servers):
        """Every server sees one allowed state, and once they have tidied up so do the folders. Returns it."""
        state = self.state(servers[0])
        assert state in allowed, (state, self.error)
        for server in servers:
            with server.session([f"USE {self.database}"]) as session:
                session.run("CREATE TABLE later AS SELECT 1 AS n", "DROP TABLE later PURGE")
            assert self.state(server) == state
        assert self.stored_files() == self.files, self.stored_files() ^ self.files
        return state

    def staging_folders(self):
        return list(self.folder.glob("*/.skep-staging-*"))
