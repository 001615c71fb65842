"""On Spark, the SQL files give Hive's answers and the benchmarks' queries give DuckDB's."""

import pytest

from harness.paths import ROOT, SHARED
from harness.spark import ON_SPARK, QUICK_JVMS
from harness.sqllogic import Player
from harness.suites import Tpcds, Tpch

pytestmark = [pytest.mark.full, pytest.mark.timeout(1800)]
SIZED = ["SET skep.exec.workers.per.query=1"]


@pytest.fixture(scope="module")
def skep(cluster, tmp_path_factory):
    with cluster.skep(tmp_path_factory.mktemp("skep"), QUICK_JVMS) as server:
        yield server


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "sql").glob("*.test")), ids=lambda path: path.stem)
def test_file(skep, tmp_path, path):
    with skep.session(ON_SPARK) as session:
        Player(session, path, tmp_path).check()


@pytest.mark.skipif(not (SHARED / "queries").is_dir(), reason=f"no queries in {SHARED}")
@pytest.mark.parametrize(
    ("data", "settings"),
    [
        pytest.param(Tpch("0.01"), [], id="tpch"),
        pytest.param(Tpch("0.01", "text"), ["SET hive.auto.convert.join=false"], id="tpch-shuffle-joins"),
        pytest.param(Tpch("1"), SIZED, id="tpch-sf1"),
        pytest.param(Tpcds("0.1"), [], id="tpcds"),
    ],
)
def test_queries(skep, data, settings):
    data.generate()
    with skep.session(data.hive_statements() + ON_SPARK + settings) as session:
        differences = {
            name: data.mismatch(name, session.execute(data.query(name)).rows) for name in data.queries()
        }
    assert {name: difference for name, difference in differences.items() if difference} == {}
