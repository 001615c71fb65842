"""Hive's Java clients: beeline, and the JDBC driver by way of tests/clients/JdbcClient.java."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.compare import TextRows
from harness.paths import CACHE, ROOT

JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC"]
SEPARATOR = "=== next ==="


def url(port: int, suffix: str = "") -> str:
    return f"jdbc:hive2://127.0.0.1:{port}/{suffix}"


def beeline(address: str, script: str, folder: Path, *options: str) -> subprocess.CompletedProcess[str]:
    (folder / "script.sql").write_text(script)
    program = [f"-Duser.home={folder}", "-cp", f"{CACHE}/hive/lib/*", "org.apache.hive.beeline.BeeLine"]
    arguments = ["-u", address, "--outputformat=tsv2", *options, "-f", str(folder / "script.sql")]
    return subprocess.run(
        [*JAVA, *program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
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


def run_beeline(address: str, statements: Sequence[str], folder: Path) -> list[TextRows]:
    """Returns each statement's rows."""
    script = "".join(f"{sql};\nSELECT '{SEPARATOR}';\n" for sql in statements)
    return _results(beeline(address, script, folder, "--silent=true", "--showHeader=false"))


def run_jdbc(address: str, commands: Sequence[str]) -> list[TextRows]:
    """Returns each command's rows. JdbcClient.java lists the commands that are not plain SQL."""
    program = ["-cp", f"{CACHE}/hive/jdbc/*", str(ROOT / "tests" / "clients" / "JdbcClient.java")]
    return _results(
        subprocess.run(
            [*JAVA, *program, address, SEPARATOR, *commands], capture_output=True, text=True, check=False
        )
    )
