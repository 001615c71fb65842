"""Fills in the expected results of SQL test files from the reference Hive, and prints the errors it met."""

import argparse
import contextlib
import tempfile
from pathlib import Path

from harness.client import Session
from harness.servers import Hive
from harness.sqllogic import Player, find_jar, parse
from harness.transcripts import transcript


def new_hive(folder: Path, files: list[Path]) -> Hive:
    """Its Tez, in local mode, finds a SerDe only on the server's class path."""
    hive = Hive(folder)
    for path in files:
        for record in parse(path) if path.suffix == ".test" else []:
            if record.kind == "jar":
                hive.environment["SKEP_HIVE_EXTRA_JARS"] += f":{find_jar(path, record.header[1])}"
    return hive


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run record", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--port", type=int, help="of a running `./run hive` (default: start one)")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        port = arguments.port or stack.enter_context(new_hive(folder / "hive", arguments.files)).port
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
