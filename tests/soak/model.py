"""What the tables must hold.

Rows are written in batches, and follow from the batch. Each row names its owner, the only session that
changes it. So an owner's rows pass through one sequence of states, however many share the table.
"""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.workloads import FORMATS

COLUMNS = "owner INT, batch INT, n INT, s STRING, d DECIMAL(12,2)"

Row = tuple[str | None, ...]


@dataclass(frozen=True)
class Batch:
    number: int
    n_rows: int

    def select(self, owner: int) -> str:
        return (
            f"SELECT {owner} AS owner, {self.number} AS batch, n, "
            f"if(n % 9 = 4, NULL, concat('row ', (n + {self.number}) % 13)) AS s, "
            f"CAST(n * 0.25 AS DECIMAL(12,2)) AS d FROM thousand WHERE n < {self.n_rows}"
        )

    def text(self, n: int) -> str | None:
        return None if n % 9 == 4 else f"row {(n + self.number) % 13}"


State = tuple[Batch, ...]


@dataclass(frozen=True)
class Query:
    """`{rows}` stands for one owner's rows of a table."""

    sql: str
    answer: Callable[[State], Iterable[tuple[object, ...]]]

    def expected(self, state: State) -> list[Row]:
        return [tuple(None if cell is None else str(cell) for cell in row) for row in self.answer(state)]


def _rows(state: State) -> list[tuple[Batch, int]]:
    return [(batch, n) for batch in state for n in range(batch.n_rows)]


EVERYTHING = Query(
    "SELECT batch, n, s, d FROM {rows} ORDER BY batch, n",
    lambda state: [(batch.number, n, batch.text(n), f"{n / 4:.2f}") for batch, n in _rows(state)],
)
QUERIES = [
    EVERYTHING,
    Query(
        "SELECT batch, count(*), sum(n), count(DISTINCT s) FROM {rows} GROUP BY batch ORDER BY batch",
        lambda state: [
            (b.number, b.n_rows, sum(range(b.n_rows)), len({b.text(n) for n in range(b.n_rows)} - {None}))
            for b in state
        ],
    ),
    Query(
        "SELECT batch, t.n FROM {rows} JOIN thousand t ON t.n = r.n * 7 "
        "WHERE s RLIKE '1[0-2]?$' ORDER BY 1, 2",
        lambda state: [
            (batch.number, n * 7)
            for batch, n in _rows(state)
            if n * 7 < 1000 and (batch.text(n) or "").startswith("row 1")
        ],
    ),
    Query(
        "SELECT batch, n, sum(n) OVER (PARTITION BY batch ORDER BY n) FROM {rows} ORDER BY 1, 2 LIMIT 300",
        lambda state: [(batch.number, n, n * (n + 1) // 2) for batch, n in _rows(state)][:300],
    ),
    Query(
        "SELECT count(*), count(s) FROM (SELECT TRANSFORM(n, s) USING 'cat' AS (n, s) FROM {rows}) t",
        lambda state: [(len(_rows(state)), sum(batch.text(n) is not None for batch, n in _rows(state)))],
    ),
]


class History:
    """The states of one owner's rows in one table. A reader may see any that was possible while it read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.certain: State = ()
        self._proposed: State | None = None
        self._readers: dict[int, list[State]] = {}

    def propose(self, state: State) -> None:
        """Before the statement is sent."""
        with self._lock:
            self._proposed = state

    def settle(self, took_effect: bool) -> None:
        """Once its outcome is known. No one may have seen a state that did not take effect."""
        with self._lock:
            if took_effect and self._proposed is not None:
                self.certain = self._proposed
                for states in self._readers.values():
                    states.append(self.certain)
            self._proposed = None

    def begin_reading(self, reader: int) -> None:
        with self._lock:
            self._readers[reader] = [self.certain]

    def end_reading(self, reader: int) -> list[State]:
        with self._lock:
            return self._readers.pop(reader) + ([] if self._proposed is None else [self._proposed])


@dataclass
class Table:
    name: str
    layout: str
    is_partitioned: bool
    histories: list[History]

    def definition(self) -> str:
        partitions = "PARTITIONED BY (p INT)" if self.is_partitioned else ""
        return f"CREATE TABLE {self.name} ({COLUMNS}) {partitions} {self.layout}"

    def partition(self, owner: int) -> str:
        return f"PARTITION (p = {owner})" if self.is_partitioned else ""

    def rows(self, owner: int, is_pruned: bool = True) -> str:
        """Unless it is pruned, it also reads the files that others are changing."""
        key = "p" if self.is_partitioned and is_pruned else "owner"
        return f"(SELECT * FROM {self.name} WHERE {key} = {owner}) r"


def make_tables(n_owners: int) -> list[Table]:
    """An owner has a partition to itself. All append to the tables that have none."""
    layouts = [
        *((name.lower(), f"STORED AS {name}", True) for name in FORMATS),
        ("buckets", "CLUSTERED BY (n) SORTED BY (n) INTO 3 BUCKETS STORED AS ORC", True),
        ("journal", "STORED AS PARQUET", False),
    ]
    return [
        Table(f"in_{name}", layout, is_partitioned, [History() for _ in range(n_owners)])
        for name, layout, is_partitioned in layouts
    ]
