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
        rows = session.execute(f"SELECT {example}").rows
    assert "; ".join(", ".join("NULL" if cell is None else cell for cell in row) for row in rows) == result
