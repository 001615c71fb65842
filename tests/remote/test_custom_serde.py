"""A custom SerDe whose jar and files are on a remote file system."""

import pytest

from harness.jars import jar_of
from harness.paths import ROOT
from harness.servers import Skep

pytestmark = pytest.mark.full


def test_java_needs_no_connector(store, tmp_path):
    store.upload(jar_of(ROOT / "tests" / "formats" / "custom" / "serdes").parent, "serdes")
    (tmp_path / "rows").mkdir()
    n = 50_000
    (tmp_path / "rows" / "a").write_text("".join(f"id={i}\n" for i in range(n)))
    store.upload(tmp_path / "rows", "pairs")
    with Skep(tmp_path / "skep", store.settings()) as server, server.session() as session:
        session.run(
            f"ADD JAR {store.root}/serdes/serdes.jar",
            "SET mapreduce.input.fileinputformat.split.maxsize=100000",
            f"CREATE EXTERNAL TABLE t (id INT) ROW FORMAT SERDE 'example.PairsSerDe' "
            f"LOCATION '{store.root}/pairs'",
            f"INSERT INTO t SELECT id + {n} FROM t",
        )
        assert session.execute("SELECT count(*), sum(id) FROM t").rows == [(str(2 * n), str(n * (2 * n - 1)))]
