"""Where things are. `./run` exports SKEP_CACHE, and SKEP_BINARY for a build other than the usual one."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
BINARY = Path(os.environ.get("SKEP_BINARY", ROOT / "build" / "skep"))
CACHE = Path(
    os.environ.get("SKEP_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skep"
)
