"""Races a read through a custom SerDe against Apache Hive, on the same jar and the same file."""

import timeit
from pathlib import Path

from harness.jars import jar_of
from harness.paths import ROOT
from harness.servers import Hive, Skep

ROWS = 10_000_000
QUERY = "SELECT count(*), sum(id), sum(length(name)), max(pay) FROM pairs"


def report(folder: Path, repetitions: int) -> bool:
    """Each server first runs the query once, untimed. Returns whether the answers agree."""
    (folder / "rows").mkdir()
    with open(folder / "rows" / "pairs.txt", "w") as rows:
        rows.writelines(f"id={i} name=user{i % 99_991} pay={i % 9973}.25\n" for i in range(ROWS))
    jar = jar_of(ROOT / "tests" / "formats" / "custom" / "serdes")
    hive = Hive(folder / "hive")
    # Tez in local mode does not show an added jar to its vectorized reader.
    hive.environment["SKEP_HIVE_EXTRA_JARS"] += f":{jar}"
    statements = [
        f"ADD JAR {jar}",
        "CREATE EXTERNAL TABLE pairs (id BIGINT, name STRING, pay DOUBLE) "
        f"ROW FORMAT SERDE 'example.PairsSerDe' LOCATION '{folder}/rows'",
        "SET hive.llap.io.enabled=false",
    ]
    answers, seconds = [], []
    for server in (Skep(folder / "skep"), hive):
        with server, server.session(statements) as session:
            answers.append(session.execute(QUERY).rows)
            seconds.append(min(timeit.repeat(lambda: session.execute(QUERY), number=1, repeat=repetitions)))
    ours, theirs = seconds
    print(
        f"{ROWS:,} rows by a custom SerDe: "
        f"skep {ours:.2f} s, Hive 4.1 {theirs:.2f} s, ratio {theirs / ours:.1f}"
    )
    if answers[0] != answers[1]:
        print(f"FAILED: skep answers {answers[0]}, Hive {answers[1]}")
    return answers[0] == answers[1]
