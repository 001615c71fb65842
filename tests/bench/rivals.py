"""The engines that are libraries. Each runs in a process of its own, so that its memory can be told apart."""

import contextlib
import importlib
import json
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any, ClassVar, Self

import sqlglot
from sqlglot import exp

from harness.compare import Rows
from harness.datasets import DataSet

LIMIT_SECONDS = 20


class RivalError(Exception):
    pass


def n_cores() -> int:
    return len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Rival:
    name: ClassVar[str]
    formats: ClassVar[set[str]] = {"parquet", "partitioned", "text"}

    def version(self) -> str:
        raise NotImplementedError

    def connect(self, data: DataSet) -> Callable[[str], Rows]:
        """Declares the tables, and returns what runs a statement."""
        raise NotImplementedError

    def translate(self, sql: str) -> str:
        return sqlglot.transpile(sql, read="hive", write=self.name.lower())[0]

    def query(self, data: DataSet, name: str) -> str:
        return self.translate(data.query(name))


class DuckDb(Rival):
    name = "DuckDB"

    def version(self) -> str:
        return metadata.version("duckdb")

    def connect(self, data: DataSet) -> Callable[[str], Rows]:
        connection = data.open_duckdb()
        return lambda sql: connection.execute(sql).fetchall()

    def query(self, data: DataSet, name: str) -> str:
        return data.duckdb_query(name)


class DuckDbTables(DuckDb):
    """With the rows loaded into its own tables, in memory."""

    name = "DuckDB in memory"

    def connect(self, data: DataSet) -> Callable[[str], Rows]:
        connection = data.open_duckdb()
        for table in data.schema():
            connection.execute(f"CREATE TABLE loaded AS FROM {table}")
            connection.execute(f"DROP VIEW {table}")
            connection.execute(f"ALTER TABLE loaded RENAME TO {table}")
        return lambda sql: connection.execute(sql).fetchall()


class DataFusion(Rival):
    name = "DataFusion"

    def version(self) -> str:
        return metadata.version("datafusion")

    def connect(self, data: DataSet) -> Callable[[str], Rows]:
        datafusion = importlib.import_module("datafusion")
        context = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(n_cores()))
        for table, columns in data.schema().items():
            create, place = f"CREATE EXTERNAL TABLE {table}", data.file(table)
            if data.format == "text":
                context.sql(
                    f"{create} ({', '.join(map(' '.join, columns.items()))}) STORED AS CSV "
                    f"LOCATION '{place}' OPTIONS ('format.delimiter' '|', 'format.has_header' 'false')"
                )
            elif key := data.partition_key(table):  # It cannot read NULL's folder as a number.
                context.sql(f"{create}_files STORED AS PARQUET LOCATION '{place.parent}/'")
                context.sql(
                    f"CREATE VIEW {table} AS SELECT * REPLACE (try_cast({key} AS INT) AS {key}) "
                    f"FROM {table}_files"
                )
            else:
                context.sql(f"{create} STORED AS PARQUET LOCATION '{place}'")
        return lambda sql: [tuple(row.values()) for row in context.sql(sql).to_arrow_table().to_pylist()]

    def translate(self, sql: str) -> str:
        return sqlglot.transpile(sql, read="hive", write="duckdb")[0]


class ClickHouse(Rival):
    """Its values come as text."""

    name = "ClickHouse"
    formats: ClassVar[set[str]] = Rival.formats | {"orc"}

    def version(self) -> str:
        return f"chdb-{metadata.version('chdb')}"

    def connect(self, data: DataSet) -> Callable[[str], Rows]:
        session = importlib.import_module("chdb.session").Session()  # Only its own process loads it.
        session.query(f"SET max_threads = {n_cores()}")
        # It would remember which row groups failed a condition in the last run: a kind of result cache.
        session.query("SET use_query_condition_cache = 0")
        session.query("SET join_use_nulls = 1, output_format_decimal_trailing_zeros = 1")
        for table, columns in data.schema().items():
            fields = ", ".join(map(" ".join, columns.items())).replace("STRING", "String")
            if data.format == "orc":
                session.query(f"CREATE TABLE {table} ENGINE = File(ORC, '{data.file(table)}')")
            elif data.format == "text":
                session.query(
                    f"CREATE TABLE {table} ({fields}) ENGINE = File(CSV, '{data.file(table)}') "
                    "SETTINGS format_csv_delimiter = '|'"
                )
            elif key := data.partition_key(table):  # It cannot read NULL's folder as a number.
                nullable = ", ".join(
                    f"{name} {'String' if name == key else f'Nullable({kind})'}"
                    for name, kind in columns.items()
                )
                session.query(
                    f"CREATE VIEW {table} AS SELECT * REPLACE (toInt32OrNull({key}) AS {key}) "
                    f"FROM file('{data.folder / table}/*/*.parquet', Parquet, '{nullable}')"
                )
            else:
                session.query(f"CREATE TABLE {table} ENGINE = File(Parquet, '{data.file(table)}')")
        return lambda sql: list(
            map(json.loads, session.query(sql, "JSONCompactStringsEachRow").bytes().splitlines())
        )

    def translate(self, sql: str) -> str:
        def mend(node: exp.Expression) -> Any:
            """sqlglot would make a percentile approximate, and knows no unix_timestamp."""
            if isinstance(node, exp.Quantile):
                return exp.ParameterizedAgg(
                    this="quantileExactInclusive", expressions=[node.args["quantile"]], params=[node.this]
                )
            return exp.func("toUnixTimestamp", node.this) if isinstance(node, exp.StrToUnix) else node

        return sqlglot.parse_one(sql, read="hive").transform(mend).sql("clickhouse")


@cache
def _connection(rival: Rival, data: DataSet) -> Callable[[str], Rows]:
    return rival.connect(data)


def _connect(rival: Rival, data: DataSet) -> None:
    _connection(rival, data)


def _timed(rival: Rival, data: DataSet, sql: str) -> tuple[float, Rows]:
    execute = _connection(rival, data)
    start = time.perf_counter()
    try:
        rows = execute(sql)
    except Exception as error:  # Each library has its own, and not all can leave the process.
        raise RivalError(f"{rival.name}: {error}") from None
    return time.perf_counter() - start, rows


class Resident:
    """A rival that stays up between statements. Its process starts when it is first needed."""

    def __init__(self, rival: Rival, data: DataSet) -> None:
        self._arguments = rival, data
        self._start()

    def _start(self) -> None:
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.shutdown()

    def pid(self) -> int:
        return self._process.submit(os.getpid).result()

    def run(self, sql: str) -> tuple[float, Rows]:
        """The seconds that it took in that process, and the rows."""
        pid = self.pid()
        self._process.submit(_connect, *self._arguments).result()
        try:
            return self._process.submit(_timed, *self._arguments, sql).result(LIMIT_SECONDS)
        except (TimeoutError, BrokenProcessPool):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            self._process.shutdown()
            self._start()
            raise RivalError(f"{self._arguments[0].name} died, or took over {LIMIT_SECONDS} s") from None


PEERS = [DuckDb(), ClickHouse(), DataFusion()]
