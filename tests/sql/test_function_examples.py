"""docs/functions.md lists every function, and each example gives the result beside it."""

import re

import pytest

from harness.paths import ROOT

MANUAL = ROOT / "docs" / "functions.md"
ROWS = [line for line in MANUAL.read_text().splitlines() if line.startswith("| `")]
CELLS = [[cell.replace("\\|", "|") for cell in re.findall("`(.*?)`", row)] for row in ROWS]
EXAMPLES = sorted(
    {tuple(cells[-2:]) for row, cells in zip(ROWS, CELLS, strict=True) if not row.endswith("| | |")}
)


def test_the_manual_names_what_show_functions_does(server):
    with server.session([]) as session:
        shown = {name for (name,) in session.execute("SHOW FUNCTIONS").rows if "." not in name[1:]}
    assert shown == {cells[0] for cells in CELLS}


@pytest.mark.parametrize(("example", "result"), EXAMPLES)
def test_example(server, example, result):
    with server.session([]) as session:
        rows = session.execute(f"SELECT {example}").rows
    assert "; ".join(", ".join("NULL" if cell is None else cell for cell in row) for row in rows) == result
