"""Fills in the expected results of SQL test files from the reference Hive, and prints the errors it met."""

import argparse
import contextlib
import tempfile
from pathlib import Path

from harness.client import Session
from harness.servers import Hive
from harness.sqllogic import Player
from harness.transcripts import transcript


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run record", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--port", type=int, help="of a running `./run hive` (default: start one)")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        port = arguments.port or stack.enter_context(Hive(folder / "hive")).port
        for path in arguments.files:
            with Session(port) as session:
                if not str(session.value("SELECT version()")).startswith("4.1.0 r75e40b"):
                    parser.error("the server on that port is not Apache Hive 4.1.0")
                if path.suffix == ".jdbc":
                    path.write_text(transcript(port, path.stem))
                else:
                    Player(session, path, folder / path.stem).record()


if __name__ == "__main__":
    main()
