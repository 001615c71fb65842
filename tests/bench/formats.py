"""A read and a write of every file format with the column cache off, each beside its strongest rival.

A read sums every column of files that the rival or a third party wrote. A write copies a Parquet table. The
rows that Hive is raced on use TPC-H's `orders`, and the others `lineitem`, which is four times as long.
"""

import contextlib
import json
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

import pyarrow

from bench.race import Measure, WrongAnswer
from bench.rivals import ClickHouse, DuckDb, Resident, RivalError
from harness.client import Session, SqlError
from harness.compare import Rows, TextRows, mismatch
from harness.datasets import COPY_OPTIONS, STORAGE_CLAUSES, write_orc
from harness.servers import Hive, Skep
from harness.suites import Tpch

HIVE = "Hive"
GOALS = {ClickHouse.name: 1.5, DuckDb.name: 1.2, HIVE: 10}
LONG_SECONDS = 2  # A run that takes longer is not repeated.
WARM_UP_ROWS = 50_000
SETTINGS = ["hive.llap.io.enabled=false"]


@dataclass(frozen=True)
class Format:
    name: str
    clause: str
    reader: str | None = HIVE  # The rival, or None for no such row.
    writer: str | None = HIVE
    codec: str = ""  # Hadoop's class for text, or the name of ORC's.
    stand_in: "Format | None" = None  # Hive has zstd only with Hadoop's native library.


def serde(name: str, properties: str = "") -> str:
    clause = f"ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.{name}'"
    return f"{clause} WITH SERDEPROPERTIES ({properties})" if properties else clause


TEXT = Format("text", STORAGE_CLAUSES["text"], DuckDb.name, DuckDb.name)
SNAPPY_TEXT = Format("text-snappy", TEXT.clause, codec="SnappyCodec")
ORDERS_PATTERN = "[|]".join(["([^|]*)"] * len(Tpch("1").schema()["orders"]))
FORMATS = [
    Format("parquet", STORAGE_CLAUSES["parquet"], DuckDb.name, DuckDb.name),
    TEXT,
    *(
        Format(f"orc-{codec}", "STORED AS ORC", ClickHouse.name, None, codec)
        for codec in ("zlib", "snappy", "zstd")
    ),
    Format("orc", "STORED AS ORC", None),
    Format("rcfile-text", serde("columnar.ColumnarSerDe") + " STORED AS RCFILE"),
    Format("rcfile-binary", serde("columnar.LazyBinaryColumnarSerDe") + " STORED AS RCFILE"),
    Format("sequencefile", "STORED AS SEQUENCEFILE"),
    Format("avro", "STORED AS AVRO"),
    Format("csv", serde("OpenCSVSerde")),
    Format("json", serde("JsonSerDe")),
    Format("multidelimit", serde("MultiDelimitSerDe", "'field.delim'='~|~'")),
    Format("regex", serde("RegexSerDe", f"'input.regex'='{ORDERS_PATTERN}'"), writer=None),
    Format("text-gzip", TEXT.clause, codec="GzipCodec"),
    Format("text-bzip2", TEXT.clause, codec="BZip2Codec"),
    SNAPPY_TEXT,
    Format("text-zstd", TEXT.clause, codec="ZStandardCodec", stand_in=SNAPPY_TEXT),
]


@dataclass(frozen=True)
class Row:
    format: Format
    action: str
    rival: str

    def __str__(self) -> str:
        return f"{self.format.name}-{self.action}"

    @property
    def table(self) -> str:
        return "orders" if self.rival == HIVE else "lineitem"


ROWS = [
    Row(each, action, rival)
    for each in FORMATS
    for action, rival in [("write", each.writer), ("read", each.reader)]
    if rival
]


def choose(patterns: Sequence[str]) -> list[Row]:
    return [row for row in ROWS if any(fnmatch(str(row), pattern) for pattern in patterns)]


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir() if path.name[0] not in "._")


