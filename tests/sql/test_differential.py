"""Random queries must give DuckDB's answers. Set SKEP_SEED to try other queries."""

import itertools
import os

import duckdb
import pytest
from random_queries import COLUMNS, TABLE_ROWS, QueryMaker, table_source

from harness.compare import mismatch
from harness.workloads import CONFIGURATIONS

FIRST_SEED = int(os.environ.get("SKEP_SEED", "0"))
# Hive's clause and DuckDB's options.
FORMATS = {
    "parquet": ("STORED AS PARQUET", "FORMAT parquet, ROW_GROUP_SIZE 50000"),
    "text": ("ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'", r"DELIMITER '|', HEADER false, NULLSTR '\N'"),
}
VARIANTS = list(itertools.product(FORMATS, CONFIGURATIONS))


@pytest.fixture(scope="session")
def oracle(shared_server, tmp_path_factory):
    """DuckDB with the tables in memory, once it has written them as skep's databases random_FORMAT."""
    folder = tmp_path_factory.mktemp("random")
    columns = ", ".join(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())
    with duckdb.connect() as connection, shared_server.session() as session:
        for table in TABLE_ROWS:
            connection.execute(f"CREATE TABLE {table} AS {table_source(table)}")
            for name, (clause, options) in FORMATS.items():
                location = folder / name / table
                location.mkdir(parents=True)
                connection.execute(f"COPY {table} TO ? ({options})", [str(location / "data")])
                session.run(
                    f"CREATE DATABASE IF NOT EXISTS random_{name}",
                    f"CREATE EXTERNAL TABLE random_{name}.{table} ({columns}) {clause} LOCATION '{location}'",
                )
        yield connection


def seeds():
    for number in range(3000):
        marks = [pytest.mark.sample] * (number < 54) + [pytest.mark.full] * (number >= 360)
        seed = FIRST_SEED + number
        variant = VARIANTS[seed % len(VARIANTS)]
        yield pytest.param(seed, *variant, marks=marks, id="-".join([str(seed), *variant]))


@pytest.mark.parametrize(("seed", "file_format", "configuration"), list(seeds()))
def test_random_query(server, oracle, seed, file_format, configuration):
    sql = QueryMaker(seed).query()
    print(sql)
    with server.session([f"USE random_{file_format}", *CONFIGURATIONS[configuration]]) as session:
        assert mismatch(session.execute(sql).rows, oracle.execute(sql).fetchall()) is None


@pytest.mark.sample
@pytest.mark.parametrize("file_format", FORMATS)
def test_written_tables_hold_the_same_rows(session, oracle, tmp_path, file_format):
    clause, options = FORMATS[file_format]
    location = tmp_path / "copy"
    session.run(f"CREATE TABLE copy {clause} LOCATION '{location}' AS SELECT * FROM random_parquet.big")
    oracle.execute("CREATE OR REPLACE TABLE copied AS FROM big LIMIT 0")
    for path in location.glob("[!._]*"):
        reading = "FORMAT parquet" if file_format == "parquet" else options
        oracle.execute(f"COPY copied FROM '{path}' ({reading})")
    differences = "(FROM big EXCEPT ALL FROM copied) UNION ALL (FROM copied EXCEPT ALL FROM big) LIMIT 3"
    assert oracle.execute(differences).fetchall() == []
