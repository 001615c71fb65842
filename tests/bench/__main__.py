"""Races skep, through HiveServer2, against a resident DuckDB on the same cores and the same TPC-H files.

With no choice of data it runs scale factor 10 Parquet with the column cache off and warm, and scale factor 1
text with it off.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb

from bench import latency, race
from harness import tpch
from harness.servers import Skep

CACHE_SETTINGS = {"off": "hive.llap.io.enabled=false", "warm": "hive.llap.io.enabled=true"}
DEFAULT_SCALES = {"parquet": "10", "text": "1"}
DEFAULT_CACHES = {"parquet": ["off", "warm"], "text": ["off"]}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    add = parser.add_argument
    add("--scale", help="scale factor, such as 0.01, 1 or 10")
    add("--format", choices=list(DEFAULT_SCALES))
    add("--cache", choices=list(CACHE_SETTINGS), help="skep's column cache")
    add("--queries", type=int, nargs="+", choices=tpch.NUMBERS, default=tpch.NUMBERS, metavar="N")
    add("--repetitions", type=int, default=3, metavar="N", help="timed runs of each query (default 3)")
    add("--set", action="append", default=[], metavar="K=V", help="a setting for skep's session")
    add("--hiveconf", action="append", default=[], metavar="K=V", help="a setting for skep's server")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--quick", action="store_true", help="run skep only, against DuckDB's last recorded times")
    mode("--workers", type=int, metavar="N", help="race N worker processes a query against the fused plan")
    mode("--latency", action="store_true", help="race start-up and SELECT 1 against Apache Hive")
    arguments = parser.parse_args()
    if not arguments.latency and not tpch.QUERY_FOLDER.is_dir():
        parser.error(f"the TPC-H queries, q01.sql to q22.sql in HiveQL, are not in {tpch.QUERY_FOLDER}")
    return arguments


def race_on(data: tpch.DataSet, arguments: argparse.Namespace, folder: Path) -> Iterator[bool]:
    def run_skep(*settings: str) -> Iterator[tuple[int, race.Measure]]:
        server = Skep(folder, dict(setting.split("=", 1) for setting in arguments.hiveconf))
        return race.run_skep(
            server, data, arguments.queries, arguments.repetitions, [*settings, *arguments.set]
        )

    data.generate()
    for number in arguments.queries:
        data.answer(number)
    if not arguments.workers:
        rivals = race.run_duckdb(data, arguments.queries, arguments.repetitions, reuse=arguments.quick)
    for cache in [arguments.cache] if arguments.cache else DEFAULT_CACHES[data.format]:
        print(f"TPC-H scale factor {data.scale}, {data.format}, cache {cache}\n")
        if arguments.workers:
            fused = dict(run_skep(CACHE_SETTINGS[cache]))
            spread = run_skep(CACHE_SETTINGS[cache], f"skep.exec.workers.per.query={arguments.workers}")
            yield race.report(f"{arguments.workers} workers", spread, "fused", fused)
        else:
            yield race.report("skep", run_skep(CACHE_SETTINGS[cache]), "DuckDB", rivals)


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="skep-bench-") as folder:
        if arguments.latency:
            latency.report(Path(folder))
            return 0
        cores = len(os.sched_getaffinity(0))
        print(f"{cores} cores, DuckDB {duckdb.__version__}, best of {arguments.repetitions} runs\n")
        outcomes: list[bool] = []
        for file_format in [arguments.format] if arguments.format else DEFAULT_SCALES:
            data = tpch.DataSet(arguments.scale or DEFAULT_SCALES[file_format], file_format)
            outcomes += race_on(data, arguments, Path(folder))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
