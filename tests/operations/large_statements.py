"""Statements that programs generate, at any size, each with the answer that arithmetic gives."""

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.servers import SqlServer, descendants

ROWS = 1000
TABLES = [
    (
        "CREATE TABLE t AS SELECT pos AS n, concat('s', pos) AS s, CAST(pos + 0.5 AS DECIMAL(12,1)) AS d "
        f"FROM (SELECT posexplode(split(space({ROWS - 1}), ' '))) numbers"
    ),
    "CREATE TABLE parts (n INT) PARTITIONED BY (p INT, q STRING)",
    "INSERT INTO parts SELECT n, n, s FROM t WHERE n < 20",
]
FORMATS = ["TEXTFILE", "PARQUET", "ORC", "AVRO", "SEQUENCEFILE", "RCFILE", "JSONFILE"]

# Statements, and for some of them the one value or the number of rows that they must give.
Script = list[tuple[str, str | int | None]]


@dataclass
class Shape:
    size: int
    script: Callable[[int], Script]


def evens(template: str, size: int, joint: str = ", ") -> str:
    return joint.join(template.format(2 * i) for i in range(size))


def counting(table: str, condition: str, count: int) -> Script:
    return [(f"SELECT count(*) FROM {table} WHERE {condition}", str(count))]


def in_list(left: str, item: str, table: str = "t", rows: int = ROWS) -> Shape:
    return Shape(100_000, lambda size: counting(table, f"{left} IN ({evens(item, size)})", rows // 2))


def chain(term: str, joint: str, table: str = "t", rows: int = ROWS) -> Shape:
    return Shape(20_000, lambda size: counting(table, evens(term, size, f" {joint} "), rows // 2))


def total(selects: Iterable[str]) -> str:
    return f"SELECT sum(n) FROM ({' UNION ALL '.join(selects)}) u"


def union(select: str) -> Shape:
    """Select number i gives the row i."""
    return Shape(1000, lambda size: [(total(map(select.format, range(size))), str(sum(range(size))))])


def union_of_tables(size: int) -> Script:
    made: Script = [(f"CREATE TABLE t{i} AS SELECT {i} AS n", None) for i in range(size)]
    return [*made, *union("SELECT n FROM t{0}").script(size)]


def wide(file_format: str, size: int) -> Script:
    kinds = [("INT", "n + {}"), ("STRING", "concat(s, '{}')"), ("DOUBLE", "n * {}D"), ("BIGINT", "n + {}")]
    columns = ", ".join(f"c{i} {kinds[i % 4][0]}" for i in range(size))
    values = ", ".join(kinds[i % 4][1].format(i) for i in range(size))
    names, last = ", ".join(f"c{i}" for i in range(size)), f"c{size - 1}"
    return [
        (f"CREATE TABLE w ({columns}) STORED AS {file_format}", None),
        (f"INSERT INTO w SELECT {values} FROM t WHERE n < 5", None),
        (f"INSERT INTO w SELECT {values} FROM t WHERE n BETWEEN 5 AND 9", None),
        ("SELECT * FROM w", 10),
        (f"SELECT max({last}) FROM w", str(size + 8)),
        (f"SELECT {names}, count(*) FROM w GROUP BY {names}", 10),
        (f"SELECT {', '.join(f'max(c{i})' for i in range(size))} FROM w GROUP BY c0 % 2", 2),
        ("SELECT * FROM w a JOIN w b ON a.c0 = b.c0 ORDER BY a.c0", 10),
        ("DESCRIBE w", size),
        ("ANALYZE TABLE w COMPUTE STATISTICS FOR COLUMNS", None),
        ("CREATE TABLE twin AS SELECT DISTINCT * FROM w", None),
        (f"SELECT min({last}) FROM twin", str(size - 1)),
    ]


def many_values(size: int) -> Script:
    rows = ", ".join(f"({i}, 's{i}', {i}.5)" for i in range(size))
    return [
        ("CREATE TABLE v (n INT, s STRING, d DECIMAL(12,1))", None),
        (f"INSERT INTO v VALUES {rows}", None),
        ("SELECT sum(d) FROM v WHERE s = concat('s', n)", f"{size * size / 2:.1f}"),
    ]


SHAPES = {
    "in-integers": in_list("n", "{0}"),
    "in-strings": in_list("s", "'s{0}'"),
    "in-decimals": in_list("d", "{0}.5"),
    "in-tuples": in_list("(n, s)", "({0}, 's{0}')"),
    "not-in": in_list("n NOT", "{0}"),
    "in-first-key": in_list("p", "{0}", "parts", 20),
    "in-second-key": in_list("q", "'s{0}'", "parts", 20),
    "in-both-keys": in_list("(p, q)", "({0}, 's{0}')", "parts", 20),
    "or-equalities": chain("n = {0}", "OR"),
    "or-ranges": chain("(d > {0} AND d < {0}.9)", "OR"),
    "or-between": chain("d BETWEEN {0} AND {0}.9", "OR"),
    "or-likes": chain("s LIKE '%s{0}'", "OR"),
    "or-mixed": chain("n = {0} OR s = 's{0}'", "OR"),
    "or-pairs": chain("(n = {0} AND s = 's{0}')", "OR"),
    "or-keys": chain("(p = {0} AND q = 's{0}')", "OR", "parts", 20),
    "and": chain("n <> {0}", "AND"),
    "and-mixed": chain("(n <> {0} OR s NOT LIKE '%s{0}')", "AND"),
    "and-join": chain("a.n + b.n <> 2 * {0}", "AND", "t a JOIN t b ON a.n = b.n"),
    "union-constants": union("SELECT {0} AS n"),
    "union-one-table": union("SELECT n FROM t WHERE n = {0}"),
    "union-aggregates": union("SELECT count(*) AS n FROM t WHERE n < {0}"),
    "union-groups": union("SELECT max(n) AS n FROM t WHERE n = {0} GROUP BY s"),
    "union-tables": Shape(1000, union_of_tables),
    "values": Shape(100_000, many_values),
    **{f"wide-{name.lower()}": Shape(2000, functools.partial(wide, name)) for name in FORMATS},
}


def cpu_seconds(server: SqlServer) -> float:
    """Of the server and its workers, which other load on the machine does not change."""
    ticks = 0
    for pid in [server.process.pid, *descendants(server.process.pid)]:
        ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")
