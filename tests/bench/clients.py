"""A point query and a large fetch through each client, with its default settings, against skep and the
reference Hive. Both servers read the same Parquet files, and every answer is checked against DuckDB's."""

import contextlib
import datetime
import os
import secrets
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import pyodbc

from harness.client import connect
from harness.java import java, url
from harness.odbc import Connection, connection_string
from harness.paths import BINARY
from harness.servers import Hive, Skep, free_port

GOAL = 2
DEFAULT_ROWS = 1_000_000
LOOKUP_ROWS = 10_000
POINT_QUERIES = 15
ENOUGH_SECONDS = 6  # A fetch is not repeated after this long.
# If the client computes for this share of a fetch, no server could make it much faster.
CLIENT_BOUND = 0.8
# Hive serves HTTP on every interface, and with no login, so its path is one that nobody can guess.
HTTP_PATH = secrets.token_hex()

COLUMNS = (
    "id BIGINT, quantity INT, ratio DOUBLE, price DECIMAL(12,2), name STRING, is_new BOOLEAN, "
    "shipped DATE, seen TIMESTAMP"
)
VALUES = """
    i AS id, CASE WHEN i % 10 > 0 THEN (i * 7919 % 1000)::INT END AS quantity,
    (i * 31 % 4096 / 4)::DOUBLE AS ratio, (i * 104729 % 10000000 * 0.01)::DECIMAL(12,2) AS price,
    'item ' || left(md5(i::TEXT), 4 + i % 20) AS name, i % 3 = 0 AS is_new,
    DATE '2015-01-01' + (i * 13 % 3650)::INT AS shipped,
    TIMESTAMP '2020-01-01' + to_seconds(i * 37) AS seen"""
# The rows' count, and a sum for each column.
DIGEST = """
    count(*), sum(id), sum(coalesce(quantity, -1)), sum(ratio * 4), sum(price * 100), sum(length(name)),
    count_if(is_new), sum(epoch(shipped)::BIGINT), sum(epoch(seen)::BIGINT)"""


@dataclass
class Answer:
    seconds: float
    cpu_seconds: float  # the client's own
    digest: list[int]


Ask = Callable[[str], Answer]


def _epoch_seconds(value: object) -> int:
    return int(datetime.datetime.fromisoformat(str(value)).replace(tzinfo=datetime.UTC).timestamp())


def digest_of(rows: Iterable[Sequence[Any]]) -> list[int]:
    """Values may be text, or of their own types."""
    sums = [0] * 9
    for key, quantity, ratio, price, name, is_new, shipped, seen in rows:
        terms = (
            1,
            int(key),
            -1 if quantity in (None, "NULL") else int(quantity),
            int(float(ratio) * 4),
            int(Decimal(price) * 100),
            len(name),
            is_new in (True, "true"),
            _epoch_seconds(shipped),
            _epoch_seconds(seen),
        )
        sums = list(map(int.__add__, sums, terms))
    return sums


@contextlib.contextmanager
def _through_cursor(connection: Any) -> Iterator[Ask]:
    def ask(sql: str) -> Answer:
        start, start_cpu = time.perf_counter(), time.process_time()
        with contextlib.closing(connection.cursor()) as cursor:
            cursor.execute(sql)
            rows = cursor.fetchall()
        return Answer(time.perf_counter() - start, time.process_time() - start_cpu, digest_of(rows))

    with contextlib.closing(connection):
        yield ask


@contextlib.contextmanager
def through_jdbc(address: str) -> Iterator[Ask]:
    # Unlike the tests, it runs long enough to gain from the optimizing compiler.
    command = [*java(), "-XX:TieredStopAtLevel=4", str(Path(__file__).with_name("JdbcBench.java")), address]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
        ) as jvm,
    ):

        def ask(sql: str) -> Answer:
            assert jvm.stdin and jvm.stdout
            print(sql, file=jvm.stdin, flush=True)
            if not (words := jvm.stdout.readline().split()):
                log.seek(0)
                raise RuntimeError(log.read())
            return Answer(float(words[0]), float(words[1]), list(map(int, words[2:])))

        yield ask


@contextlib.contextmanager
def _through_odbc(port: int) -> Iterator[Ask]:
    """As BI tools fetch. Only the rows' count is checked."""

    def ask(sql: str) -> Answer:
        start, start_cpu = time.perf_counter(), time.process_time()
        n_rows = connection.count_in_blocks(sql)
        return Answer(time.perf_counter() - start, time.process_time() - start_cpu, [n_rows])

    with Connection(connection_string(port)) as connection:
        yield ask


def _through_shell(port: int) -> AbstractContextManager[Ask]:
    def ask(sql: str) -> Answer:
        """It includes starting the shell and opening a session."""
        options = ["--silent=true", "--outputformat=tsv2", "--showHeader=false"]
        with tempfile.TemporaryFile("w+") as output:
            start, start_cpu = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run([BINARY, "sql", "-u", url(port), *options, "-e", sql], stdout=output, check=True)
            seconds, cpu_seconds = time.perf_counter() - start, sum(os.times()[2:4]) - start_cpu
            output.seek(0)
            return Answer(seconds, cpu_seconds, digest_of(line[:-1].split("\t") for line in output))

    return contextlib.nullcontext(ask)


