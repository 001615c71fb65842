"""Random queries must give DuckDB's answers. Set SKEP_SEED to try other queries."""

import itertools

import duckdb
import pytest
from random_queries import COLUMNS, LARGE_ROWS, QueryMaker, table_source

from harness.client import SqlError
from harness.compare import mismatch
from harness.workloads import CONFIGURATIONS, FIRST_SEED

# Hive's clause and DuckDB's options.
FORMATS = {
    "parquet": ("STORED AS PARQUET", "FORMAT parquet, ROW_GROUP_SIZE 50000"),
    "text": ("ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'", r"DELIMITER '|', HEADER false, NULLSTR '\N'"),
}
VARIANTS = list(itertools.product(FORMATS, CONFIGURATIONS))
# For each variant, the number of queries: in the sample, in other runs, and in full runs.
COUNTS = {"large": (2, 8, 40), "edges": (25, 100, 2600)}


@pytest.fixture(scope="session")
def oracle(shared_server, tmp_path_factory):
    """DuckDB with schemas `large` and `edges`, once it has written each as skep's databases SCHEMA_FORMAT."""
    folder = tmp_path_factory.mktemp("random")
    columns = ", ".join(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())
    with duckdb.connect(config={"threads": 1}) as connection, shared_server.session() as session:
        for schema, table in itertools.product(COUNTS, LARGE_ROWS):
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            connection.execute(f"CREATE TABLE {schema}.{table} AS {table_source(table, schema == 'edges')}")
            for name, (clause, options) in FORMATS.items():
                location = folder / schema / name / table
                location.mkdir(parents=True)
                connection.execute(f"COPY {schema}.{table} TO ? ({options})", [str(location / "data")])
                session.run(
                    f"CREATE DATABASE IF NOT EXISTS {schema}_{name}",
                    f"USE {schema}_{name}",
                    f"CREATE EXTERNAL TABLE {table} ({columns}) {clause} LOCATION '{location}'",
                )
        yield connection


def batches():
    for (schema, counts), (number, variant) in itertools.product(COUNTS.items(), enumerate(VARIANTS)):
        for start, end, marks in zip(
            (0, *counts), counts, (pytest.mark.sample, (), pytest.mark.full), strict=False
        ):
            seeds = range(
                FIRST_SEED + number + start * len(VARIANTS), FIRST_SEED + end * len(VARIANTS), len(VARIANTS)
            )
            yield pytest.param(
                schema, seeds, *variant, marks=marks, id="-".join([schema, *variant, str(start)])
            )


@pytest.mark.parametrize(("schema", "seeds", "file_format", "configuration"), list(batches()))
def test_random_queries(server, oracle, schema, seeds, file_format, configuration):
    oracle.execute(f"USE {schema}")
    failures, n_overflows = [], 0
    with server.session([f"USE {schema}_{file_format}", *CONFIGURATIONS[configuration]]) as session:
        for seed in seeds:
            sql = QueryMaker(seed, schema == "edges").query()
            try:
                difference = mismatch(session.execute(sql).rows, oracle.execute(sql).fetchall())
            except duckdb.OutOfRangeException:  # DuckDB refuses where Hive wraps around.
                n_overflows += 1
                continue
            except SqlError as error:
                difference = str(error)
            if difference:
                failures.append(f"seed {seed}: {sql}\n    {difference}")
    assert not failures, "\n".join(sorted(failures, key=len)[:5])
    assert n_overflows <= 5 + len(seeds) // 10


@pytest.mark.sample
@pytest.mark.parametrize("file_format", FORMATS)
def test_written_tables_hold_the_same_rows(session, oracle, tmp_path, file_format):
    clause, options = FORMATS[file_format]
    location = tmp_path / "copy"
    oracle.execute("USE large")
    session.run(f"CREATE TABLE copy {clause} LOCATION '{location}' AS SELECT * FROM large_parquet.big")
    oracle.execute("CREATE OR REPLACE TABLE copied AS FROM big LIMIT 0")
    for path in location.glob("[!._]*"):
        reading = "FORMAT parquet" if file_format == "parquet" else options
        oracle.execute(f"COPY copied FROM '{path}' ({reading})")
    differences = "(FROM big EXCEPT ALL FROM copied) UNION ALL (FROM copied EXCEPT ALL FROM big) LIMIT 3"
    assert oracle.execute(differences).fetchall() == []
