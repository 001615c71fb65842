"""Large statements are answered, at a cost that grows as they do."""

import pytest
from large_statements import SHAPES, TABLES, cpu_seconds

from bench.memory import tree_bytes

QUICK = ["in-strings", "in-second-key", "or-ranges", "and", "union-aggregates", "values", "wide-orc"]
# Ten times the size may cost thirty times as much, and a little more that is not the statement's.
GROWTH, SLACK_SECONDS, SLACK_BYTES = 30, 0.3, 100 << 20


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
            costs.append((cpu_seconds(own_server) - start, tree_bytes(own_server.process.pid)))
    (small_seconds, small_bytes), (seconds, n_bytes) = costs
    assert seconds < GROWTH * small_seconds + SLACK_SECONDS
    assert n_bytes < 10 * small_bytes + SLACK_BYTES
