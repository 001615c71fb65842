"""The engines that are libraries. Each runs in a process of its own, so that its memory can be told apart."""

import importlib
import json
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import ClassVar, Self

import sqlglot

from harness.compare import Rows
from harness.datasets import DataSet


class RivalError(Exception):
    pass


@dataclass(frozen=True)
class Rival:
    name: ClassVar[str]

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


class ClickHouse(Rival):
    """Its values come as text."""

    name = "ClickHouse"

    def version(self) -> str:
        return f"chdb-{metadata.version('chdb')}"

    def connect(self, data: DataSet) -> Callable[[str], Rows]:
        session = importlib.import_module("chdb.session").Session()  # Only its own process loads it.
        session.query(f"SET max_threads = {len(os.sched_getaffinity(0))}, max_execution_time = 60")
        session.query("SET join_use_nulls = 1, output_format_decimal_trailing_zeros = 1")
        for table in data.schema():
            session.query(f"CREATE TABLE {table} ENGINE = File(ORC, '{data.file(table)}')")
        return lambda sql: list(
            map(json.loads, session.query(sql, "JSONCompactStringsEachRow").bytes().splitlines())
        )


@cache
def _connection(rival: Rival, data: DataSet) -> Callable[[str], Rows]:
    return rival.connect(data)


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
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.shutdown()

    def pid(self) -> int:
        return self._process.submit(os.getpid).result()

    def run(self, sql: str) -> tuple[float, Rows]:
        """The seconds that it took in that process, and the rows."""
        return self._process.submit(_timed, *self._arguments, sql).result()
