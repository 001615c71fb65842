"""Reads, replays and records the SQL test files. docs/testing.md describes their format."""

import difflib
import math
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.client import UNSUPPORTED, Result, Session, SqlError
from harness.jars import PUBLISHED, jar_of

HEADER = re.compile(r"(statement|query|file|include|jar) ")
SKEP_ONLY = "onlyif skep"
TOLERANCES = {"double": 1e-12, "float": 1e-6}
# Hive gives run-time failures and many semantic errors no number of their own.
SPECIFIC_ERRORS = range(10001, 20000)
RUN_TIME_STATE = "08S01"


@dataclass
class Record:
    place: str
    preamble: list[str]  # comments and conditions
    header: list[str]  # empty until recorded
    body: str
    rows: list[str]

    @property
    def kind(self) -> str:
        return self.header[0] if self.header else ""

    def __str__(self) -> str:
        lines = [*self.preamble, " ".join(self.header), self.body]
        return "\n".join(filter(None, lines + (["----", *self.rows] if self.kind == "query" else [])))


def parse(path: Path) -> Iterator[Record]:
    text = path.read_text()
    for paragraph in re.finditer(r"(?:.+\n?)+", text):
        lines = paragraph[0].removesuffix("\n").split("\n")
        preamble = []
        while lines and (lines[0].startswith("#") or lines[0] == SKEP_ONLY):
            preamble.append(lines.pop(0))
        header = lines.pop(0).split() if lines and HEADER.match(lines[0]) else []
        end = lines.index("----") if "----" in lines else len(lines)
        line = text.count("\n", 0, paragraph.start()) + 1
        yield Record(f"{path.name}:{line}", preamble, header, "\n".join(lines[:end]), lines[end + 1 :])


def _cell(text: str | None) -> str:
    if text is None:
        return "NULL"
    text = text.replace("\\", "\\\\")
    return re.sub(r"[\x00-\x1f]| $|^N(?=ULL$)", lambda found: f"\\x{ord(found[0]):02x}", text) or "(empty)"


def _lines(result: Result, rowsort: bool) -> list[str]:
    lines = ["\t".join(map(_cell, row)) for row in result.rows]
    return sorted(lines) if rowsort else lines


def same_cell(actual: str | None, expected: str | None, kind: str) -> bool:
    if (
        actual == expected
        or kind not in TOLERANCES
        or not actual
        or not expected
        or "NULL" in (actual, expected)
    ):
        return actual == expected
    return math.isclose(float(actual), float(expected), rel_tol=TOLERANCES[kind])


def _is_ordered(sql: str) -> bool:
    while (outer := re.sub(r"\([^()]*\)", "", sql)) != sql:
        sql = outer
    return bool(re.search(r"(?i)\border by\b|^(show|desc)", sql))


def find_jar(path: Path, name: str) -> Path:
    return PUBLISHED / name if name.endswith(".jar") else jar_of(path.parent / name)


class Player:
    """Runs one file in a database of its own, with `${tmp}` standing for an empty folder."""

    def __init__(self, session: Session, path: Path, scratch: Path) -> None:
        self.session = session
        self.path = path
        self.scratch = scratch

    def check(self) -> None:
        """Runs to the end, then raises an AssertionError that lists every failure."""
        failures = [
            f"{record.place}: {record.body}\n{failure}"
            for record in self._in_database(list(parse(self.path)))
            if (failure := self._check(record))
        ]
        if failures:
            raise AssertionError("\n\n".join(failures))

    def record(self) -> None:
        """Rewrites the file with this server's answers."""
        records = list(parse(self.path))
        for record in self._in_database(records):
            if SKEP_ONLY in record.preamble:
                continue
            was_ok = record.header == ["statement", "ok"]
            self._record(record)
            if was_ok and record.header[1] == "error" and not any(record is own for own in records):
                raise RuntimeError(f"{record.place} failed, so all that follows would be recorded wrongly")
        self.path.write_text("\n\n".join(map(str, records)) + "\n")

    def _in_database(self, records: list[Record]) -> Iterator[Record]:
        drop = f"DROP DATABASE IF EXISTS test_{self.path.stem} CASCADE"
        self.session.run(drop, f"CREATE DATABASE test_{self.path.stem}", f"USE test_{self.path.stem}")
        yield from self._statements(records)
        self.session.run("USE default", drop)

    def _statements(self, records: list[Record]) -> Iterator[Record]:
        for record in records:
            if record.kind == "include":
                yield from self._statements(list(parse(self.path.parent / record.header[1])))
            elif record.kind == "file":
                target = self.scratch / record.header[1]
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(f"{record.body}\n".encode().decode("unicode_escape").encode("latin-1"))
            elif record.kind == "jar":
                self.scratch.mkdir(parents=True, exist_ok=True)
                shutil.copy(find_jar(self.path, record.header[1]), self.scratch)
            elif record.body:
                yield record

    def _execute(self, record: Record) -> Result | SqlError:
        try:
            return self.session.execute(record.body.replace("${tmp}", str(self.scratch)))
        except SqlError as error:
            return error

    def _record(self, record: Record) -> None:
        outcome = self._execute(record)
        if isinstance(outcome, SqlError):
            print(f"{record.place}: {record.body}\n    {str(outcome)[:300]}")
            is_specific = outcome.number in SPECIFIC_ERRORS and outcome.state != RUN_TIME_STATE
            identity = [str(outcome.number), outcome.state] if is_specific else []
            record.header = ["statement", "error", *identity]
        elif outcome.types and record.header != ["statement", "ok"]:
            rowsort = "rowsort" in record.header if record.kind == "query" else not _is_ordered(record.body)
            record.header = ["query", *outcome.types, *["rowsort"] * rowsort]
            record.rows = _lines(outcome, rowsort)
        else:
            record.header = ["statement", "ok"]

    def _check(self, record: Record) -> str | None:
        if not record.header:
            return "has no expected result; record one from Hive"
        outcome = self._execute(record)
        if record.header[:2] == ["statement", "error"]:
            if not isinstance(outcome, SqlError):
                return "succeeded, expected an error"
            identity = record.header[2:]
            right = (
                [str(outcome.number), outcome.state] == identity if identity else outcome.state != UNSUPPORTED
            )
            return None if right else f"{outcome}, expected {' '.join(record.header[1:])}"
        if isinstance(outcome, SqlError):
            return str(outcome)
        return self._check_rows(record, outcome) if record.kind == "query" else None

    @staticmethod
    def _check_rows(record: Record, result: Result) -> str | None:
        types = [word for word in record.header[1:] if word != "rowsort"]
        if result.types != types:
            return f"types are {' '.join(result.types)}\n expected {' '.join(types)}"
        lines = _lines(result, "rowsort" in record.header)
        if len(lines) == len(record.rows) and all(
            all(map(same_cell, actual.split("\t"), expected.split("\t"), types))
            for actual, expected in zip(lines, record.rows, strict=True)
        ):
            return None
        return "\n".join(list(difflib.unified_diff(record.rows, lines, lineterm="", n=0))[2:20])
