"""skep on a standalone Spark: a race against Spark SQL, and the costs that docs/scaling.md works from."""

import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from bench import race
from bench.rivals import n_cores
from bench.spark import Spark
from harness import usage
from harness.client import FickleSession, Session
from harness.datasets import DataSet
from harness.servers import Skep
from harness.spark import HOSTS, SparkCluster, processes
from harness.suites import Tpch

ENGINE = ["SET hive.execution.engine=spark", "SET skep.spark.min.input.size=0"]
QUIET = {"spark.log.level": "WARN", "spark.executor.syncLogLevel.enabled": "true"}
# Adaptive execution is on by default, and merges the small ones among these partitions.
SPARK_SQL_TUNING = {
    "spark.driver.memory": "3g",
    "spark.executor.memory": "5g",
    "spark.executor.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.locality.wait": "0s",
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "256m",
    "spark.sql.autoBroadcastJoinThreshold": "64m",
    "spark.sql.files.maxPartitionBytes": "512m",
    "spark.sql.join.preferSortMergeJoin": "false",
    "spark.sql.shuffle.partitions": str(8 * n_cores()),
}
# On very large tables only the fixed ones can be broadcast, and join filters are too large to be sent.
AS_IF_HUGE = [
    "SET hive.auto.convert.join.noconditionaltask.size=4096",
    "SET skep.optimizer.disabled.passes=place_join_filters,foresee_joins",
]
STAGE = re.compile(
    r"Stage-\d+: tasks: (\d+), repeated: \d+, CPU: ([\d.]+) s, bytes in: (\d+), bytes out: (\d+)"
)
SHOWN_QUERY = "q09"
N_FILES = 100_000


