"""A Java UDF over 10 million rows of Parquet, nearly all distinct, against Apache Hive with the same jar."""

import timeit
from pathlib import Path

import duckdb

from harness.jars import jar_of
from harness.paths import ROOT
from harness.servers import Hive, Skep, SqlServer

N_ROWS = 10_000_000
GOAL = 2
ROWS = """SELECT concat_ws(' ', 'order', i, chr(97 + CAST(hash(i) % 26 AS INT)) || hash(i, 1) % 1000,
    repeat('x ', CAST(hash(i, 2) % 3 AS INT))) AS note FROM range($n) t(i)"""
QUERY = "SELECT sum(length(short)), min(short), max(short) FROM (SELECT initials(note) AS short FROM notes) t"
ANSWER = """SELECT sum(length(short)), min(short), max(short)
    FROM (SELECT upper(regexp_replace(note, '([^ ])[^ ]* *', '\\1', 'g')) AS short FROM notes)"""


def run(server: SqlServer, data: Path, repetitions: int) -> tuple[float, float, set[tuple[str | None, ...]]]:
    """Returns the seconds of the first run and of the best, and the answers."""
    answers: set[tuple[str | None, ...]] = set()
    with server, server.session() as session:
        session.run(
            "SET hive.llap.io.enabled=false",
            f"CREATE EXTERNAL TABLE notes (note STRING) STORED AS PARQUET LOCATION '{data}'",
            f"ADD JAR {jar_of(ROOT / 'tests' / 'java' / 'example')}",
            "CREATE TEMPORARY FUNCTION initials AS 'example.Scalars$Initials'",
        )
        seconds = timeit.repeat(
            lambda: answers.update(session.execute(QUERY).rows), number=1, repeat=1 + repetitions
        )
    return seconds[0], min(seconds[1:]), answers


def report(folder: Path, repetitions: int) -> bool:
    """Returns whether both gave DuckDB's answer every time."""
    data = folder / "notes"
    data.mkdir()
    with duckdb.connect() as oracle:
        oracle.execute(f"CREATE TABLE notes AS {ROWS}", {"n": N_ROWS})
        oracle.execute("COPY notes TO ?", [str(data / "notes.parquet")])
        expected = {tuple(map(str, row)) for row in oracle.execute(ANSWER).fetchall()}
    *ours, our_answers = run(Skep(folder / "skep"), data, repetitions)
    *theirs, their_answers = run(Hive(folder / "hive"), data, repetitions)
    print(f"A Java UDF over {N_ROWS:,} rows. The goal is a ratio of {GOAL}.\n")
    print("| | skep, s | Hive 4.1, s | Ratio |\n|---|--:|--:|--:|")
    for label, our, their in zip(("First run", f"Best of {repetitions} more"), ours, theirs, strict=True):
        print(f"| {label} | {our:.2f} | {their:.2f} | {their / our:.1f} |")
    is_right = our_answers == their_answers == expected
    if not is_right:
        print(f"FAILED: skep answers {our_answers}, Hive {their_answers}, DuckDB {expected}")
    return is_right
