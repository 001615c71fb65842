"""A real standalone Spark on loopback: a master, and two nodes that each give an application an executor."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from harness.paths import CACHE
from harness.servers import Server, Skep, descendants

SPARK_HOME = CACHE / "spark" / "pyspark"
SPARK_ENVIRONMENT = {"SPARK_HOME": str(SPARK_HOME), "SPARK_LOCAL_IP": "127.0.0.1"}
HOSTS = ["127.0.0.1", "127.0.0.2"]  # Spark speculates only on another host, and shuffles to it by TCP.
EXECUTOR = "CoarseGrainedExecutorBackend"
# They start sooner, and tests give them little to compute.
QUICK_JVMS = {
    f"spark.{role}.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    for role in ("driver", "executor")
}
# Every statement, however small, in stages of several tasks.
ON_SPARK = [
    "SET hive.execution.engine=spark",
    "SET skep.spark.min.input.size=0",
    "SET skep.exec.workers.per.query=3",
]


def processes(ancestor: int, word: str) -> list[int]:
    """The descendants that have the word in their command line."""
    found = []
    for pid in descendants(ancestor):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if word.encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                found.append(pid)
    return found


class Daemon(Server):
    def __init__(self, folder: Path, host: str, name: str, *arguments: str) -> None:
        super().__init__(folder)
        self.host, self.name, self.arguments = host, f"org.apache.spark.deploy.{name}", arguments
        self.environment = SPARK_ENVIRONMENT | {
            "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false",
            "SPARK_LOCAL_DIRS": str(folder / "local"),
            "SPARK_LOCAL_IP": host,
            "SPARK_WORKER_DIR": str(folder / "work"),
        }

    def command(self) -> Sequence[str | Path]:
        address = ["--host", self.host, "--port", str(self.port), "--webui-port", "0"]
        return [SPARK_HOME / "bin" / "spark-class", self.name, *address, *self.arguments]


class SparkCluster(contextlib.ExitStack):
    def __init__(self, folder: Path, cores_per_node: int = 1) -> None:
        super().__init__()
        self.master = Daemon(folder / "master", HOSTS[0], "master.Master")
        url = f"spark://{HOSTS[0]}:{self.master.port}"
        offer = ["--cores", str(cores_per_node), "--memory", "8g"]
        self.nodes = [Daemon(folder / host, host, "worker.Worker", *offer, url) for host in HOSTS]
        self.settings = {
            "spark.master": url,
            "spark.cores.max": str(len(HOSTS) * cores_per_node),
            "spark.scheduler.minRegisteredResourcesRatio": "1",
        }

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as started:
            for daemon in (self.master, *self.nodes):
                started.enter_context(daemon)
            self.push(started.pop_all())
        return self

    def skep(self, folder: Path, settings: Mapping[str, str] | None = None) -> Skep:
        """A server for this cluster, not yet started. Only one application at a time gets executors."""
        server = Skep(folder, {**self.settings, "skep.spark.shared.folders": "/", **(settings or {})})
        server.environment = dict(SPARK_ENVIRONMENT)
        return server

    def executors(self) -> list[int]:
        return [pid for node in self.nodes for pid in processes(node.process.pid, EXECUTOR)]

    def workers(self) -> list[int]:
        return [pid for node in self.nodes for pid in processes(node.process.pid, "--pipes")]
