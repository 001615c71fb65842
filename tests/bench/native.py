"""The example's native functions against built-in SQL that gives the same answers."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb

from bench import race
from harness.datasets import DataSet
from harness.native import EXAMPLE, build, definitions
from harness.servers import Skep

MEAN = "sum(x * y) / sum(y)"
GROUPS = "SELECT count(*) n FROM (SELECT {} m FROM points GROUP BY {}) t WHERE m > 500"
WORDS = "SELECT count(*) n, sum(length(word)) total FROM {}"
# The native form, the built-in one, and DuckDB's if that differs.
QUERIES = {
    "scalar": [
        f"SELECT count(*) n FROM points WHERE {call} < 500"
        for call in ("distance(x, y)", "sqrt(x * x + y * y)")
    ],
    "aggregate, 100 groups": [GROUPS.format(call, "few") for call in ("weighted_mean(x, y)", MEAN)],
    "aggregate, many groups": [GROUPS.format(call, "many") for call in ("weighted_mean(x, y)", MEAN)],
    "table": [
        WORDS.format("points LATERAL VIEW words(label) v"),
        WORDS.format("points LATERAL VIEW explode(split(label, ' ')) v AS word"),
        WORDS.format("(SELECT unnest(string_split(label, ' ')) word FROM points)"),
    ],
}


@dataclass(frozen=True)
class Points(DataSet):
    """The scale is in millions of rows. The numbers are whole, so that sums do not depend on their order."""

    name = "points"

    def sources(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> dict[str, str]:
        n_rows = round(float(self.scale) * 1e6)
        return {
            "points": f"""
                SELECT (hash(i, 1) % 1000)::DOUBLE AS x, (hash(i, 2) % 1000 + 1)::DOUBLE AS y,
                    (hash(i, 3) % 100)::INT AS few, (hash(i, 4) % {n_rows // 10})::INT AS many,
                    'point ' || i || ' of ' || hash(i, 5) % 1000 AS label
                FROM range({n_rows}) t(i)"""
        }

    def query(self, name: str) -> str:
        shape, form = name.split("/")
        return QUERIES[shape][int(form)]

    def duckdb_query(self, name: str) -> str:
        return QUERIES[name.split("/")[0]][-1]


def report(folder: Path, scale: str, repetitions: int) -> bool:
    data = Points(scale)
    data.generate()
    library = build(EXAMPLE, folder / "libexample.so")
    statements = data.hive_statements() + definitions(library, "distance", "weighted_mean", "words")
    print(f"{scale} million rows, cache warm\n")
    print("| Function | Native, ms | Built-in, ms |\n|---|--:|--:|")
    with Skep(folder / "skep") as server, server.session(statements) as session:
        for shape in QUERIES:
            pair = [
                race.measure(server.process.pid, partial(race.time_query, session, data, name), repetitions)
                for name in (f"{shape}/0", f"{shape}/1")
            ]
            if failures := [measure.failure for measure in pair if measure.failure]:
                print(f"FAILED: {failures}")
                return False
            print(f"| {shape} | {pair[0].seconds * 1000:.0f} | {pair[1].seconds * 1000:.0f} |")
    return True
