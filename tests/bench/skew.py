"""Joins and aggregations where 90% of the rows have one key, or NULL, against the same with even keys."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench import race
from harness.datasets import DataSet
from harness.servers import Skep

QUERIES = {
    "join": "SELECT d.tier, count(*) n, sum(f.amount) total FROM facts f "
    "JOIN dims d ON f.{key} = d.id GROUP BY d.tier",
    "left join": "SELECT count(d.tier) n, sum(f.amount * nvl(d.tier, 1)) total FROM facts f "
    "LEFT JOIN dims d ON f.{key} = d.id",
    "group by": "SELECT max(n) most, sum(total % 7) mix FROM "
    "(SELECT {key}, count(*) n, sum(amount) total FROM facts GROUP BY {key}) t",
    "count distinct": "SELECT max(n) most, sum(n) total FROM "
    "(SELECT {key}, count(DISTINCT item) n FROM facts GROUP BY {key}) t",
    "window": "SELECT sum(place) total FROM "
    "(SELECT rank() OVER (PARTITION BY {key} ORDER BY item) % 10 place FROM facts WHERE amount < 300) t",
}
KEYS = ["even", "hot", "nulls"]
MODES = {
    "one process": [],
    "two processes": ["skep.exec.workers.per.query=2", "hive.auto.convert.join=false"],
}


@dataclass(frozen=True)
class Skewed(DataSet):
    """The scale is in millions of facts. Keys are sparse, so that no array stands in for hashing."""

    name = "skew"

    def sources(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> dict[str, str]:
        n_facts = round(float(self.scale) * 1e6)
        key = f"(hash(i, 1) % {n_facts // 30})::BIGINT * 7919"
        return {
            "dims": f"SELECT i * 7919 AS id, (hash(i) % 50)::INT AS tier FROM range({n_facts // 30}) t(i)",
            "facts": f"""
                SELECT {key} AS even, if(hash(i, 2) % 10 = 0, {key}, 7919) AS hot,
                    if(hash(i, 2) % 10 = 0, {key}, NULL) AS nulls, (hash(i, 3) % 1000)::INT AS amount,
                    (hash(i, 4) % {n_facts // 3})::INT AS item
                FROM range({n_facts}) t(i)""",
        }

    def query(self, name: str) -> str:
        shape, key = name.split("/")
        return QUERIES[shape].format(key=key)


def report(folder: Path, scale: str, repetitions: int) -> bool:
    data = Skewed(scale)
    data.generate()
    names = [f"{shape}/{key}" for shape in QUERIES for key in KEYS]
    print("| Query | Run in | Even keys, ms | One hot key, times that | NULLs, times that |")
    print("|---|---|--:|--:|--:|")
    for mode, settings in MODES.items():
        times = dict(
            race.run_skep(Skep(folder), data, names, repetitions, ["hive.llap.io.enabled=false", *settings])
        )
        if failures := {name: measure.failure for name, measure in times.items() if measure.failure}:
            print(f"FAILED: {failures}")
            return False
        for shape in QUERIES:
            even, hot, nulls = (times[f"{shape}/{key}"].seconds for key in KEYS)
            print(f"| {shape} | {mode} | {even * 1000:.0f} | {hot / even:.2f} | {nulls / even:.2f} |")
    return True
