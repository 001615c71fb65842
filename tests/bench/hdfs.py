"""Times TPC-H from an HDFS on this machine with the cache off, beside the same files on the local disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import race
from harness.hdfs import Hdfs
from harness.servers import Skep
from harness.suites import Tpch

UNCACHED = ["hive.llap.io.enabled=false"]


@dataclass(frozen=True)
class TpchOnHdfs(Tpch):
    def hive_statements(self, copy: str | None = None) -> list[str]:
        return super().hive_statements("hdfs:///tpch")


def report(folder: Path, scale: str, queries: Sequence[str] | None, repetitions: int) -> bool:
    data = Tpch(scale)
    data.generate()
    queries = queries or data.queries()
    local = dict(race.run_skep(Skep(folder / "local"), data, queries, repetitions, UNCACHED))
    with Hdfs(folder / "hdfs") as hdfs:
        hdfs.upload(data.folder, "tpch")
        server = Skep(folder / "remote", hdfs.settings() | {"fs.defaultFS": hdfs.root})
        remote = dict(race.run_skep(server, TpchOnHdfs(scale), queries, repetitions, UNCACHED))
    print(f"{data} from one DataNode, cache off\n")
    return race.report("HDFS", remote, "local", local)
