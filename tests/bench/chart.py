"""Keeps each suite's last speed-ups, and draws them: a dot for each query, a bar at the geometric mean."""

import json
import math
import statistics
from typing import Any

from bench.race import Measures
from harness.datasets import DataSet
from harness.paths import CACHE, ROOT

RECORD = CACHE / "speed-ups.json"
TITLES = {"tpch": "TPC-H", "tpcds": "TPC-DS", "weblog": "Web log", "families": "Function families"}
COLOURS = {"off": "#1f6feb", "warm": "#d9730d"}
TICKS = [0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256]
LEFT, WIDTH, ROW_HEIGHT = 330, 560, 26


def _recorded() -> dict[str, Any]:
    return json.loads(RECORD.read_text()) if RECORD.exists() else {}


def record(data: DataSet, cache: str, ours: Measures, peer: str, theirs: Measures) -> None:
    ratios = [theirs[q].seconds / m.seconds for q, m in ours.items() if not (m.failure or theirs[q].failure)]
    label = f"{TITLES[data.name]} {data.scale}, {data.format}, against {peer}"
    row = {"label": label, "cache": cache, "ratios": ratios}
    RECORD.write_text(json.dumps(_recorded() | {f"{data.name}-{data.format}-{cache}": row}))


def _x(ratio: float) -> int:
    return round(LEFT + WIDTH * math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0]))


def draw() -> None:
    rows = list(_recorded().values())
    bottom = ROW_HEIGHT * (len(rows) + 1)
    parts = ['<rect width="100%" height="100%" fill="#fff"/>']
    for tick in TICKS:
        shade = "#555" if tick == 1 else "#e3e3e3"
        parts.append(f'<path d="M{_x(tick)} 10V{bottom - 10}" stroke="{shade}"/>')
        parts.append(f'<text x="{_x(tick)}" y="{bottom + 6}" text-anchor="middle">{tick}x</text>')
    for number, row in enumerate(rows, 1):
        y, colour, mean = number * ROW_HEIGHT, COLOURS[row["cache"]], statistics.geometric_mean(row["ratios"])
        if row["cache"] == "off":
            parts.append(f'<text x="8" y="{y + 4}">{row["label"]}</text>')
        parts.append(
            f'<text x="{LEFT - 6}" y="{y + 4}" fill="{colour}" text-anchor="end">{row["cache"]}</text>'
        )
        dots = "".join(f'<circle cx="{_x(ratio)}" cy="{y}" r="4"/>' for ratio in row["ratios"])
        parts.append(f'<g fill="{colour}" fill-opacity=".35">{dots}</g>')
        parts.append(f'<path d="M{_x(mean)} {y - 10}v20" stroke="#111" stroke-width="3"/>')
    size = f'width="{LEFT + WIDTH + 24}" height="{bottom + 16}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    (ROOT / "docs" / "performance.svg").write_text("\n".join([head, *parts, "</svg>\n"]))
