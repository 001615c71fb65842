"""A data set is tables and queries, for skep and for DuckDB. Its files are made on first use, and cached."""

import fcntl
import hashlib
import pickle
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, cast

import duckdb
import pyarrow.orc
import pyarrow.parquet
import sqlglot
from sqlglot import exp

from harness.compare import Rows, TextRows, mismatch, stray_row
from harness.paths import CACHE, SHARED

COPY_OPTIONS = {
    "parquet": "FORMAT parquet",
    "partitioned": "FORMAT parquet",
    "text": r"DELIMITER '|', HEADER false, QUOTE '', NULLSTR '\N'",
}
STORAGE_CLAUSES = {
    "parquet": "STORED AS PARQUET",
    "partitioned": "STORED AS PARQUET",
    "text": "ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'",
    "orc": "STORED AS ORC",
}


def write_orc(source: Path, target: Path, codec: str = "zlib") -> None:
    """Rewrites a Parquet file through the ORC project's C++ writer, with the Java writer's defaults."""
    target.parent.mkdir(parents=True, exist_ok=True)
    rows = pyarrow.parquet.ParquetFile(source)
    options = {"compression_block_size": 256 << 10, "dictionary_key_size_threshold": 0.8}
    with pyarrow.orc.ORCWriter(target, compression=codec, **options) as writer:
        for group in range(rows.num_row_groups):
            writer.write(rows.read_row_group(group))


def sort_columns(query: exp.Query, names: list[str]) -> list[int]:
    """The output positions of the leading ORDER BY keys, as far as they are in the output."""
    outputs = [] if query.is_star else query.selects
    order = query.args.get("order")
    positions = []
    for key in [ordered.this for ordered in order.expressions] if order else []:
        if key.is_int:
            positions.append(int(key.name) - 1)
            continue
        name = key.name.lower() if isinstance(key, exp.Column) else None
        matches = [n for n, output in enumerate(outputs) if output.unalias() == key]
        matches += [n for n, output in enumerate(names) if output.lower() == name]
        if not matches:
            break
        positions.append(matches[0])
    return positions


