"""Real servers on free loopback ports: skep, the reference Hive, MariaDB and MySQL."""

import contextlib
import getpass
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

from harness.client import Session
from harness.paths import BINARY, CACHE, ROOT

START_SECONDS = 180
STOP_SECONDS = 60
RESULT_CACHE = "hive.query.results.cache.enabled"
JDBC_DRIVER = "/usr/share/java/mariadb-java-client.jar"
# For a Hive on a MariaDB, whose schema has the transaction tables. It compacts when it is asked to.
HIVE_TRANSACTIONS = {
    "hive.support.concurrency": "true",
    "hive.txn.manager": "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
    "hive.lock.sleep.between.retries": "1s",
    "hive.compactor.worker.threads": "1",
    "hive.compactor.worker.sleep.time": "500ms",
    "hive.compactor.worker.max.sleep.time": "500ms",
    "hive.compactor.wait.timeout": "5000",
    "hive.compactor.crud.query.based": "true",
    "hive.compactor.gather.stats": "false",
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def descendants(pid: int) -> list[int]:
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # The thread has ended.
            for child in map(int, listing.read_text().split()):
                found += [child, *descendants(child)]
    return found


class Server:
    """A process that is ready once it accepts connections. What it prints goes to a file in its folder."""

    stop_signal = signal.SIGTERM
    host = "127.0.0.1"

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.home = folder / "home"
        self.port = free_port()
        self.environment: dict[str, str] = {}
        self.process: subprocess.Popen[bytes]

    def command(self) -> Sequence[str | Path]:
        raise NotImplementedError

    def output(self) -> str:
        return (self.folder / "output").read_text(errors="replace")

    def start(self) -> None:
        with open(self.folder / "output", "ab") as output:
            self.process = subprocess.Popen(
                self.command(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env=os.environ | self.environment,
            )
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with (
                contextlib.suppress(ConnectionRefusedError),
                socket.create_connection((self.host, self.port)),
            ):
                return
            time.sleep(0.002)
        self.kill()
        raise RuntimeError(f"{self.command()[0]} did not start:\n{self.output()}")

    def stop(self) -> int:
        """Returns the exit status."""
        self.process.send_signal(self.stop_signal)
        try:
            return self.process.wait(STOP_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class SqlServer(Server):
    """One that speaks HiveServer2's protocol."""

    def __init__(self, folder: Path, settings: Mapping[str, str] | None = None) -> None:
        super().__init__(folder)
        self.hiveconf = [word for item in (settings or {}).items() for word in ("--hiveconf", "=".join(item))]

    def session(self, statements: Iterable[str] = ()) -> Session:
        return Session(self.port, statements)


class Skep(SqlServer):
    stop_signal = signal.SIGINT  # It cancels running statements, for which SIGTERM would wait.

    def __init__(self, folder: Path, settings: Mapping[str, str] | None = None) -> None:
        """A test or a benchmark that repeats a query means it to run again, so the result cache is off."""
        super().__init__(folder, {RESULT_CACHE: "false", **(settings or {})})
        self.environment["HIVE_HOME"] = str(CACHE / "hive")

    def command(self) -> Sequence[str | Path]:
        return [BINARY, "serve", "--home", self.home, "--port", str(self.port), *self.hiveconf]

    def workers(self) -> list[int]:
        return descendants(self.process.pid)


class Hive(SqlServer):
    def __init__(self, folder: Path, settings: Mapping[str, str] | None = None) -> None:
        super().__init__(folder, settings)
        self.environment["SKEP_HIVE_EXTRA_JARS"] = f"{JDBC_DRIVER}:{CACHE}/hive-transactions/*"

    def command(self) -> Sequence[str | Path]:
        launcher = ROOT / "tests" / "reference" / "hiveserver2"
        return [launcher, CACHE / "hive" / "lib", self.home, str(self.port), *self.hiveconf]


class HiveCleaner(Hive):
    """Hive's metastore service, which alone runs its cleaner and trims its transaction tables."""

    def __init__(self, folder: Path, settings: Mapping[str, str]) -> None:
        chores = {
            "metastore.thrift.bind.host": "127.0.0.1",
            "metastore.compactor.cleaner.on": "true",
            "metastore.compactor.initiator.on": "false",
            "metastore.compactor.cleaner.run.interval": "500ms",
            "metastore.compactor.cleaner.retention.time.seconds": "0s",
            "metastore.acid.txn.cleaner.interval": "1s",
            "metastore.acid.housekeeper.interval": "1s",
            "hive.compactor.worker.threads": "0",
        }
        super().__init__(folder, {**settings, **chores})
        self.environment["SKEP_HIVE_SERVICE"] = "metastore"


class MariaDb(Server):
    """Holds an empty database `metastore`. User `skep`, password `secret`, owns all whose names begin so."""

    def daemon(self) -> list[str | Path]:
        return ["/usr/sbin/mariadbd", *self.options(), "--debug-no-sync"]

    def installer(self) -> list[str | Path]:
        return ["mariadb-install-db", *self.options(), "--skip-test-db"]

    def options(self) -> list[str]:
        # One that starts removes the temporary tables of any other from a folder that they share.
        folders = [f"--datadir={self.home}", f"--tmpdir={self.folder}"]
        return ["--no-defaults", *folders, f"--user={getpass.getuser()}"]

    def command(self) -> Sequence[str | Path]:
        return [
            *self.daemon(),
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            "--socket=socket",
            f"--init-file={self.folder / 'init.sql'}",
            # The tests make and drop whole schemas, and never crash this server.
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-file-per-table=0",
            "--skip-log-bin",
        ]

    def start(self) -> None:
        (self.folder / "init.sql").write_text(
            "CREATE DATABASE IF NOT EXISTS metastore;\n"
            "CREATE USER IF NOT EXISTS skep@'127.0.0.1' IDENTIFIED BY 'secret';\n"
            "GRANT ALL ON `metastore%`.* TO skep@'127.0.0.1';\n"
        )
        if not self.home.exists():
            subprocess.run(self.installer(), check=True, capture_output=True)
        super().start()

    def sql(self, script: str, database: str = "metastore") -> list[list[str]]:
        """Runs statements in the database itself, and returns their rows."""
        client = [
            "mariadb",
            "--no-defaults",
            "--batch",
            "--skip-column-names",
            "--default-character-set=utf8mb4",
        ]
        login = ["--host=127.0.0.1", f"--port={self.port}", "--user=skep", "--password=secret"]
        done = subprocess.run(
            [*client, *login, database], input=script, text=True, stdout=subprocess.PIPE, check=True
        )
        return [line.split("\t") for line in done.stdout.splitlines()]

    def init_metastore(self, database: str = "metastore", home: Path | None = None) -> None:
        skep = Skep(self.folder / "init", self.metastore_settings(database))
        subprocess.run([BINARY, "metastore", "init", "--home", home or skep.home, *skep.hiveconf], check=True)

    def metastore_settings(self, database: str = "metastore") -> dict[str, str]:
        return {
            "javax.jdo.option.ConnectionURL": f"jdbc:mysql://127.0.0.1:{self.port}/{database}",
            "javax.jdo.option.ConnectionUserName": "skep",
            "javax.jdo.option.ConnectionPassword": "secret",
        }

    def hive_settings(self, warehouse: Path, database: str = "metastore") -> dict[str, str]:
        """As a site runs it: on the schema that is there, with its own SQL, and trusting statistics."""
        settings = self.metastore_settings(database)
        settings["javax.jdo.option.ConnectionURL"] += "?useMysqlMetadata=true"
        return settings | {
            "javax.jdo.option.ConnectionDriverName": "org.mariadb.jdbc.Driver",
            "hive.metastore.warehouse.external.dir": str(warehouse),
            "datanucleus.schema.autoCreateAll": "false",
            "hive.metastore.schema.verification": "true",
            "hive.metastore.try.direct.sql": "true",
            "hive.stats.autogather": "true",
            "hive.compute.query.using.stats": "true",
        }


class MySql(MariaDb):
    def daemon(self) -> list[str | Path]:
        return [CACHE / "mysql" / "bin" / "mysqld", *self.options(), "--mysqlx=OFF"]

    def installer(self) -> list[str | Path]:
        return [*self.daemon(), "--initialize-insecure"]
