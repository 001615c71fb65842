"""Random expressions must have the types and values that the reference Hive gives them."""

import pytest
from random_expressions import ExpressionMaker, table_statements

from harness.client import SqlError
from harness.servers import Hive
from harness.sqllogic import same_cell
from harness.workloads import FIRST_SEED

PER_STATEMENT = 25


def evaluate(session, expressions):
    """Returns, for each expression, its type and its values in row order, or its error."""
    try:
        result = session.execute(f"SELECT id, {', '.join(expressions)} FROM edges")
    except SqlError as error:
        if len(expressions) == 1:
            return [error]
        half = len(expressions) // 2
        return evaluate(session, expressions[:half]) + evaluate(session, expressions[half:])
    columns = zip(*sorted(result.rows, key=lambda row: int(row[0])), strict=True)
    return list(zip(result.types, columns, strict=True))[1:]


def difference(ours, theirs):
    if isinstance(ours, SqlError):
        return str(ours)
    if ours[0] != theirs[0]:
        return f"type {ours[0]}, Hive's is {theirs[0]}"
    for row, (value, expected) in enumerate(zip(ours[1], theirs[1], strict=True)):
        if not same_cell(value, expected, ours[0]):
            return f"id {row}: {value!r}, Hive's is {expected!r}"
    return None


@pytest.mark.parametrize(
    "count", [500, pytest.param(5200, marks=[pytest.mark.full, pytest.mark.timeout(1800)])]
)
def test_random_expressions(session, tmp_path, count):
    failures, n_refused = [], 0
    # Hive's plain row-by-row functions define the answers; its optimizer and vector kernels stray from them.
    plain = ["SET hive.cbo.enable=false", "SET hive.vectorized.execution.enabled=false"]
    with Hive(tmp_path) as hive, hive.session(plain + table_statements()) as reference:
        session.run(*table_statements())
        for start in range(FIRST_SEED, FIRST_SEED + count, PER_STATEMENT):
            expressions = [ExpressionMaker(seed).expression() for seed in range(start, start + PER_STATEMENT)]
            outcomes = zip(
                expressions, evaluate(session, expressions), evaluate(reference, expressions), strict=True
            )
            for expression, ours, theirs in outcomes:
                if isinstance(theirs, SqlError):
                    n_refused += 1
                elif wrong := difference(ours, theirs):
                    failures.append(f"{expression}: {wrong}")
    assert not failures, "\n".join(sorted(failures, key=len))
    assert n_refused < count * 0.03
