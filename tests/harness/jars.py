"""Compiles the tests' own Java classes against the reference Hive."""

import hashlib
import subprocess
import tempfile
import zipfile
from pathlib import Path

from harness.paths import CACHE

HIVE_JARS = f"{CACHE}/hive/lib/*"
PUBLISHED = CACHE / "extras"  # tests/reference/extras.txt, with `--full`


def compile_jar(sources: list[Path], jar: Path) -> None:
    with tempfile.TemporaryDirectory(dir=jar.parent) as folder:
        classes, packed = Path(folder, "classes"), Path(folder, "packed")
        options = ["-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-proc:none", "-cp", HIVE_JARS]
        done = subprocess.run(
            ["javac", *options, "-d", classes, *sources], capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        with zipfile.ZipFile(packed, "w") as archive:
            for path in sorted(classes.rglob("*.class")):
                archive.write(path, path.relative_to(classes))
        packed.rename(jar)


def jar_of(folder: Path) -> Path:
    """A jar of the Java files in a folder, which is kept until they change."""
    sources = sorted(folder.rglob("*.java"))
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
    jar = CACHE / "test-jars" / digest / f"{folder.name}.jar"
    if not jar.exists():
        jar.parent.mkdir(parents=True, exist_ok=True)
        compile_jar(sources, jar)
    return jar
