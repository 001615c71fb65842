"""Executors that share no folder with the server reach tables and libraries with what their orders hold."""

import pytest

from harness.client import FickleSession
from harness.native import PROBES, build, definitions
from harness.spark import ON_SPARK, QUICK_JVMS, SparkCluster
from harness.workloads import CREATE_THOUSAND

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]


def test_a_remote_warehouse_needs_no_shared_folder(store, tmp_path):
    (tmp_path / "libraries").mkdir()
    build(PROBES, tmp_path / "libraries" / "probes.so", "-DANSWER=7")
    store.upload(tmp_path / "libraries", "spark-libraries")
    settings = {
        "hive.metastore.warehouse.dir": f"{store.root}/spark-warehouse",
        "skep.spark.shared.folders": "",
    }
    with (
        SparkCluster(tmp_path / "cluster") as cluster,
        cluster.skep(tmp_path / "skep", store.settings() | QUICK_JVMS | settings) as server,
        FickleSession(server.port, ON_SPARK) as session,
    ):

        def on_spark(sql):
            operation = session.start(sql)
            log, rows = session.log(operation), session.finish(operation).rows
            assert "Stage-1" in log
            return rows

        session.run(
            *definitions(f"{store.root}/spark-libraries/probes.so", "answer"),
            "CREATE TABLE t (n INT) PARTITIONED BY (p INT) STORED AS ORC "
            "TBLPROPERTIES ('transactional'='true')",
        )
        on_spark(CREATE_THOUSAND)
        on_spark("INSERT INTO t SELECT n, n % 4 FROM thousand")
        on_spark("DELETE FROM t WHERE n >= 100")
        assert on_spark("SELECT count(*), sum(n), sum(answer(n)) FROM t") == [("100", "4950", "700")]
