"""What EXPLAIN shows of the planner's choices."""

import pytest

from harness.workloads import CREATE_THOUSAND

JOIN = "SELECT {} count(*) FROM thousand a JOIN thousand b ON a.n = b.n"


def plan(session, sql):
    return "\n".join(session.column(f"EXPLAIN {sql}"))


@pytest.mark.parametrize(
    ("setting", "hint", "is_map_join"),
    [
        ("hive.auto.convert.join=true", "", True),
        ("hive.auto.convert.join=false", "", False),
        ("hive.auto.convert.join.noconditionaltask.size=1", "", False),
        ("hive.auto.convert.join=false", "/*+ MAPJOIN(b) */", True),
    ],
)
def test_map_join_conversion(session, setting, hint, is_map_join):
    session.run(CREATE_THOUSAND, "SET hive.ignore.mapjoin.hint=false", f"SET {setting}")
    text = plan(session, JOIN.format(hint))
    assert "Join Operator" in text
    assert ("Map Join Operator" in text) == is_map_join


def test_analyze_shows_actual_rows(session):
    session.run(CREATE_THOUSAND)
    query = "SELECT n FROM thousand GROUP BY n HAVING max(n * n) % 7 = 2"
    actual_rows = str(sum(n * n % 7 == 2 for n in range(1000)))
    assert actual_rows not in plan(session, query)
    assert actual_rows in plan(session, f"ANALYZE {query}")
