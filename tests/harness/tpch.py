"""The TPC-H tables and queries, for skep and for DuckDB. Data is made on first use and kept in the cache."""

import fcntl
import hashlib
import pickle
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
import sqlglot

from harness.compare import Rows, TextRows, mismatch
from harness.paths import CACHE, SHARED

QUERY_FOLDER = SHARED / "queries" / "tpch"
MONEY = "DECIMAL(15,2)"
# Types as both Hive and DuckDB spell them.
TABLES = {
    "region": "r_regionkey BIGINT, r_name STRING, r_comment STRING",
    "nation": "n_nationkey BIGINT, n_name STRING, n_regionkey BIGINT, n_comment STRING",
    "supplier": "s_suppkey BIGINT, s_name STRING, s_address STRING, s_nationkey BIGINT, s_phone STRING, "
    f"s_acctbal {MONEY}, s_comment STRING",
    "customer": "c_custkey BIGINT, c_name STRING, c_address STRING, c_nationkey BIGINT, c_phone STRING, "
    f"c_acctbal {MONEY}, c_mktsegment STRING, c_comment STRING",
    "part": "p_partkey BIGINT, p_name STRING, p_mfgr STRING, p_brand STRING, p_type STRING, p_size INT, "
    f"p_container STRING, p_retailprice {MONEY}, p_comment STRING",
    "partsupp": f"ps_partkey BIGINT, ps_suppkey BIGINT, ps_availqty INT, ps_supplycost {MONEY}, "
    "ps_comment STRING",
    "orders": f"o_orderkey BIGINT, o_custkey BIGINT, o_orderstatus STRING, o_totalprice {MONEY}, "
    "o_orderdate DATE, o_orderpriority STRING, o_clerk STRING, o_shippriority INT, o_comment STRING",
    "lineitem": "l_orderkey BIGINT, l_partkey BIGINT, l_suppkey BIGINT, l_linenumber INT, "
    f"l_quantity {MONEY}, l_extendedprice {MONEY}, l_discount {MONEY}, l_tax {MONEY}, l_returnflag STRING, "
    "l_linestatus STRING, l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE, l_shipinstruct STRING, "
    "l_shipmode STRING, l_comment STRING",
}
NUMBERS = range(1, 23)


def columns(table: str) -> dict[str, str]:
    return dict(column.split() for column in TABLES[table].split(", "))


@dataclass(frozen=True)
class DataSet:
    scale: str
    format: str  # "parquet" or "text"

    @property
    def folder(self) -> Path:
        return CACHE / "tpch" / f"sf{self.scale}-{self.format}"

    @property
    def database(self) -> str:
        return f"tpch_{self.scale.replace('.', '_')}_{self.format}"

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
            for table in TABLES:
                self._generate_table(table, staging / table)
            staging.rename(self.folder)

    def _generate_table(self, table: str, folder: Path) -> None:
        folder.mkdir(parents=True)
        generator = Path(sys.executable).with_name("tpchgen-cli")
        subprocess.run([generator, "parquet", "-q", "-s", self.scale, "-T", table, "-o", folder], check=True)
        generated = folder / f"{table}.parquet"
        casts = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in columns(table).items())
        options = "FORMAT parquet" if self.format == "parquet" else "DELIMITER '|', HEADER false, QUOTE ''"
        with duckdb.connect() as connection:
            connection.execute("SET enable_progress_bar = false")
            connection.read_parquet(str(generated)).create_view("generated")
            target = folder / ("data.parquet" if self.format == "parquet" else "data.txt")
            connection.execute(f"COPY (SELECT {casts} FROM generated) TO ? ({options})", [str(target)])
        generated.unlink()

    def hive_statements(self) -> list[str]:
        """Declares the tables in a database of their own, and enters it."""
        stored = "STORED AS PARQUET"
        if self.format == "text":
            stored = "ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'"
        return [f"CREATE DATABASE IF NOT EXISTS {self.database}", f"USE {self.database}"] + [
            f"CREATE EXTERNAL TABLE IF NOT EXISTS {table} ({definition}) {stored} "
            f"LOCATION '{self.folder / table}'"
            for table, definition in TABLES.items()
        ]

    def duckdb(self) -> duckdb.DuckDBPyConnection:
        """A DuckDB that reads the same files on every query, and keeps their metadata."""
        connection = duckdb.connect(config={"temp_directory": str(CACHE / "duckdb-spill")})
        connection.execute("SET parquet_metadata_cache = true; SET enable_progress_bar = false")
        for table in TABLES:
            source = f"read_parquet('{self.folder / table}/data.parquet')"
            if self.format == "text":
                source = (
                    f"read_csv('{self.folder / table}/data.txt', delim = '|', header = false, quote = '', "
                    f"escape = '', auto_detect = false, columns = {columns(table)})"
                )
            connection.execute(f"CREATE VIEW {table} AS SELECT * FROM {source}")
        return connection

    def query(self, number: int) -> str:
        sql = (QUERY_FOLDER / f"q{number:02}.sql").read_text()
        if number == 11:  # The specification divides this query's fraction by the scale factor.
            sql = sql.replace("0.0001", f"{0.0001 / float(self.scale):.10f}".rstrip("0"))
        return sql

    def duckdb_query(self, number: int) -> str:
        return sqlglot.transpile(self.query(number), read="hive", write="duckdb")[0]

    def answer(self, number: int) -> Rows:
        """DuckDB's rows, computed once for each wording of the query."""
        sql = self.duckdb_query(number)
        path = Path(f"{self.folder}.answers") / hashlib.sha256(sql.encode()).hexdigest()
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            with (
                self.duckdb() as connection,
                tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file,
            ):
                pickle.dump(connection.execute(sql).fetchall(), file)
            Path(file.name).rename(path)
        return pickle.loads(path.read_bytes())

    def mismatch(self, number: int, rows: TextRows) -> str | None:
        """Says how the rows differ from DuckDB's, if they do."""
        expected = self.answer(number)
        if number == 11:  # It sorts by value alone, so parts of equal value come in any order.
            values = mismatch([row[1:] for row in rows], [row[1:] for row in expected], ordered=True)
            return values or mismatch(rows, expected, ordered=False)
        return mismatch(rows, expected, ordered=True)
