"""Compares rows as a HiveServer2 client shows them, in text, with DuckDB's typed rows."""

import datetime
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

Rows = Sequence[Sequence[Any]]
TextRows = Sequence[Sequence[str | None]]

PARSERS: dict[type, Callable[[str], Any]] = {
    bool: {"true": True, "false": False}.__getitem__,
    int: int,
    float: Decimal,  # Keeps the scale, which says how far Hive's rules have rounded.
    Decimal: Decimal,
    str: str,
    datetime.date: datetime.date.fromisoformat,
    datetime.datetime: datetime.datetime.fromisoformat,
}


def same_value(actual: Any, expected: Any) -> bool:
    if isinstance(expected, float) and actual is not None:
        # Hive rounds a decimal quotient to six places or more, where DuckDB answers with a double.
        rounding = 10.0 ** min(actual.as_tuple().exponent, -6)
        return math.isclose(actual, expected, rel_tol=1e-9, abs_tol=rounding)
    return actual == expected


def mismatch(actual: TextRows, expected: Rows, ordered: bool) -> str | None:
    """Describes the first difference, or returns None."""
    if len(actual) != len(expected):
        return f"{len(actual)} rows, expected {len(expected)}: {actual[:3]}..., expected {expected[:3]}..."
    columns = zip(*expected, strict=True)
    kinds = [next((type(value) for value in column if value is not None), str) for column in columns]
    typed: Rows = [
        [None if text is None else PARSERS[kind](text) for text, kind in zip(row, kinds, strict=True)]
        for row in actual
    ]
    if not ordered:
        exact_first = sorted(range(len(kinds)), key=lambda column: kinds[column] is float)

        def key(row: Sequence[Any]) -> list[tuple[bool, Any]]:
            return [(row[column] is None, row[column]) for column in exact_first]

        typed, expected = sorted(typed, key=key), sorted(expected, key=key)
    for number, (got, wanted) in enumerate(zip(typed, expected, strict=True), start=1):
        if not all(map(same_value, got, wanted)):
            return f"row {number} is {tuple(got)}, expected {tuple(wanted)}"
    return None