# Each takes the ports for the binary transport and for HTTP.
CLIENTS: dict[str, Callable[[int, int], AbstractContextManager[Ask]]] = {
    "jdbc": lambda port, _: through_jdbc(url(port)),
    "http": lambda _, port: through_jdbc(url(port, f";transportMode=http;httpPath={HTTP_PATH}")),
    "odbc": lambda port, _: _through_odbc(port),
    "pyodbc": lambda port, _: _through_cursor(pyodbc.connect(connection_string(port), autocommit=True)),
    "shell": lambda port, _: _through_shell(port),
    "pyhive": lambda port, _: _through_cursor(connect(port)),
}


class Tables:
    """`facts` is fetched whole, and `lookup` by key."""

    def __init__(self, folder: Path, n_rows: int) -> None:
        self.duckdb = duckdb.connect()
        self.statements = []
        for name, size in {"facts": n_rows, "lookup": LOOKUP_ROWS}.items():
            (folder / name).mkdir()
            path = folder / name / "data.parquet"
            self.duckdb.sql(f"SELECT {VALUES} FROM range({size}) t(i)").write_parquet(str(path))
            self.duckdb.read_parquet(str(path)).create_view(name)
            self.statements.append(
                f"CREATE EXTERNAL TABLE {name} ({COLUMNS}) STORED AS PARQUET LOCATION '{path.parent}'"
            )

    def checked(self, ask: Ask, sql: str) -> Answer:
        answer = ask(sql)
        expected = list(map(int, self.duckdb.sql(f"SELECT {DIGEST} FROM ({sql})").fetchall()[0]))
        if answer.digest != expected[: max(len(answer.digest), 1)]:
            raise ValueError(f"{sql} gave {answer.digest}, not {expected}")
        return answer


def measure(client: AbstractContextManager[Ask], tables: Tables, repetitions: int) -> tuple[float, Answer]:
    """The median seconds of a point query, after as many to warm up, and the best fetch."""
    with client as ask:
        points = [
            tables.checked(ask, f"SELECT * FROM lookup WHERE id = {i * 241 % LOOKUP_ROWS}").seconds
            for i in range(2 * POINT_QUERIES)
        ]
        fetches: list[Answer] = []
        deadline = time.monotonic() + ENOUGH_SECONDS
        while len(fetches) < repetitions and time.monotonic() < deadline:
            fetches.append(tables.checked(ask, "SELECT * FROM facts"))
    return statistics.median(points[POINT_QUERIES:]), min(fetches, key=lambda fetch: fetch.seconds)


def _verdict(ours: Answer, theirs: Answer) -> str:
    if theirs.seconds >= GOAL * ours.seconds:
        return ""
    return "the client is the limit" if ours.cpu_seconds >= CLIENT_BOUND * ours.seconds else "below the goal"


def race(names: Sequence[str], tables: Tables, ports: Sequence[tuple[int, int]], repetitions: int) -> None:
    """`ports` are skep's, then Hive's."""
    print(
        "| Client | Point query: skep (ms) | Hive (ms) | ratio | Fetch: skep (s) | Hive (s) | ratio "
        "| Client's CPU, with skep (s) | |\n|---|--:|--:|--:|--:|--:|--:|--:|---|"
    )
    for name in names:
        (our_point, ours), (their_point, theirs) = (
            measure(CLIENTS[name](*pair), tables, repetitions) for pair in ports
        )
        print(
            f"| {name} | {our_point * 1000:.1f} | {their_point * 1000:.1f} | {their_point / our_point:.1f} "
            f"| {ours.seconds:.2f} | {theirs.seconds:.2f} | {theirs.seconds / ours.seconds:.1f} "
            f"| {ours.cpu_seconds:.2f} | {_verdict(ours, theirs)} |",
            flush=True,
        )


def report(folder: Path, names: Sequence[str], n_rows: int, repetitions: int) -> None:
    """A wrong answer raises ValueError."""
    tables = Tables(folder, n_rows)
    http_port = free_port()
    settings = {"hive.query.results.cache.enabled": "false", "hive.server2.thrift.http.path": HTTP_PATH}
    both_transports = {"hive.server2.transport.mode": "all", "hive.server2.thrift.http.port": str(http_port)}
    with Skep(folder / "skep", settings) as skep, Hive(folder / "hive", settings | both_transports) as hive:
        for server in (skep, hive):
            with server.session(tables.statements):
                pass
        print(f"A fetch of {n_rows:,} rows of 8 columns, and one row of {LOOKUP_ROWS:,} by its key\n")
        race(names or list(CLIENTS), tables, [(skep.port, skep.port), (hive.port, http_port)], repetitions)
