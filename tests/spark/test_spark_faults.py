"""Queries on Spark whose executors, workers or driver die or stall, and those that are cancelled or fail."""

import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from harness import usage
from harness.client import FickleSession, SqlError
from harness.paths import SHARED
from harness.spark import EXECUTOR, ON_SPARK, QUICK_JVMS, processes
from harness.suites import Tpch
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]
N_ROWS = 4_000_000
STAGED = r"/warehouse/.*/\.[^/]+/"
QUICK_FAILURES = {"spark.shuffle.io.retryWait": "1s"}
SPECULATION = {
    "spark.speculation": "true",
    "spark.speculation.quantile": "0.5",
    "spark.speculation.efficiency.enabled": "false",
}
TARGETS = {
    "plain": "STORED AS PARQUET",
    "partitions": "PARTITIONED BY (p INT) STORED AS PARQUET",
    "buckets": "CLUSTERED BY (n) INTO 8 BUCKETS STORED AS ORC",
    "transactional": "PARTITIONED BY (p INT) STORED AS ORC TBLPROPERTIES ('transactional'='true')",
}


@pytest.fixture(scope="module")
def skep(cluster, tmp_path_factory):
    with cluster.skep(tmp_path_factory.mktemp("skep"), SPECULATION | QUICK_FAILURES | QUICK_JVMS) as server:
        with server.session([CREATE_THOUSAND, "CREATE TABLE numbers (n INT) STORED AS PARQUET"]) as session:
            for first in range(0, N_ROWS, 500_000):
                session.run(
                    f"INSERT INTO numbers SELECT {first} + a.n * 1000 + b.n FROM thousand a, thousand b "
                    "WHERE a.n < 500"
                )
        yield server


@pytest.fixture
def session(skep, cluster):
    with FickleSession(skep.port, [*ON_SPARK, "SET skep.exec.workers.per.query=8"]) as session:

        def count_working_executors():
            session.run("SELECT count(*) FROM numbers")
            return len(set(map(usage.parent, cluster.workers())))

        usage.wait_until(lambda: count_working_executors() == 2, 180)
        yield session


def repeats(log):
    return sum(map(int, re.findall(r"repeated: (\d+)", log)))


def staged_files(worker):
    return [name for name in usage.descriptors(worker) if re.search(STAGED, name)]


def stop_a_writer(cluster):
    """Stops a worker while it has a staged file open."""

    def attempt():
        for worker in cluster.workers():
            if staged_files(worker):
                os.kill(worker, signal.SIGSTOP)
                if staged_files(worker):
                    return worker
                os.kill(worker, signal.SIGCONT)
        return None

    return usage.wait_until(attempt)


def kill_its_executor(worker):
    """The worker must notice by itself."""
    os.kill(usage.parent(worker), signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):
        os.kill(worker, signal.SIGCONT)
    usage.wait_until(lambda: usage.is_gone(worker))


def shuffle_readers(cluster):
    """The folders of tasks that have fetched from a shuffle, with their nodes."""
    return {
        file.parent: node
        for node in cluster.nodes
        for file in usage.files_under(node.folder / "local")
        if re.fullmatch(r"in-\d+-\d+", file.name)
    }


def start_and_kill_a_reader(cluster, session, sql, n_readers=1):
    """Kills the executor of the n-th such task."""
    seen = shuffle_readers(cluster)  # Those that were killed earlier are still there.
    n_readers += len(seen)
    operation = session.start(sql)
    usage.wait_until(lambda: seen.update(shuffle_readers(cluster)) or len(seen) >= n_readers)
    [executor] = processes(list(seen.values())[-1].process.pid, EXECUTOR)
    os.kill(executor, signal.SIGKILL)
    return operation


@pytest.mark.skipif(not (SHARED / "queries").is_dir(), reason=f"no queries in {SHARED}")
@pytest.mark.parametrize("query", ["q09", "q13", "q18", "q21"])
def test_lost_shuffle_outputs_are_computed_again(cluster, session, query):
    data = Tpch("1")
    data.generate()
    session.run(*data.hive_statements(), "SET hive.auto.convert.join=false")
    operation = start_and_kill_a_reader(cluster, session, data.query(query))
    assert repeats(session.log(operation)) > 0
    assert data.mismatch(query, session.finish(operation).rows) is None


@pytest.mark.parametrize(
    "source",
    [
        pytest.param("SELECT substr(uuid(), 1, 3) k FROM numbers", id="random"),
        pytest.param(
            "SELECT IF(a.n % 2 = 0, a.n % 4096, b.n) k FROM numbers a "
            "LEFT JOIN thousand b ON IF(a.n < 0, a.n, NULL) = b.n",
            id="null keys",
        ),
    ],
)
def test_a_loss_after_some_have_read_the_first_output_loses_no_row(cluster, session, source):
    session.run("SET hive.auto.convert.join=false")
    sql = (
        "SELECT sum(c), max(sha2(repeat(concat(k, c), 40000), 512)) > '' "
        f"FROM (SELECT k, count(*) c FROM ({source}) s GROUP BY k) g"
    )
    operation = start_and_kill_a_reader(cluster, session, sql, 4)
    assert repeats(session.log(operation)) > 0
    assert session.finish(operation).rows == [(str(N_ROWS), "true")]


