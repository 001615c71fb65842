"""skep and the reference Hive, on one MariaDB metastore and one warehouse folder."""

import pytest

from harness.servers import Hive, MariaDb, Skep


@pytest.fixture(scope="session")
def engines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interop")
    with MariaDb(folder / "mariadb") as mariadb:
        skep = Skep(folder / "skep", mariadb.metastore_settings())
        mariadb.init_metastore(home=skep.home)
        hive = Hive(folder / "hive", mariadb.hive_settings(skep.home / "warehouse"))
        with skep, hive:
            yield skep, hive


@pytest.fixture
def skep(engines, database):
    with engines[0].session([f"CREATE DATABASE {database}", f"USE {database}"]) as session:
        yield session


@pytest.fixture
def hive(engines, skep, database):
    with engines[1].session([f"USE {database}"]) as session:
        yield session


@pytest.fixture(params=["skep-then-hive", "hive-then-skep"])
def first(request, skep, hive):
    return skep if request.param.startswith("skep") else hive


@pytest.fixture
def second(first, skep, hive):
    return hive if first is skep else skep


@pytest.fixture
def agreed(skep, hive):
    """The rows of a query, sorted, if both give the same."""

    def agreed(sql):
        rows = sorted(hive.execute(sql).rows, key=repr)
        assert sorted(skep.execute(sql).rows, key=repr) == rows, sql
        return rows

    return agreed
