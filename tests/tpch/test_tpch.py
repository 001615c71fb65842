"""The 22 TPC-H queries must give DuckDB's answers."""

import pytest

from harness.client import connect
from harness.java import run_beeline, run_jdbc, url
from harness.tpch import NUMBERS, QUERY_FOLDER, DataSet
from harness.workloads import CONFIGURATIONS

pytestmark = pytest.mark.skipif(not QUERY_FOLDER.is_dir(), reason=f"the queries are not in {QUERY_FOLDER}")
MODES = {**CONFIGURATIONS, "256MB": ["SET skep.exec.memory.limit=256MB"]}
SMALL = [DataSet("0.01", "parquet"), DataSet("0.01", "text")]
LARGE = [DataSet("1", "parquet"), DataSet("1", "text"), DataSet("10", "parquet")]
FULL = [pytest.mark.full, pytest.mark.timeout(3600)]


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


def cases():
    def case(data, client, mode, marks):
        return pytest.param(
            data, client, mode, marks=marks, id=f"sf{data.scale}-{data.format}-{client}-{mode}"
        )

    for data in SMALL:
        yield from (case(data, "pyhive", mode, pytest.mark.sample) for mode in MODES if mode != "unoptimized")
    yield from (case(SMALL[0], client, "default", ()) for client in ("jdbc", "beeline"))
    for data in LARGE:
        yield from (case(data, client, "default", FULL) for client in CLIENTS)
        yield from (case(data, "pyhive", mode, FULL) for mode in ("shuffle-joins", "two-workers", "no-cache"))
        if data.scale == "1":
            yield case(data, "pyhive", "256MB", FULL)


@pytest.mark.parametrize(("data", "client", "mode"), list(cases()))
def test_answers(server, tmp_path, data, client, mode):
    data.generate()
    setup = data.hive_statements() + MODES[mode]
    results = CLIENTS[client](server.port, setup + [data.query(number) for number in NUMBERS], tmp_path)
    answers = zip(NUMBERS, results[len(setup) :], strict=True)
    assert {number: wrong for number, rows in answers if (wrong := data.mismatch(number, rows))} == {}
