"""Races skep, through HiveServer2, against a resident DuckDB on the same cores and the same files.

With no options it runs every suite: Parquet with the column cache off and warm, and TPC-H text with it off.
ORC, which DuckDB does not read, is raced against ClickHouse when it is asked for.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench import against_hive, formats, idle, partitions, race
from bench.rivals import ClickHouse, DuckDb
from harness.datasets import DataSet
from harness.paths import SHARED
from harness.servers import Skep
from harness.suites import SUITES

CACHE_SETTINGS = {"off": "hive.llap.io.enabled=false", "warm": "hive.llap.io.enabled=true"}
DEFAULT_CACHES = {"parquet": ["off", "warm"], "text": ["off"], "orc": ["off"]}
DEFAULT_SCALES = {
    ("tpch", "parquet"): "10",
    ("tpch", "text"): "1",
    ("tpch", "orc"): "1",
    ("tpcds", "parquet"): "1",
    ("weblog", "parquet"): "10",
    ("families", "parquet"): "10",
}


def query_name(word: str) -> str:
    return f"q{int(word):02}" if word.isdigit() else word


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    add = parser.add_argument
    add("--suite", choices=list(SUITES), help="tpch, if another option chooses the data or the queries")
    add("--scale", help="scale factor, such as 0.01, 1 or 10; for the web log, millions of rows")
    add("--format", choices=list(DEFAULT_CACHES), help="only TPC-H has text and ORC")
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
        help="rows of --formats, such as 'orc*' or '*write'",
    )
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--formats", action="store_true", help="time a read and a write of every file format")
    mode(
        "--partitions", action="store_true", help="time a query of one partition among 100 and among 100,000"
    )
    mode("--idle", action="store_true", help="time queries beside 1,000 idle connections")
    mode("--workers", type=int, metavar="N", help="race N worker processes a query against the fused plan")
    mode("--latency", action="store_true", help="race start-up and SELECT 1 against Apache Hive")
    mode("--transform", action="store_true", help="race TRANSFORM through cat against Apache Hive")
    arguments = parser.parse_args()
    if arguments.scale or arguments.format or arguments.queries or arguments.workers:
        arguments.suite = arguments.suite or "tpch"
    if arguments.format and (arguments.suite, arguments.format) not in DEFAULT_SCALES:
        parser.error(f"{arguments.suite} has no {arguments.format} form")
    if not formats.choose(arguments.rows):
        parser.error(f"no such row; there are {', '.join(map(str, formats.ROWS))}")
    has_own_queries = arguments.latency or arguments.transform or arguments.formats or arguments.partitions
    if not (has_own_queries or arguments.idle or (SHARED / "queries").is_dir()):
        parser.error(f"the queries are read from {SHARED / 'queries'}, which does not exist")
    return arguments


def server_settings(arguments: argparse.Namespace) -> dict[str, str]:
    return dict(setting.split("=", 1) for setting in arguments.hiveconf)


def race_on(data: DataSet, arguments: argparse.Namespace, folder: Path) -> Iterator[bool]:
    queries = arguments.queries or data.queries()
    rival = ClickHouse() if data.format == "orc" else DuckDb()

    def run_skep(*settings: str) -> Iterator[tuple[str, race.Measure]]:
        server = Skep(folder, server_settings(arguments))
        return race.run_skep(server, data, queries, arguments.repetitions, [*settings, *arguments.set])

    data.generate()
    for query in queries:
        data.answer(data.duckdb_query(query))
    if not arguments.workers:
        rivals = race.run_rival(rival, data, queries, arguments.repetitions, reuse=arguments.quick)
    for cache in [arguments.cache] if arguments.cache else DEFAULT_CACHES[data.format]:
        print(f"{data}, cache {cache}, {rival.name} {rival.version()}\n")
        if arguments.workers:
            fused = dict(run_skep(CACHE_SETTINGS[cache]))
            spread = run_skep(CACHE_SETTINGS[cache], f"skep.exec.workers.per.query={arguments.workers}")
            yield race.report(f"{arguments.workers} workers", spread, "fused", fused)
        else:
            yield race.report("skep", run_skep(CACHE_SETTINGS[cache]), rival.name, rivals)


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as folder:
        if arguments.latency:
            against_hive.report_latency(Path(folder))
            return 0
        if arguments.transform:
            return 0 if against_hive.report_transform(Path(folder), arguments.repetitions) else 1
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
        for (suite, file_format), scale in DEFAULT_SCALES.items():
            is_wanted = arguments.format == file_format or (not arguments.format and file_format != "orc")
            if arguments.suite in (None, suite) and is_wanted:
                outcomes += race_on(
                    SUITES[suite](arguments.scale or scale, file_format), arguments, Path(folder)
                )
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
