"""Races TPC-H from one S3 server against DuckDB, with neither keeping any of the data."""

import json
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench import race
from harness.paths import CACHE
from harness.s3 import ACCESS_KEY, BUCKET, SECRET_KEY, Answer, Minio, Relay
from harness.servers import Skep
from harness.suites import Tpch

# Its S3 extension is built for another release than the tests', so it has a Python of its own.
# conda-forge builds that extension itself, and does not sign it.
DUCKDB = """
import duckdb, json, sys, time
extensions = {"extension_directory": f"{sys.prefix}/duckdb/extensions", "allow_unsigned_extensions": True}
connection = duckdb.connect(config=extensions)
for line in sys.stdin:
    start = time.perf_counter()
    rows = connection.execute(json.loads(line)).fetchall()
    print(json.dumps([time.perf_counter() - start, len(rows)]), flush=True)
"""


@dataclass(frozen=True)
class TpchOnS3(Tpch):
    def hive_statements(self, copy: str | None = None) -> list[str]:
        return super().hive_statements(f"s3a://{BUCKET}/tpch")


def run_duckdb(data: Tpch, port: int, queries: Sequence[str], repetitions: int) -> race.Measures:
    command = [str(CACHE / "duckdb-s3/bin/python"), "-c", DUCKDB]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as duckdb:

        def run(sql: str, n_wanted: int | None = None) -> float:
            assert duckdb.stdin and duckdb.stdout
            print(json.dumps(sql), file=duckdb.stdin, flush=True)
            seconds, n_rows = json.loads(duckdb.stdout.readline())
            if n_wanted not in (None, n_rows):
                raise race.WrongAnswer(f"DuckDB gives {n_rows} rows")
            return seconds

        run(
            "SET enable_progress_bar = false; SET autoinstall_known_extensions = false; LOAD httpfs; "
            "SET parquet_metadata_cache = true; SET enable_http_metadata_cache = true; "
            "SET enable_external_file_cache = false; "
            f"CREATE SECRET (TYPE s3, KEY_ID '{ACCESS_KEY}', SECRET '{SECRET_KEY}', REGION 'us-east-1', "
            f"ENDPOINT '127.0.0.1:{port}', URL_STYLE 'path', USE_SSL false)"
        )
        for table in data.schema():
            run(f"CREATE VIEW {table} AS FROM 's3://{BUCKET}/tpch/{table}/data.parquet'")
        texts = {query: data.duckdb_query(query) for query in queries}
        return {
            query: race.measure(duckdb.pid, partial(run, sql, len(data.answer(sql))), repetitions)
            for query, sql in texts.items()
        }


def delay(seconds: float, _request: Any, send: Callable[[], Answer]) -> Answer:
    time.sleep(seconds)
    return send()


def report(folder: Path, scale: str, queries: Sequence[str] | None, repetitions: int, millis: int) -> bool:
    data = TpchOnS3(scale)
    data.generate()
    queries = queries or data.queries()
    with ExitStack() as stack:
        minio = stack.enter_context(Minio(folder / "minio"))
        minio.upload(data.folder, "tpch")
        port = minio.port
        if millis:
            relay = stack.enter_context(Relay(minio.port))
            relay.meddle, port = partial(delay, millis / 1000), relay.port
        theirs = run_duckdb(data, port, queries, repetitions)
        server = Skep(folder / "skep", minio.settings(port))
        ours = dict(race.run_skep(server, data, queries, repetitions, ["hive.llap.io.enabled=false"]))
    print(f"{data} from MinIO, {millis} ms added to each request, cache off\n")
    return race.report("skep", ours, "DuckDB", theirs)
