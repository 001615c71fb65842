"""Races skep, through HiveServer2, against DuckDB, ClickHouse and DataFusion on the same cores and files.

With no options it runs every suite, with the column cache off and warm.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench import (
    acid,
    against_hive,
    chart,
    clients,
    cluster,
    crowd,
    formats,
    hdfs,
    idle,
    index,
    java,
    native,
    partitions,
    race,
    s3,
    serde,
    skew,
)
from bench.rivals import PEERS, DuckDbTables
from harness.datasets import STORAGE_CLAUSES, DataSet
from harness.paths import SHARED
from harness.servers import Skep
from harness.suites import SUITES

CACHE_SETTINGS = {"off": "hive.llap.io.enabled=false", "warm": "hive.llap.io.enabled=true"}
DEFAULT_SCALES = {
    ("tpch", "parquet"): "10",
    ("tpcds", "partitioned"): "10",
    ("weblog", "parquet"): "50",
    ("tpch", "orc"): "1",
    ("tpch", "text"): "1",
    ("families", "parquet"): "10",
}
OTHER_SCALES = {("tpcds", "parquet"): "1"}


def query_name(word: str) -> str:
    return f"q{int(word):02}" if word.isdigit() else word


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    add = parser.add_argument
    add("--suite", choices=list(SUITES), help="tpch, if another option chooses the data or the queries")
    add("--scale", help="scale factor, such as 0.01, 1 or 10; for the web log, millions of rows")
    add("--format", choices=list(STORAGE_CLAUSES), help="TPC-H has text and ORC, and TPC-DS partitions")
    add("--peers", nargs="+", choices=[peer.name for peer in PEERS], help="race only these")
    add("--cache", choices=list(CACHE_SETTINGS), help="skep's column cache")
    add("--queries", type=query_name, nargs="+", metavar="N", help="numbers, or the names of families")
    add("--repetitions", type=int, default=3, metavar="N", help="timed runs of each query (default 3)")
    add("--set", action="append", default=[], metavar="K=V", help="a setting for skep's session")
    add("--hiveconf", action="append", default=[], metavar="K=V", help="a setting for skep's server")
    add("--quick", action="store_true", help="run skep only, against its rival's last recorded times")
    add(
        "--rows",
        nargs="+",
        default=["*"],
        metavar="GLOB",
        help="rows of --formats, such as 'orc*' or '*write'; or a count for --clients, --index or --acid",
    )
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--formats", action="store_true", help="time a read and a write of every file format")
    mode(
        "--partitions", action="store_true", help="time a query of one partition among 100 and among 100,000"
    )
    mode("--index", action="store_true", help="race lookups through an index against scans of a text table")
    mode("--idle", action="store_true", help="time queries beside 1,000 idle connections")
    mode("--workers", type=int, metavar="N", help="race N worker processes a query against the fused plan")
    mode("--memory", metavar="SIZE", help="race a memory limit, such as 1GB, against none")
    mode("--own-tables", action="store_true", help="race the warm cache against DuckDB's tables in memory")
    mode("--skew", action="store_true", help="race joins and aggregations on a hot key against even keys")
    mode("--sessions", type=int, metavar="N", help="race N dashboards at once; a short query among long ones")
    mode("--spark", action="store_true", help="race TPC-H on a Spark cluster against Spark SQL on the same")
    mode(
        "--scaling",
        action="store_true",
        help="measure what stages, tasks, shuffle blocks and files cost on Spark",
    )
    mode("--servers", action="store_true", help="race TPC-H against Apache Hive and Spark's Thrift Server")
    mode(
        "--acid", action="store_true", help="time a scan of updated rows, and race MERGE against Apache Hive"
    )
    mode(
        "--s3",
        type=int,
        nargs="?",
        const=0,
        metavar="MS",
        help="race TPC-H from MinIO against DuckDB, with so much latency added",
    )
    mode("--hdfs", action="store_true", help="time TPC-H from HDFS, beside local files")
    mode("--chart", action="store_true", help="draw docs/performance.svg from the last races")
    mode(
        "--clients",
        nargs="*",
        choices=list(clients.CLIENTS),
        help="race a point query and a large fetch against Apache Hive, through these clients or all",
    )
    mode("--latency", action="store_true", help="race start-up and SELECT 1 against Apache Hive")
    mode("--native", action="store_true", help="race the example's native functions against built-in ones")
    mode("--serde", action="store_true", help="race a read through a custom SerDe against Apache Hive")
    mode("--transform", action="store_true", help="race TRANSFORM through cat against Apache Hive")
    mode("--java", action="store_true", help="race a Java UDF over 10 million rows against Apache Hive")
    arguments = parser.parse_args()
    if arguments.clients is not None or arguments.index or arguments.acid:
        [count, *others] = arguments.rows
        if others or not (count == "*" or count.isdecimal() and int(count) > 0):
            parser.error("with --clients, --index or --acid, --rows takes a number")
        default = (acid if arguments.acid else index if arguments.index else clients).DEFAULT_ROWS
        arguments.rows = default if count == "*" else int(count)
        return arguments
    if arguments.workers or arguments.memory or arguments.own_tables:
        arguments.format = arguments.format or "parquet"
    if arguments.scale or arguments.format or arguments.queries:
        arguments.suite = arguments.suite or "tpch"
    if arguments.format and (arguments.suite, arguments.format) not in DEFAULT_SCALES | OTHER_SCALES:
        parser.error(f"{arguments.suite} has no {arguments.format} form")
    if not formats.choose(arguments.rows):
        parser.error(f"no such row; there are {', '.join(map(str, formats.ROWS))}")
    has_own_queries = arguments.latency or arguments.transform or arguments.formats or arguments.partitions
    if not (
        has_own_queries
        or arguments.native
        or arguments.java
        or arguments.serde
        or arguments.idle
        or (SHARED / "queries").is_dir()
    ):
        parser.error(f"the queries are read from {SHARED / 'queries'}, which does not exist")
    return arguments


def server_settings(arguments: argparse.Namespace) -> dict[str, str]:
    return dict(setting.split("=", 1) for setting in arguments.hiveconf)


def race_on(data: DataSet, arguments: argparse.Namespace, folder: Path) -> Iterator[bool]:
    queries = arguments.queries or data.queries()
    caches = [arguments.cache] if arguments.cache else list(CACHE_SETTINGS)

    def run_skep(cache: str, *settings: str) -> race.Measures:
        server, chosen = Skep(folder, server_settings(arguments)), [CACHE_SETTINGS[cache], *settings]
        return dict(race.run_skep(server, data, queries, arguments.repetitions, chosen + arguments.set))

    data.generate()
    for query in queries:
        data.answer(data.duckdb_query(query))
    if arguments.workers or arguments.memory:
        setting = f"skep.exec.workers.per.query={arguments.workers}"
        setting = f"skep.exec.memory.limit={arguments.memory}" if arguments.memory else setting
        for cache in caches:
            print(f"{data}, cache {cache}, {setting}\n")
            yield race.report("so", run_skep(cache, setting), "default", run_skep(cache))
        return

    peers = [p for p in PEERS if data.format in p.formats and p.name in (arguments.peers or [p.name])]
    if not peers:
        print(f"{data} is left out: no chosen peer reads it\n")
        return
    if arguments.own_tables:
        peers, caches = [DuckDbTables()], ["warm"]
    theirs = race.run_peers(peers, data, queries, arguments.repetitions, reuse=arguments.quick)
    for cache in caches:
        ours = run_skep(cache)
        whole = [peer for peer in peers if len(theirs[peer]) == len(queries)]
        fastest = min(whole, key=lambda peer: race.speed_up(ours, theirs[peer]))
        print(f"{data}, cache {cache}, {fastest.name} {fastest.version()}\n")
        yield race.report("skep", ours, fastest.name, theirs[fastest])
        for peer in peers:
            ratio, n_queries = race.speed_up(ours, theirs[peer])
            peak = max(measure.peak_bytes for measure in theirs[peer].values()) / 1e6
            name = f"{peer.name} {peer.version()}"
            if n_queries:
                print(f"{ratio:.2f} times {name} ({peak:.0f} MB), over {n_queries} queries")
            else:
                print(f"{name} answered none of the queries that it was given")
        print()
        if not (arguments.queries or arguments.own_tables or arguments.quick):
            chart.record(data, cache, ours, fastest.name, theirs[fastest])


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as folder:
        if arguments.latency:
            against_hive.report_latency(Path(folder))
            return 0
        if arguments.clients is not None:
            clients.report(Path(folder), arguments.clients, arguments.rows, arguments.repetitions)
            return 0
        if arguments.index:
            return 0 if index.report(Path(folder), arguments.rows) else 1
        if arguments.native:
            return 0 if native.report(Path(folder), arguments.scale or "10", arguments.repetitions) else 1
        if arguments.transform:
            return 0 if against_hive.report_transform(Path(folder), arguments.repetitions) else 1
        if arguments.java:
            return 0 if java.report(Path(folder), arguments.repetitions) else 1
        if arguments.serde:
            return 0 if serde.report(Path(folder), arguments.repetitions) else 1
        if arguments.acid:
            return 0 if acid.report(Path(folder), arguments.rows, arguments.repetitions) else 1
        if arguments.chart:
            chart.draw()
            return 0
        if arguments.skew:
            return 0 if skew.report(Path(folder), arguments.scale or "30", arguments.repetitions) else 1
        if arguments.sessions:
            return 0 if crowd.report(Path(folder), arguments.scale or "10", arguments.sessions) else 1
        if arguments.spark:
            return 0 if cluster.report_race(Path(folder), arguments.scale or "10") else 1
        if arguments.scaling:
            return 0 if cluster.report_costs(Path(folder), arguments.scale or "10") else 1
        if arguments.servers:
            return 0 if against_hive.report_tpch(Path(folder), arguments.scale or "1") else 1
        if arguments.s3 is not None:
            chosen = arguments.scale or "1", arguments.queries, arguments.repetitions
            return 0 if s3.report(Path(folder), *chosen, arguments.s3) else 1
        if arguments.hdfs:
            chosen = arguments.scale or "1", arguments.queries, arguments.repetitions
            return 0 if hdfs.report(Path(folder), *chosen) else 1
        if arguments.idle:
            return 0 if idle.report(Path(folder)) else 1
        if arguments.partitions:
            return 0 if partitions.report(Path(folder), float(arguments.scale or 1)) else 1
        cores = len(os.sched_getaffinity(0))
        print(f"{cores} cores, best of {arguments.repetitions} runs\n")
        if arguments.formats:
            bench = formats.Bench(
                Path(folder), arguments.scale or "1", arguments.repetitions, arguments.quick
            )
            rows = formats.choose(arguments.rows)
            return 0 if bench.report(rows, server_settings(arguments), arguments.set) else 1
        outcomes: list[bool] = []
        for (suite, file_format), scale in (
            DEFAULT_SCALES | (OTHER_SCALES if arguments.format else {})
        ).items():
            if arguments.suite in (None, suite) and arguments.format in (None, file_format):
                outcomes += race_on(
                    SUITES[suite](arguments.scale or scale, file_format), arguments, Path(folder)
                )
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
