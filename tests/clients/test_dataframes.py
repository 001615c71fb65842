"""SQLAlchemy and pandas, on pyhive's dialect and on impyla's."""

import datetime
from decimal import Decimal

import pandas as pd
import pytest
import sqlalchemy as sa

CREATE_ITEMS = (
    "CREATE TABLE items (id INT, name STRING, price DECIMAL(7,2), weight DOUBLE, is_new BOOLEAN, "
    "seen TIMESTAMP) PARTITIONED BY (shop STRING)"
)
FILL_ITEMS = (
    "INSERT INTO items VALUES (1, 'it\\'s 5%', 2.5, 0.25, true, '2020-01-02 03:04:05.6', 'north'), "
    "(2, NULL, NULL, NULL, NULL, NULL, 'north'), (3, 'żółw', 4, 1, false, '2021-01-01 00:00:00', 'south')"
)
pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning", "ignore:The dbapi")
URLS = {
    "pyhive": "hive://tester@127.0.0.1:{port}/{database}",
    "pyhive-http": "hive+http://tester@127.0.0.1:{port}/{database}?database={database}",
    "impyla": "impala://tester:x@127.0.0.1:{port}/{database}?auth_mechanism=PLAIN",
}


@pytest.fixture(params=URLS)
def engine(request, server, session, database):
    engine = sa.create_engine(URLS[request.param].format(port=server.port, database=database))
    yield engine
    engine.dispose()


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "id": [1, 2, 3],
            "name": ["it's 5% \\", None, "żółw"],
            "weight": [0.1, None, -1e-7],
            "is_new": [True, False, True],
            "seen": pd.to_datetime(["2020-01-02 03:04:05.600", None, "1969-12-31 23:59:59.000"]),
        }
    )


def test_reflection(engine, session, database):
    session.run(CREATE_ITEMS, "CREATE VIEW names AS SELECT name FROM items")
    inspector = sa.inspect(engine)
    assert database in inspector.get_schema_names()
    assert inspector.get_table_names(database) == ["items", "names"]
    assert inspector.has_table("items")
    assert not inspector.has_table("absent")
    assert not inspector.has_table("absent", database)
    table = sa.Table("items", sa.MetaData(), autoload_with=engine)
    assert list(table.columns.keys()) == ["id", "name", "price", "weight", "is_new", "seen", "shop"]
    kinds = [sa.Integer, sa.String, sa.Numeric, sa.Float, sa.Boolean]
    for column, kind in zip(table.columns, kinds, strict=False):
        assert isinstance(getattr(column.type, "impl", column.type), kind)


def test_expressions(engine, session):
    session.run(CREATE_ITEMS, FILL_ITEMS)
    items = sa.Table("items", sa.MetaData(), autoload_with=engine)
    total = sa.func.sum(items.c.price).label("total")
    with engine.connect() as connection:
        query = sa.select(items.c.shop, total).group_by(items.c.shop).order_by(total.desc()).limit(1)
        assert connection.execute(query).all() == [("south", Decimal(4))]
        query = sa.select(items.c.id, items.c.seen).where(items.c.name.in_(["it's 5%", "x"]), items.c.is_new)
        assert connection.execute(query).all() == [(1, datetime.datetime(2020, 1, 2, 3, 4, 5, 600000))]
        query = sa.select(items.c.id).order_by(items.c.id).limit(1).offset(1)
        assert connection.execute(query).all() == [(2,)]


def test_read_sql(engine, session):
    session.run(CREATE_ITEMS, FILL_ITEMS)
    query = sa.text("SELECT id, price, seen FROM items WHERE shop = :shop ORDER BY id")
    found = pd.read_sql(query, engine, params={"shop": "north"})
    assert found.iloc[0].tolist() == [1, 2.5, pd.Timestamp("2020-01-02 03:04:05.6")]
    assert found.iloc[1].isna().tolist() == [False, True, True]
    assert [len(chunk) for chunk in pd.read_sql("SELECT * FROM items", engine, chunksize=2)] == [2, 1]
    assert sorted(pd.read_sql_table("items", engine)["shop"]) == ["north", "north", "south"]


@pytest.mark.parametrize("method", [None, "multi"])
def test_to_sql(engine, session, frame, method):
    frame.to_sql("copied", engine, index=False, method=method)
    frame.to_sql("copied", engine, index=False, method=method, if_exists="append")
    assert session.value("SELECT count(*) FROM copied") == "6"
    frame.to_sql("copied", engine, index=False, method=method, if_exists="replace")
    found = pd.read_sql("SELECT id, name, weight, is_new, seen FROM copied ORDER BY id", engine)
    pd.testing.assert_frame_equal(found, frame, check_dtype=False)


def test_executemany(engine, session):
    session.run("CREATE TABLE pairs (n INT, s STRING)")
    with engine.begin() as connection:
        rows = [{"n": 1, "s": "a"}, {"n": 2, "s": None}, {"n": 3, "s": "it's"}]
        connection.execute(sa.text("INSERT INTO pairs VALUES (:n, :s)"), rows)
    assert session.execute("SELECT * FROM pairs ORDER BY n").rows == [("1", "a"), ("2", None), ("3", "it's")]