@pytest.mark.parametrize(
    ("target", "fault"),
    [*((target, "executor") for target in TARGETS), ("partitions", "worker"), ("transactional", "stall")],
)
def test_only_one_attempt_reaches_the_table(skep, cluster, session, database, target, fault):
    session.run(f"CREATE TABLE {database} (n INT, s STRING) {TARGETS[target]}")
    key = ", n % 3" if "PARTITIONED" in TARGETS[target] else ""
    operation = session.start(f"INSERT INTO {database} SELECT n, md5(string(n)){key} FROM numbers")
    worker = stop_a_writer(cluster)
    lost = {Path(name).name for name in staged_files(worker)}
    if fault == "executor":
        kill_its_executor(worker)
    elif fault == "worker":
        os.kill(worker, signal.SIGKILL)
    session.finish(operation)

    assert usage.is_gone(worker)
    session.run("SET hive.execution.engine=tez")
    assert session.execute(f"SELECT count(*), count(DISTINCT n) FROM {database}").rows == [(str(N_ROWS),) * 2]
    files = usage.files_under(skep.home / "warehouse")
    assert lost and not lost & {file.name for file in files}


def test_a_querys_own_error_keeps_its_number_and_is_not_retried(session, tmp_path):
    with pytest.raises(SqlError, match="exited with status 3") as failure:
        session.run(f"SELECT TRANSFORM(n) USING 'sh -c \"echo >> {tmp_path}/runs; exit 3\"' FROM thousand")
    assert failure.value.number == 20003
    assert (tmp_path / "runs").read_text() == "\n"


def test_a_task_that_always_crashes_fails_the_query(session):
    with pytest.raises(SqlError, match=r"failed 4 times.*worker process \d+ exited with status 137"):
        session.run("SELECT TRANSFORM(n) USING 'sh -c \"kill -9 $PPID\"' FROM thousand")
    assert session.value("SELECT count(*) FROM thousand") == "1000"


def test_progress_rises_and_a_cancel_stops_the_workers(cluster, session):
    operation = session.start("SELECT max(sha2(repeat(string(n), 200), 512)) FROM numbers")
    first = usage.wait_until(lambda: session.progress(operation))
    assert first < 1
    session.cancel(operation)
    operation = session.start(ENDLESS_QUERY)
    usage.wait_until(
        lambda: any(usage.cpu_seconds(pid) > 1 and usage.is_running(pid) for pid in cluster.workers())
    )
    session.cancel(operation)
    usage.wait_until(lambda: not any(map(usage.is_running, cluster.workers())), 10)
    assert session.value("SELECT count(*) FROM numbers") == str(N_ROWS)


def test_a_cancelled_write_leaves_nothing(skep, cluster, session, database):
    session.run(f"CREATE TABLE {database} (s STRING)")
    operation = session.start(
        f"INSERT INTO {database} SELECT md5(concat(a.n, b.n)) FROM numbers a, thousand b"
    )
    worker = stop_a_writer(cluster)
    written = Path(staged_files(worker)[0])
    session.cancel(operation)
    usage.wait_until(lambda: usage.is_gone(worker) and not written.parent.exists())
    assert session.value(f"SELECT count(*) FROM {database}") == "0"


def test_warnings_and_counts_come_back(session, tmp_path, database):
    (tmp_path / "rows").write_text("1\nseven\n3\n")
    session.run(f"CREATE EXTERNAL TABLE {database} (n INT) LOCATION '{tmp_path}'")
    log = session.log(session.start(f"SELECT sum(n) FROM {database}"))
    assert log.count("became NULL, such as 'seven'") == 1
    assert "Stage-1: tasks: 8" in log
    plan = session.column("EXPLAIN ANALYZE SELECT count(*) FROM numbers WHERE n % 4 = 0")
    assert any("Scan" in line and re.search(r"\b1,?000,?000\b", line) for line in plan), plan
    assert "tasks: 9" in plan[-1]


def test_a_large_result_and_broadcast_arrive_whole_and_in_order(session):
    rows = session.column(
        "SELECT /*+ MAPJOIN(b) */ concat(a.n, b.s) FROM numbers a "
        "JOIN (SELECT n, repeat(string(n), 100) s FROM numbers WHERE n % 40 = 0) b ON a.n = b.n ORDER BY a.n"
    )
    assert rows == [str(n) * 101 for n in range(0, N_ROWS, 40)]


def test_a_dead_driver_fails_its_query_and_is_replaced(skep, cluster, session):
    operation = session.start(ENDLESS_QUERY)
    usage.wait_until(
        lambda: any(usage.cpu_seconds(pid) > 1 and usage.is_running(pid) for pid in cluster.workers())
    )
    old = cluster.executors() + cluster.workers()
    [driver] = processes(skep.process.pid, "skep.spark.Driver")
    os.kill(driver, signal.SIGKILL)
    with pytest.raises(SqlError, match="The Spark driver has ended.* log says why$"):
        session.finish(operation)
    assert "the Spark driver has ended. Its output ends" in skep.output()
    assert session.value("SELECT count(*) FROM numbers") == str(N_ROWS)
    usage.wait_until(lambda: all(map(usage.is_gone, old)))


@pytest.mark.parametrize("stop", ["stop", "kill"])
def test_the_application_ends_with_the_server(skep, cluster, stop):
    with skep.session(ON_SPARK) as session:
        session.run("SELECT count(*) FROM numbers")
    everyone = processes(skep.process.pid, "skep.spark.Driver") + cluster.executors() + cluster.workers()
    assert len(everyone) >= 4
    getattr(skep, stop)()
    usage.wait_until(lambda: all(map(usage.is_gone, everyone)))
    skep.start()


def test_a_driver_that_cannot_start_says_why(cluster, tmp_path):
    with (
        cluster.skep(tmp_path, {"spark.master": "nowhere"}) as server,
        server.session(ON_SPARK) as session,
        pytest.raises(SqlError, match=r"(?s)The Spark driver did not start.*Master must either be"),
    ):
        session.run("SELECT 1")
