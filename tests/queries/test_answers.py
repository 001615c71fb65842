"""The TPC-H, TPC-DS and web-log queries must give DuckDB's answers."""

import pytest

from harness.client import SqlError, connect
from harness.java import run_beeline, run_jdbc, url
from harness.paths import SHARED
from harness.suites import Families, Tpcds, Tpch, Weblog
from harness.workloads import CONFIGURATIONS

pytestmark = pytest.mark.skipif(not (SHARED / "queries").is_dir(), reason=f"no queries in {SHARED}")
MODES = {**CONFIGURATIONS, "256MB": ["SET skep.exec.memory.limit=256MB"]}
SAMPLE = [pytest.mark.sample]
FULL = [pytest.mark.full, pytest.mark.timeout(3600)]
# Without join ordering, some of these queries are cross products of large tables.
OPTIMIZED = [mode for mode in MODES if mode != "unoptimized"]
SPREAD = ["shuffle-joins", "two-workers", "no-cache"]
RUNS = [
    (Tpch("0.01"), OPTIMIZED, SAMPLE),
    (Tpch("0.01", "text"), OPTIMIZED, SAMPLE),
    (Tpcds("0.1"), ["default"], SAMPLE),
    (Tpcds("0.1"), ["spill", "three-workers"], []),
    (Tpcds("0.1", "partitioned"), ["default", "three-workers"], FULL),
    (Weblog("0.2"), ["default", "spill", "three-workers"], SAMPLE),
    (Families("0.2"), ["default", "spill", "three-workers"], SAMPLE),
    (Tpch("1"), [*SPREAD, "256MB"], FULL),
    (Tpch("1", "text"), [*SPREAD, "256MB"], FULL),
    (Tpch("10"), SPREAD, FULL),
    (Tpcds("1"), ["default", "shuffle-joins", "three-workers"], FULL),
    (Weblog("10"), ["default"], FULL),
]


def query_cases():
    for data, modes, marks in RUNS:
        yield from (pytest.param(data, mode, marks=marks, id=f"{data}-{mode}") for mode in modes)


@pytest.mark.parametrize(("data", "mode"), list(query_cases()))
def test_answers(server, data, mode):
    data.generate()
    failures = []
    with server.session(data.hive_statements() + MODES[mode]) as session:
        for name in data.queries():
            try:
                if difference := data.mismatch(name, session.execute(data.query(name)).rows):
                    failures.append(f"{name}: {difference}")
            except SqlError as error:
                failures.append(f"{name}: {error}")
    assert not failures, "\n".join(failures)


def through_pyhive(port, statements, _folder):
    results = []
    with connect(port) as connection:
        cursor = connection.cursor()
        for sql in statements:
            cursor.execute(sql)
            rows = cursor.fetchall() if cursor.description else []
            results.append([[None if value is None else str(value) for value in row] for row in rows])
    return results


CLIENTS = {
    "pyhive": through_pyhive,
    "jdbc": lambda port, statements, _folder: run_jdbc(url(port), statements),
    "beeline": lambda port, statements, folder: run_beeline(url(port), statements, folder),
}


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    "data",
    [Tpch("0.01"), *(pytest.param(data, marks=FULL) for data in (Tpch("1"), Tpch("1", "text"), Tpch("10")))],
    ids=str,
)
def test_answers_through_stock_clients(server, tmp_path, data, client):
    data.generate()
    setup, names = data.hive_statements(), data.queries()
    results = CLIENTS[client](server.port, setup + list(map(data.query, names)), tmp_path)
    answers = zip(names, results[len(setup) :], strict=True)
    assert {name: wrong for name, rows in answers if (wrong := data.mismatch(name, rows))} == {}