def new_cluster(folder: Path) -> SparkCluster:
    return SparkCluster(folder / "cluster", max(n_cores() // len(HOSTS), 1))


def warm_up(session: Session, data: DataSet) -> None:
    """On a tenth of the data, which is enough for the JVMs to compile their loops. It ends in `data`."""
    small = Tpch(f"{float(data.scale) / 10:g}")
    small.generate()
    session.run(*small.hive_statements(), *map(small.query, small.queries()))
    data.generate()
    for query in data.queries():
        data.answer(data.duckdb_query(query))
    for file in usage.files_under(data.folder):
        with file.open("rb") as stream:
            while stream.read(1 << 24):
                pass
    session.run(*data.hive_statements())


def time_each_once(session: Session, data: DataSet) -> race.Measures:
    warm_up(session, data)
    return {query: race.time_once(session, data, query) for query in data.queries()}


def report_race(folder: Path, scale: str) -> bool:
    """One application after the other. Tells if all of skep's answers were right."""
    data = Tpch(scale)
    with new_cluster(folder) as cluster:
        with cluster.skep(folder / "skep") as skep, skep.session(ENGINE) as session:
            ours = time_each_once(session, data)
        spark = Spark(folder / "spark", cluster.settings | QUIET | SPARK_SQL_TUNING)
        with spark, spark.session() as session:
            theirs = time_each_once(session, data)
    print(f"{data} on {len(HOSTS)} executors, {cluster.settings['spark.cores.max']} cores in all\n")
    is_right = race.report("skep", ours, "Spark SQL", theirs)
    totals = (sum(measure.seconds for measure in side.values()) for side in (ours, theirs))
    print("In all: skep {:.1f} s, Spark SQL {:.1f} s".format(*totals))
    return is_right


@dataclass
class Cost:
    """Of one query. `executors`, `driver` and `server` are processor time."""

    stages: list[tuple[int, float, int, int]]  # tasks, the workers' seconds, bytes in and bytes out
    seconds: float
    executors: float
    driver: float
    server: float
    bytes_read: float  # by the workers: the tables' files, and the stages' input

    def total(self, column: int) -> float:
        return sum(stage[column] for stage in self.stages)


@dataclass
class Meter:
    cluster: SparkCluster
    skep: Skep
    session: FickleSession

    def _clocks(self) -> list[float]:
        groups = (
            self.cluster.executors(),
            processes(self.skep.process.pid, "skep.spark.Driver"),
            [self.skep.process.pid],
        )
        times = [time.perf_counter(), *(sum(map(usage.cpu_seconds, group)) for group in groups)]
        return [*times, sum(map(usage.bytes_read, self.cluster.workers()))]

    def run(self, sql: str) -> tuple[Cost, list[tuple[str | None, ...]]]:
        before = self._clocks()
        operation = self.session.start(sql)
        log = self.session.log(operation)
        spent = [now - then for now, then in zip(self._clocks(), before, strict=True)]
        stages = [
            (int(n), float(cpu), int(read), int(written)) for n, cpu, read, written in STAGE.findall(log)
        ]
        return Cost(stages, *spent), self.session.finish(operation).rows


def print_heading(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|---{'|--:' * (len(names) - 1)}|")


def print_row(label: object, *numbers: float) -> None:
    cells = (f"{number:.2f}" if isinstance(number, float) else str(number) for number in numbers)
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def report_queries(meter: Meter, data: DataSet) -> bool:
    figures, shown, is_right = [], [], True
    print_heading("query", "stages", "workers' CPU s", "executors' CPU s", "MB scanned", "MB exchanged")
    for query in data.queries():
        cost, rows = meter.run(data.query(query))
        scanned = cost.bytes_read - cost.total(2)
        figures.append((len(cost.stages), cost.total(1), cost.executors, scanned / 1e6, cost.total(3) / 1e6))
        print_row(query, *figures[-1])
        if query == SHOWN_QUERY:
            shown = cost.stages
        if difference := data.mismatch(query, rows):
            is_right = False
            print(f"{query} FAILED: {difference}")
    print_row("mean", *map(statistics.fmean, zip(*figures, strict=True)))
    print_heading(f"stage of {SHOWN_QUERY}", "tasks", "workers' CPU s", "MB in", "MB out")
    for number, (n_tasks, seconds, read, written) in enumerate(shown, 1):
        print_row(number, n_tasks, seconds, read / 1e6, written / 1e6)
    return is_right


def report_one_machine(skep: Skep, data: DataSet) -> None:
    with skep.session(["SET hive.llap.io.enabled=false", *data.hive_statements()]) as session:
        seconds = {query: race.time_once(session, data, query).seconds for query in data.queries()}
    mean, shown = statistics.fmean(seconds.values()), seconds[SHOWN_QUERY]
    print(f"\nWithout Spark, on {n_cores()} cores: {mean:.2f} s a query, and {shown:.2f} s for {SHOWN_QUERY}")


def report_overheads(meter: Meter, folder: Path) -> None:
    """Tiny files make the work itself negligible. Of four runs, the fastest counts."""

    def report(case: str, n_tasks: int, sql: str) -> None:
        meter.session.run(f"SET skep.exec.workers.per.query={n_tasks}")
        cost = min((meter.run(sql)[0] for _ in range(4)), key=lambda cost: cost.seconds)
        print_row(case, cost.total(0), cost.seconds, cost.server, cost.driver, cost.executors, cost.total(1))

    for table, n_files, n_rows in (("few", 64, 640), ("many", N_FILES, 1)):
        (folder / table).mkdir()
        for number in range(n_files):
            (folder / table / f"{number:064}").write_text("".join(f"{n}\n" for n in range(n_rows)))
        meter.session.run(f"CREATE EXTERNAL TABLE {table} (n INT) LOCATION '{folder / table}'")
    print_heading("case", "tasks", "s", "server's CPU s", "driver's", "executors'", "workers'")
    grouping = "SELECT count(*) FROM (SELECT n FROM few {} GROUP BY n) g"
    report("64 shuffle blocks", 64, grouping.format("WHERE n = 0"))
    report("64 x 64 shuffle blocks", 64, grouping.format(""))
    for n_tasks in (2, 64):
        report(f"{N_FILES:,} files", n_tasks, "SELECT sum(n) FROM many")


def report_costs(folder: Path, scale: str) -> bool:
    data = Tpch(scale)
    with (
        new_cluster(folder) as cluster,
        cluster.skep(folder / "skep") as skep,
        FickleSession(skep.port, ENGINE + AS_IF_HUGE) as session,
    ):
        warm_up(session, data)
        n_bytes = sum(file.stat().st_size for file in usage.files_under(data.folder))
        print(f"{data}, {n_bytes / 1e6:.0f} MB of files, planned as if it were huge")
        is_right = report_queries(Meter(cluster, skep, session), data)
        report_one_machine(skep, data)
        report_overheads(Meter(cluster, skep, session), folder)
    return is_right
