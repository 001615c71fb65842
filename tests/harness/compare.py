"""Compares rows as a HiveServer2 client shows them, in text, with DuckDB's typed rows."""

import datetime
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

Rows = Sequence[Sequence[Any]]
TextRows = Sequence[Sequence[str | None]]

PARSERS: dict[type, Callable[[str], Any]] = {
    bool: {"true": True, "false": False}.__getitem__,
    int: Decimal,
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


def _kinds(rows: Rows) -> list[type]:
    return [next((type(v) for v in column if v is not None), str) for column in zip(*rows, strict=True)]


def _parse(row: Sequence[str | None], kinds: list[type]) -> tuple[Any, ...]:
    return tuple(None if text is None else PARSERS[kind](text) for text, kind in zip(row, kinds, strict=True))


def mismatch(actual: TextRows, expected: Rows, ordered: bool = True) -> str | None:
    """Describes the first difference, or returns None."""
    if len(actual) != len(expected):
        return f"{len(actual)} rows, expected {len(expected)}: {actual[:3]}..., expected {expected[:3]}..."
    if not ordered:
        return stray_row(actual, expected)
    kinds = _kinds(expected)
    for number, (got, wanted) in enumerate(zip(actual, expected, strict=True), start=1):
        if not all(map(same_value, _parse(got, kinds), wanted)):
            return f"row {number} is {tuple(got)}, expected {tuple(wanted)}"
    return None


def stray_row(actual: TextRows, pool: Rows) -> str | None:
    """Describes the first row that has no partner of its own in the pool, or returns None."""
    kinds = _kinds(pool)

    def exact_part(row: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(value for value, kind in zip(row, kinds, strict=True) if kind is not float)

    unused = defaultdict(list)
    for row in pool:
        unused[exact_part(row)].append(row)
    for number, text in enumerate(actual, start=1):
        row = _parse(text, kinds)
        candidates = unused[exact_part(row)]
        partner = next((other for other in candidates if all(map(same_value, row, other))), None)
        if partner is None:
            return f"row {number}, {tuple(text)}, is not among DuckDB's; the nearest are {candidates[:2]}"
        candidates.remove(partner)
    return None
