"""Every example in docs/functions.md gives the result beside it."""

import re

import pytest

from harness.paths import ROOT

MANUAL = ROOT / "docs" / "functions.md"
ROWS = [line for line in MANUAL.read_text().splitlines() if line.startswith("| `")]
EXAMPLES = sorted(
    {tuple(cell.replace("\\|", "|") for cell in re.findall("`(.*?)`", row)[-2:]) for row in ROWS}
)


@pytest.mark.parametrize(("example", "result"), EXAMPLES)
def test_example(server, example, result):
    with server.session([]) as session:
        assert session.value(f"SELECT {example}") == (None if result == "NULL" else result)
