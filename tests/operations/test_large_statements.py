"""Large statements are answered, at a cost that grows as they do."""

import contextlib
import random
import re
import sqlite3
from collections import Counter
from pathlib import Path

import pytest
from large_statements import SHAPES, TABLES, cpu_seconds

QUICK = ["in-strings", "in-second-key", "or-ranges", "union-aggregates", "wide-orc"]
# Ten times the size may cost thirty times as much, and a little more that is not the statement's.
GROWTH, SLACK_SECONDS, SLACK_BYTES = 30, 0.3, 100 << 20


def peak_bytes(server):
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in [server.process.pid, *server.workers()])
    return sum(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10 for status in statuses)


def play(session, script):
    for sql, expected in script:
        rows = session.execute(sql).rows
        if expected is not None:
            assert (len(rows) if isinstance(expected, int) else rows[0][0]) == expected, sql[:100]


@pytest.mark.parametrize("name", QUICK)
def test_it_is_answered(session, name):
    session.run(*TABLES)
    play(session, SHAPES[name].script(SHAPES[name].size))


@pytest.mark.full
@pytest.mark.parametrize("name", SHAPES)
def test_its_cost_is_linear(own_server, name):
    """Wide tables are also tried at five times their size, where a quadratic step would stand out."""
    shape, costs = SHAPES[name], []
    largest = shape.size * (5 if name.startswith("wide") else 1)
    for size in [largest // 10, largest]:
        with own_server.session([f"CREATE DATABASE d{size}", f"USE d{size}", *TABLES]) as session:
            start = cpu_seconds(own_server)
            play(session, shape.script(size))
            costs.append((cpu_seconds(own_server) - start, peak_bytes(own_server)))
    (small_seconds, small_bytes), (seconds, n_bytes) = costs
    assert seconds < GROWTH * small_seconds + SLACK_SECONDS
    assert n_bytes < 10 * small_bytes + SLACK_BYTES


@pytest.mark.sample
@pytest.mark.parametrize("file_format", ["TEXTFILE", "PARQUET"])
def test_long_lists_of_tuples_keep_three_valued_logic(session, file_format):
    """SQLite is the oracle. Some items are NULL, of a wider type, or not constants."""
    chance = random.Random(5)

    def pairs(count, numbers, texts):
        return ", ".join(f"({chance.choice(numbers)}, {chance.choice(texts)})" for _ in range(count))

    numbers, texts = [*map(str, range(12))], [f"'{letter}'" for letter in "abcdefgh"]
    fill = f"INSERT INTO t VALUES {pairs(333, [*numbers, 'NULL', '99'], [*texts, 'NULL'])}"
    session.run(f"CREATE TABLE t (n INT, s STRING) STORED AS {file_format}", fill)
    with contextlib.closing(sqlite3.connect(":memory:")) as oracle:
        oracle.executescript(f"CREATE TABLE t (n INT, s TEXT); {fill}")
        for extra in ["", ", (NULL, 'a')", ", (5000000000, 'b'), (n, 'c')"]:
            items = pairs(40, numbers, texts[:6]) + extra
            alternatives = " OR ".join(f"(n, s) = ({item})" for item in items[1:-1].split("), ("))
            for negation in ["", "NOT "]:
                for sql in [
                    "SELECT n, s FROM t WHERE {}",
                    "SELECT n, s, CAST({} AS INT) FROM t",
                    "SELECT n, s FROM t WHERE n > 9 OR ({}) IS NULL",
                ]:
                    rows = session.execute(sql.format(f"(n, s) {negation}IN ({items})")).rows
                    expected = oracle.execute(sql.format(f"({negation}({alternatives}))"))
                    texts_of = [
                        tuple(None if cell is None else str(cell) for cell in row) for row in expected
                    ]
                    assert Counter(rows) == Counter(texts_of)
