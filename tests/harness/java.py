"""Hive's Java clients: beeline, and the JDBC driver by way of tests/clients/JdbcClient.java."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.compare import TextRows
from harness.paths import CACHE, ROOT

OPTIONS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC"]
NO_TERMINAL = ["-Dorg.jline.terminal.type=dumb"]  # Beeline 4.2 does not start without one otherwise.
SEPARATOR = "=== next ==="
REFERENCE = "4.1"
RELEASES = ["2.3", "3.1", REFERENCE, "4.2"]


def java(release: str = REFERENCE, reference_jars: str = "jdbc") -> list[str]:
    """The command up to the main class. Only `./run test --full` fetches the other releases."""
    program = f"{CACHE}/java21/bin/java" if release == "4.2" else "java"
    jars = f"{CACHE}/hive/{reference_jars}/*"
    if release != REFERENCE:
        jars = f"{CACHE}/releases/{release}/*:{CACHE}/hive/lib/*"
    return [program, *OPTIONS, "-cp", jars]


def url(port: int, suffix: str = "") -> str:
    return f"jdbc:hive2://127.0.0.1:{port}/{suffix}"


def beeline(
    address: str, script: str, folder: Path, *options: str, release: str = REFERENCE
) -> subprocess.CompletedProcess[str]:
    (folder / "script.sql").write_text(script)
    program = [
        *java(release, "lib"),
        *NO_TERMINAL,
        f"-Duser.home={folder}",
        "org.apache.hive.beeline.BeeLine",
    ]
    arguments = ["-u", address, "--outputformat=tsv2", *options, "-f", str(folder / "script.sql")]
    return subprocess.run(
        [*program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )


def _results(process: subprocess.CompletedProcess[str]) -> list[TextRows]:
    if process.returncode:
        raise RuntimeError(process.stderr[-4000:])
    return [
        [
            [None if cell == "NULL" else cell for cell in line.split("\t")]
            for line in part.splitlines()
            if line
        ]
        for part in process.stdout.split(SEPARATOR)[:-1]
    ]


def run_beeline(
    address: str, statements: Sequence[str], folder: Path, release: str = REFERENCE
) -> list[TextRows]:
    """Returns each statement's rows."""
    script = "".join(f"{sql};\nSELECT '{SEPARATOR}';\n" for sql in statements)
    return _results(beeline(address, script, folder, "--silent=true", "--showHeader=false", release=release))


def run_jdbc(address: str, commands: Sequence[str], release: str = REFERENCE) -> list[TextRows]:
    """Returns each command's rows. JdbcClient.java lists the commands that are not plain SQL."""
    program = [*java(release), str(ROOT / "tests" / "clients" / "JdbcClient.java")]
    return _results(
        subprocess.run([*program, address, SEPARATOR, *commands], capture_output=True, text=True, check=False)
    )
