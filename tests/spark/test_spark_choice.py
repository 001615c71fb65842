"""Which queries stay on the server although the engine is Spark. None of this needs Spark."""

import pytest

from harness.client import FickleSession, SqlError
from harness.derived import ALWAYS_INDEX
from harness.servers import Skep
from harness.spark import ON_SPARK

pytestmark = pytest.mark.sample


def reason(session, sql):
    operation = session.start(sql)
    log = session.log(operation)
    session.finish(operation)
    return log.partition("not on Spark: ")[2].partition("\n")[0]


def test_a_session_cannot_name_a_cluster(server):
    with FickleSession(server.port, [*ON_SPARK, "SET spark.master=local"]) as session:
        assert reason(session, "SELECT 1") == "the server's settings have no spark.master"
        with pytest.raises(SqlError, match="Cannot modify skep.spark.home"):
            session.run("SET skep.spark.home=/tmp")
        for engine in ("mr", "tez"):
            session.run(f"SET hive.execution.engine={engine}")
            assert reason(session, "SELECT 1") == ""


def test_small_queries_and_private_files_stay(tmp_path):
    shared, script = tmp_path / "shared", tmp_path / "copy.sh"
    script.write_text("#!/bin/sh\ncat\n")
    settings = {
        "spark.master": "local",
        "skep.spark.home": str(tmp_path / "absent"),
        "skep.spark.shared.folders": f"/absent, {shared}/",
    }
    with Skep(tmp_path / "skep", settings) as server, FickleSession(server.port) as session:
        session.run(
            "CREATE TABLE private AS SELECT 1 AS n",
            f"CREATE TABLE public LOCATION '{shared}/public' AS SELECT 1 AS n",
            f"ADD FILE {script}",
            "SET hive.execution.engine=spark",
        )
        assert reason(session, "SELECT * FROM public") == "it reads less than skep.spark.min.input.size"
        session.run("SET skep.spark.min.input.size=0")
        for sql, path in {
            "SELECT * FROM private": server.home,
            "INSERT INTO private SELECT * FROM public": server.home,
            f"INSERT OVERWRITE LOCAL DIRECTORY '{shared}-not/out' SELECT * FROM public": f"{shared}-not",
            "SELECT TRANSFORM(n) USING 'copy.sh' FROM public": script,
        }.items():
            assert reason(session, sql).startswith(f"it needs {path}")
        with pytest.raises(SqlError, match="absent/bin/spark-submit. Install Apache Spark 4 and set"):
            session.run("SELECT * FROM public")


def test_a_lookup_through_an_index_stays(tmp_path):
    (tmp_path / "t").mkdir()
    (tmp_path / "t" / "rows").write_text("".join(f"{n}\n" for n in range(300_000)))
    settings = {
        "spark.master": "local",
        "skep.spark.home": str(tmp_path / "absent"),
        "skep.spark.shared.folders": str(tmp_path),
    }
    with Skep(tmp_path / "skep", settings) as server, FickleSession(server.port) as session:
        session.run(
            ALWAYS_INDEX,
            f"CREATE EXTERNAL TABLE t (n INT) LOCATION '{tmp_path}/t'",
            "CREATE INDEX i ON TABLE t (n) AS 'COMPACT'",
            "SET hive.execution.engine=spark",
            "SET skep.spark.min.input.size=1MB",
        )
        query = "SELECT * FROM t WHERE n IN (77, 200000)"
        assert reason(session, query) == "it reads less than skep.spark.min.input.size"
        session.run("SET hive.optimize.index.filter=false")
        with pytest.raises(SqlError, match="absent/bin/spark-submit"):
            session.run(query)