@dataclass(frozen=True)
class DataSet:
    scale: str
    format: str = "parquet"  # or "text", "orc", or "partitioned": Parquet in a folder for each partition

    name: ClassVar[str]
    partition_keys: ClassVar[dict[str, str]] = {}  # by table; all are INT
    # The DuckDB form of a query sorts NULLs as Hive did before version 4.
    settings: ClassVar[list[str]] = ["SET hive.default.nulls.last=false"]

    def sources(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> dict[str, str]:
        """Returns, for each table, a DuckDB query that gives its rows."""
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{self.name}-sf{self.scale}-{self.format}"

    @property
    def query_folder(self) -> Path:
        return SHARED / "queries" / self.name

    @property
    def folder(self) -> Path:
        return CACHE / self.name / f"sf{self.scale}-{self.format}"

    def file(self, table: str) -> Path:
        suffix = {"text": "txt", "partitioned": "parquet"}.get(self.format, self.format)
        return self.folder / table / f"data.{suffix}"

    def partition_key(self, table: str) -> str | None:
        return self.partition_keys.get(table) if self.format == "partitioned" else None

    def _duckdb_parquet(self, table: str) -> str:
        if key := self.partition_key(table):
            return f"read_parquet('{self.folder / table}/*/*.parquet', hive_types = {{{key}: INT}})"
        return f"read_parquet('{self.readable.file(table)}')"

    @property
    def readable(self) -> "DataSet":
        """The same rows in a format that DuckDB reads."""
        return replace(self, format="parquet") if self.format == "orc" else self

    def generate(self) -> None:
        """Makes the files unless they exist. The folder appears whole or not at all."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{self.folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self.folder.exists():
                return
            print(f"Generating {self.folder}", file=sys.stderr)
            staging = Path(f"{self.folder}.partial")
            shutil.rmtree(staging, ignore_errors=True)
            if self.format == "orc":
                self.readable.generate()
                for table in self.schema():
                    write_orc(self.readable.file(table), staging / table / self.file(table).name)
            else:
                self._copy_tables(staging)
            staging.rename(self.folder)

    def _copy_tables(self, staging: Path) -> None:
        with _connect() as connection, tempfile.TemporaryDirectory(dir=self.folder.parent) as scratch:
            for table, source in self.sources(connection, Path(scratch)).items():
                (staging / table).mkdir(parents=True)
                target, options = staging / table / self.file(table).name, COPY_OPTIONS[self.format]
                if key := self.partition_key(table):
                    # Sorted, so that a partition is not written in many pieces.
                    source, target = f"FROM ({source}) ORDER BY {key}", staging / table
                    options += f", PARTITION_BY ({key})"
                connection.execute(f"COPY ({source}) TO ? ({options})", [str(target)])

    def schema(self) -> dict[str, dict[str, str]]:
        """Each table's column types, as both Hive and DuckDB spell them. Text needs this overridden."""
        return self._stored_schema

    @cached_property
    def _stored_schema(self) -> dict[str, dict[str, str]]:
        with _connect() as connection:
            tables = {
                path.name: connection.sql(f"FROM {self._duckdb_parquet(path.name)}")
                for path in self.folder.iterdir()
            }
            return {
                table: {
                    name: str(kind).replace("VARCHAR", "STRING")
                    for name, kind in zip(rows.columns, rows.types, strict=True)
                }
                for table, rows in sorted(tables.items())
            }

    def hive_statements(self, copy: str | None = None) -> list[str]:
        """Declares the tables, or those of a `copy` elsewhere, in a database of their own, and enters it."""
        database = f"{self.name}_{self.scale.replace('.', '_')}_{self.format}"
        statements = [f"CREATE DATABASE IF NOT EXISTS {database}", f"USE {database}", *self.settings]
        for table, columns in self.schema().items():
            key = self.partition_key(table)
            fields = ", ".join(f"{name} {kind}" for name, kind in columns.items() if name != key)
            statements.append(
                f"CREATE EXTERNAL TABLE IF NOT EXISTS {table} ({fields}) "
                + (f"PARTITIONED BY ({key} INT) " if key else "")
                + f"{STORAGE_CLAUSES[self.format]} LOCATION '{copy or self.folder}/{table}'"
            )
            if key:
                statements.append(f"MSCK REPAIR TABLE {table}")
        return statements

    def open_duckdb(self) -> duckdb.DuckDBPyConnection:
        """A DuckDB that reads the same files on every query, and keeps their metadata."""
        connection = _connect()
        connection.execute("SET parquet_metadata_cache = true")
        for table, columns in self.schema().items():
            source = self._duckdb_parquet(table)
            if self.format == "text":
                source = (
                    f"read_csv('{self.file(table)}', delim = '|', header = false, quote = '', escape = '', "
                    f"auto_detect = false, columns = {columns})"
                )
            connection.execute(f"CREATE VIEW {table} AS SELECT * FROM {source}")
        return connection

    def queries(self) -> list[str]:
        return sorted(path.stem for path in self.query_folder.glob("*.sql"))

    def query(self, name: str) -> str:
        return (self.query_folder / f"{name}.sql").read_text()

    def duckdb_query(self, name: str) -> str:
        own_form = self.query_folder / f"{name}.duckdb"
        if own_form.exists():
            return own_form.read_text()
        return sqlglot.transpile(self.query(name), read="hive", write="duckdb")[0]

    def answer(self, sql: str) -> Rows:
        """DuckDB's rows, computed once for each query text."""
        path = Path(f"{self.readable.folder}.answers") / hashlib.sha256(sql.encode()).hexdigest()
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            with self.open_duckdb() as connection:
                rows = connection.execute(sql).fetchall()
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                pickle.dump(rows, file)
            Path(file.name).rename(path)
        return pickle.loads(path.read_bytes())

    def mismatch(self, name: str, rows: TextRows) -> str | None:
        """Says how the rows differ from DuckDB's. Rows that tie may swap, even across a LIMIT."""
        sql = self.duckdb_query(name)
        expected = self.answer(sql)
        if not (difference := mismatch(rows, expected)):
            return None
        query = cast(exp.Query, sqlglot.parse_one(sql, read="duckdb"))
        with self.open_duckdb() as connection:
            keys = sort_columns(query, connection.sql(sql).columns)
        our_keys, their_keys = ([[row[key] for key in keys] for row in side] for side in (rows, expected))
        if mismatch(our_keys, their_keys):
            return difference
        query.set("limit", None)
        return stray_row(rows, self.answer(query.sql("duckdb")))


def _connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"temp_directory": str(CACHE / "duckdb-spill")})
    connection.execute("SET enable_progress_bar = false")
    return connection
