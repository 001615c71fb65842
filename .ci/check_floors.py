"""Fails if one of the given C files includes a header from a floor that its own may not use."""

import re
import sys
from pathlib import Path

FLOORS = ["server", "client", "planner", "exec", "storage", "jvm", "thrift", "conf", "common"]
ALLOWED = {floor: FLOORS[level:] for level, floor in enumerate(FLOORS)}
ALLOWED["client"] = ["client", "thrift", "conf", "common"]


def violations(path: Path) -> list[str]:
    floor = path.parts[0]
    return [
        f"{path}:{number}: {floor}/ may not include {found[1]}/"
        for number, line in enumerate(path.read_text().splitlines(), start=1)
        if (found := re.match(r'\s*#\s*include\s+"([^/"]+)/', line))
        and found[1] in [*FLOORS, "tests", ".."]
        and found[1] not in ALLOWED[floor]
    ]


if __name__ == "__main__":
    paths = [path for path in map(Path, sys.argv[1:]) if path.parts[0] in FLOORS]
    sys.exit("\n".join(line for path in paths for line in violations(path)) or 0)
