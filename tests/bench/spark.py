"""Spark's Thrift Server in local mode, on every core, as a rival that speaks HiveServer2's protocol."""

import signal
from collections.abc import Sequence
from pathlib import Path

from bench.rivals import n_cores
from harness.paths import CACHE
from harness.servers import SqlServer

SPARK_HOME = CACHE / "spark" / "pyspark"


class Spark(SqlServer):
    stop_signal = signal.SIGKILL

    def command(self) -> Sequence[str | Path]:
        self.environment = {"SPARK_HOME": str(SPARK_HOME), "SPARK_LOCAL_IP": "127.0.0.1"}
        settings = {
            "spark.driver.extraJavaOptions": f"-Dderby.system.home={self.home}",
            "spark.local.dir": self.home / "scratch",
            "spark.sql.ansi.enabled": "false",
            "spark.sql.shuffle.partitions": n_cores(),
            "spark.sql.warehouse.dir": self.home / "warehouse",
            "spark.ui.enabled": "false",
        }
        return [
            SPARK_HOME / "bin" / "spark-submit",
            *("--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"),
            *("--master", f"local[{n_cores()}]", "--driver-memory", "8g"),
            *(word for key, value in settings.items() for word in ("--conf", f"{key}={value}")),
            "spark-internal",
            *("--hiveconf", "hive.server2.thrift.bind.host=127.0.0.1"),
            *("--hiveconf", f"hive.server2.thrift.port={self.port}"),
        ]
