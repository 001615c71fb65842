"""Spark's Thrift Server, by default in local mode on every core, as a rival."""

import signal
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.rivals import n_cores
from harness.servers import SqlServer
from harness.spark import SPARK_ENVIRONMENT, SPARK_HOME


class Spark(SqlServer):
    stop_signal = signal.SIGKILL

    def __init__(self, folder: Path, settings: Mapping[str, str] | None = None) -> None:
        super().__init__(folder)
        self.settings = settings or {}

    def command(self) -> Sequence[str | Path]:
        self.environment = dict(SPARK_ENVIRONMENT)
        settings = {
            "spark.driver.extraJavaOptions": f"-Dderby.system.home={self.home}",
            "spark.local.dir": self.home / "scratch",
            "spark.sql.ansi.enabled": "false",
            "spark.sql.shuffle.partitions": n_cores(),
            "spark.sql.warehouse.dir": self.home / "warehouse",
            "spark.ui.enabled": "false",
            "spark.master": f"local[{n_cores()}]",
            "spark.driver.memory": "8g",
            **self.settings,
        }
        return [
            SPARK_HOME / "bin" / "spark-submit",
            *("--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"),
            *(word for key, value in settings.items() for word in ("--conf", f"{key}={value}")),
            "spark-internal",
            *("--hiveconf", "hive.server2.thrift.bind.host=127.0.0.1"),
            *("--hiveconf", f"hive.server2.thrift.port={self.port}"),
        ]
