"""Builds native functions with the command that their manual gives."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from harness.paths import ROOT

MANUAL = ROOT / "docs/native-functions.md"
EXAMPLE = ROOT / "docs/example_functions.c"
PROBES = ROOT / "tests/functions/probes.c"
MANUAL_LIBRARY = "/tmp/libexample.so"


def manual_block(language: str) -> str:
    [block] = re.findall(rf"```{language}\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    return block


def build(source: Path, library: Path, *options: str, headers: Path = ROOT / "exec/extension") -> Path:
    changes = {MANUAL_LIBRARY: str(library), EXAMPLE.name: str(source)}
    command = [changes.get(word, word) for word in shlex.split(manual_block("sh"))]
    subprocess.run([*command, *options], env={**os.environ, "CPATH": str(headers)}, check=True)
    return library


def definitions(library: Path | str, *symbols: str, temporary: bool = True) -> list[str]:
    kind = "TEMPORARY FUNCTION" if temporary else "FUNCTION"
    return [f"CREATE {kind} {symbol} AS '{symbol}' USING FILE '{library}'" for symbol in symbols]