class Bench:
    def __init__(self, folder: Path, scale: str, repetitions: int, is_quick: bool) -> None:
        self.folder, self.repetitions, self.is_quick = folder, repetitions, is_quick
        self.data = Tpch(scale)
        self.engines = contextlib.ExitStack()

    def summary(self, table: str, source: str, casts: bool = False) -> str:
        """OpenCSVSerde needs the casts, since its columns are all strings."""
        terms = ["count(*)"]
        for name, kind in self.data.schema()[table].items():
            typed = f"CAST({name} AS {kind})" if casts else name
            terms.append(
                {"STRING": f"sum(length({name}))", "DATE": f"max({typed})"}.get(kind, f"sum({typed})")
            )
        return f"SELECT {', '.join(terms)} FROM {source}"

    def check(self, row: Row, rows: TextRows) -> None:
        expected = self.data.answer(DuckDb().translate(self.summary(row.table, row.table)))
        if difference := mismatch(rows, expected):
            raise WrongAnswer(difference)

    def best(self, timed_run: Callable[[], float]) -> float:
        """The first run only warms up, unless it is long."""
        first = timed_run()
        return first if first > LONG_SECONDS else min(timed_run() for _ in range(self.repetitions))

    # skep and Hive

    def declare(self, session: Session, row: Row, location: Path) -> str:
        name = "as_" + row.format.name.replace("-", "_")
        columns = ", ".join(map(" ".join, self.data.schema()[row.table].items()))
        session.run(
            f"DROP TABLE IF EXISTS {name}",
            f"CREATE EXTERNAL TABLE {name} ({columns}) {row.format.clause} LOCATION '{location}'",
        )
        return name

    def read(self, session: Session, row: Row, location: Path) -> float:
        sql = self.summary(row.table, self.declare(session, row, location), row.format.name == "csv")
        rows: list[tuple[str | None, ...]] = []
        seconds = timed(lambda: rows.extend(session.execute(sql).rows))
        self.check(row, rows)
        return seconds

    def write(self, session: Session, row: Row, location: Path, condition: str = "") -> float:
        shutil.rmtree(location, ignore_errors=True)
        name = self.declare(session, row, location)
        session.run(f"SET hive.exec.compress.output={str(bool(row.format.codec)).lower()}")
        if row.format.codec:
            codec = f"org.apache.hadoop.io.compress.{row.format.codec}"
            session.run(f"SET mapreduce.output.fileoutputformat.compress.codec={codec}")
        return timed(lambda: session.run(f"INSERT INTO {name} SELECT * FROM {row.table} {condition}"))

    def statements(self, settings: Sequence[str]) -> list[str]:
        return self.data.hive_statements() + [f"SET {setting}" for setting in [*SETTINGS, *settings]]

    @cached_property
    def hive(self) -> Session:
        server = self.engines.enter_context(Hive(self.folder / "hive"))
        return self.engines.enter_context(server.session(self.statements([])))

    def time_hive(self, row: Row, skep: Session) -> float:
        """It is slow, so it runs once, after its code has been compiled on a few rows."""
        row, sample = replace(row, format=row.format.stand_in or row.format), self.folder / "sample"
        if row.format.writer:
            self.write(self.hive, row, sample, f"WHERE o_orderkey < {WARM_UP_ROWS * 4}")
            self.hive.run(self.summary(row.table, self.declare(self.hive, row, sample), casts=True))
        if row.action == "read":
            return self.read(self.hive, row, self.input(row, skep))
        return self.write(self.hive, row, self.folder / "theirs" / row.format.name)

    # The libraries

    def time_library(self, row: Row, skep: Session) -> float:
        rival = ClickHouse() if row.rival == ClickHouse.name else DuckDb()
        data = replace(self.data, format=row.format.name.split("-")[0])
        sql = rival.translate(self.summary(row.table, row.table))
        if row.action == "write":
            data, target = self.data, self.folder / "copy"
            sql = f"COPY {row.table} TO '{target}' ({COPY_OPTIONS[row.format.name]}, PRESERVE_ORDER false)"
        elif row.rival == ClickHouse.name:
            sql = sql.replace(f"FROM {row.table}", f"FROM file('{self.input(row, skep)}/data.orc', ORC)")
        data.generate()

        def timed_run() -> float:
            (self.folder / "copy").unlink(missing_ok=True)
            seconds, rows = resident.run(sql)
            if row.action == "read":
                self.check(row, as_text(rows))
            return seconds

        with Resident(rival, data) as resident:
            return self.best(timed_run)

    # Rows

    def input(self, row: Row, skep: Session) -> Path:
        """Makes the files that a row reads. Without Hive, skep writes those that Hive would have."""
        name = row.format.name
        if name in ("parquet", "text", "regex", "orc-zlib"):
            data = replace(self.data, format={"regex": "text", "orc-zlib": "orc"}.get(name, name))
            data.generate()
            return data.file(row.table).parent
        location = self.folder / "theirs" / name
        if not location.exists() and row.rival == ClickHouse.name:
            write_orc(self.data.file(row.table), location / "data.orc", row.format.codec)
        elif not location.exists() and row.format.stand_in:
            location.mkdir(parents=True)
            text = next(self.input(replace(row, format=TEXT), skep).iterdir())
            with pyarrow.output_stream(location / "data.zst") as stream:
                stream.write(text.read_bytes())
        elif not location.exists():
            self.write(skep if self.is_quick else self.hive, row, location)
        return location

    def time_rival(self, row: Row, skep: Session) -> Measure:
        """What it took is kept, for quick runs."""
        store = Path(f"{self.data.folder}.formats.json")
        stored = json.loads(store.read_text()) if store.exists() else {}
        if self.is_quick:
            return Measure(stored.get(str(row), 0))
        try:
            stored[str(row)] = (self.time_hive if row.rival == HIVE else self.time_library)(row, skep)
        except (SqlError, RivalError, WrongAnswer) as error:
            shutil.rmtree(self.folder / "theirs" / row.format.name, ignore_errors=True)
            return Measure(failure=f"{row.rival}: {str(error)[:300]}")
        store.write_text(json.dumps(stored))
        return Measure(stored[str(row)])

    def time_skep(self, row: Row, skep: Session) -> tuple[float, Path]:
        if row.action == "read":
            location = self.input(row, skep)
            return self.best(lambda: self.read(skep, row, location)), location
        location = self.folder / "ours"
        seconds = self.best(lambda: self.write(skep, row, location))
        self.read(skep, row, location)
        return seconds, location

    def report(self, rows: Sequence[Row], hiveconf: Mapping[str, str], settings: Sequence[str]) -> bool:
        """Prints a Markdown table as the results arrive. Returns whether every answer was right."""
        self.data.generate()
        failures = []
        print("| Row | Table | MB | skep ms | Rival | Rival ms | Speed-up | Goal |")
        print("|---|---|--:|--:|---|--:|--:|--:|")
        with self.engines:
            server = self.engines.enter_context(Skep(self.folder / "skep", hiveconf))
            skep = self.engines.enter_context(server.session(self.statements(settings)))
            for row in rows:
                theirs = self.time_rival(row, skep)
                try:
                    seconds, location = self.time_skep(row, skep)
                except (SqlError, WrongAnswer) as error:
                    failures.append(f"{row} FAILED: {str(error)[:300]}")
                    continue
                if theirs.failure:
                    failures.append(f"{row} FAILED in {theirs.failure}")
                race = (
                    f"{theirs.seconds * 1000:.0f} | {theirs.seconds / seconds:.1f}"
                    if theirs.seconds
                    else " | "
                )
                goal = "" if (row.rival, row.action) == (DuckDb.name, "read") else GOALS[row.rival]
                size = f"{folder_bytes(location) / 1e6:.0f}"
                rival = f"{row.rival} on {row.format.stand_in.name}" if row.format.stand_in else row.rival
                cells = [row, row.table, size, f"{seconds * 1000:.0f}", rival, race, goal]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
        print("", *failures, sep="\n")
        return not failures


def as_text(rows: Rows) -> TextRows:
    return [list(map(str, row)) for row in rows]
