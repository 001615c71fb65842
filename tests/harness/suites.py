"""The data sets: TPC-H, TPC-DS, a web log, and one query for each family of features over that log."""

import subprocess
import sys
from pathlib import Path
from typing import ClassVar

import duckdb

from harness.datasets import DataSet
from harness.paths import ROOT, SHARED

MONEY = "DECIMAL(15,2)"
TPCH_TABLES = {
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


def _generate_tpc(benchmark: str, scale: str, scratch: Path) -> None:
    generator = Path(sys.executable).with_name("tpcgen-cli")
    subprocess.run([generator, benchmark, "parquet", "--quiet", "-s", scale, "-o", scratch], check=True)


class Tpch(DataSet):
    name = "tpch"

    def schema(self) -> dict[str, dict[str, str]]:
        return {table: dict(map(str.split, columns.split(", "))) for table, columns in TPCH_TABLES.items()}

    def sources(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> dict[str, str]:
        _generate_tpc(self.name, self.scale, scratch)
        sources = {}
        for table, columns in self.schema().items():
            casts = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in columns.items())
            sources[table] = f"SELECT {casts} FROM '{scratch / table}.parquet'"
        return sources

    def query(self, name: str) -> str:
        sql = super().query(name)
        if name == "q11":  # The specification divides this query's fraction by the scale factor.
            sql = sql.replace("0.0001", f"{0.0001 / float(self.scale):.10f}".rstrip("0"))
        return sql


class Tpcds(DataSet):
    name = "tpcds"
    partition_keys: ClassVar[dict[str, str]] = {
        "store_sales": "ss_sold_date_sk",
        "store_returns": "sr_returned_date_sk",
        "catalog_sales": "cs_sold_date_sk",
        "catalog_returns": "cr_returned_date_sk",
        "web_sales": "ws_sold_date_sk",
        "web_returns": "wr_returned_date_sk",
        "inventory": "inv_date_sk",
    }

    def sources(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> dict[str, str]:
        _generate_tpc(self.name, self.scale, scratch)
        return {
            path.stem: f"FROM '{path}'" for path in scratch.glob("*.parquet") if path.stem != "dbgen_version"
        }


class Weblog(DataSet):
    """The scale is in millions of rows."""

    name = "weblog"

    def sources(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> dict[str, str]:
        connection.execute(f"SET VARIABLE n_rows = {round(float(self.scale) * 1e6)}")
        return {"hits": (SHARED / "queries" / Weblog.name / "generate.duckdb").read_text()}


class Families(Weblog):
    """The log's JSON has 54 distinct documents, so here each also tells of its own hit."""

    name = "families"

    def sources(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> dict[str, str]:
        props = """'{"hit":"' || hex(hash(ts, ip, bytes_sent)) || '","ms":' || round(latency_ms, 2)
            || ',"page":{"url":"' || url || '"},' || props[2:]"""
        log = super().sources(connection, scratch)["hits"]
        return {"hits": f"SELECT * REPLACE ({props} AS props) FROM ({log})"}

    @property
    def query_folder(self) -> Path:
        return ROOT / "tests" / "bench" / "families"


SUITES: dict[str, type[DataSet]] = {"tpch": Tpch, "tpcds": Tpcds, "weblog": Weblog, "families": Families}
