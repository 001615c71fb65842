"""impyla, through its own DB-API."""

import datetime
from decimal import Decimal

import pytest
from impala import dbapi, error, util

from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

TRANSPORTS = {
    "sasl": {"auth_mechanism": "PLAIN"},
    "nosasl": {"auth_mechanism": "NOSASL"},
    "http": {"auth_mechanism": "PLAIN", "use_http_transport": True, "http_path": "cliservice"},
}


@pytest.fixture(params=TRANSPORTS)
def cursor(request, server, session, database):
    options = {"database": database, "user": "tester", "password": "x", **TRANSPORTS[request.param]}
    with dbapi.connect("127.0.0.1", server.port, **options) as connection, connection.cursor() as cursor:
        yield cursor


@pytest.mark.sample
def test_values(cursor):
    cursor.execute(
        "SELECT true, 1Y, 2L, CAST(0.1 AS FLOAT), 1.5, %(text)s, CAST('ab' AS BINARY), DATE '2020-01-02', "
        "TIMESTAMP '2020-01-02 03:04:05.5', array(1, 2), NULL",
        {"text": "it's żółw"},
    )
    day, moment = datetime.date(2020, 1, 2), datetime.datetime(2020, 1, 2, 3, 4, 5, 500000)
    assert cursor.fetchall() == [
        (True, 1, 2, 0.1, Decimal("1.5"), "it's żółw", b"ab", day, moment, b"[1,2]", None)
    ]
    assert cursor.description[4][1:6] == ("DECIMAL", None, None, 2, 1)


def test_catalog(cursor, database):
    cursor.execute("CREATE TABLE t (id INT, s STRING)")
    assert cursor.ping()
    assert cursor.database_exists(database)
    assert cursor.table_exists("t", database)
    assert not cursor.table_exists("absent", database)
    assert cursor.get_table_schema("t", database) == [("id", "INT"), ("s", "STRING")]


def test_writes_and_frames(cursor):
    cursor.execute("CREATE TABLE t (id INT, s STRING)")
    cursor.executemany("INSERT INTO t VALUES (?, ?)", [(1, "a"), (2, None)])
    assert not cursor.has_result_set
    cursor.execute("SELECT id, s FROM t ORDER BY id", configuration={"hive.auto.convert.join": "false"})
    assert util.as_pandas(cursor).fillna("none").to_dict("list") == {"id": [1, 2], "s": ["a", "none"]}
    assert "Completed executing command" in cursor.get_log()


def test_rows_span_fetches(cursor):
    cursor.execute(CREATE_THOUSAND)
    cursor.execute("SELECT a.n * 25 + b.n AS x FROM thousand a, thousand b WHERE b.n < 25 ORDER BY x")
    assert cursor.fetchall() == [(x,) for x in range(25000)]


def test_cancel_and_errors(cursor):
    cursor.execute(CREATE_THOUSAND)
    cursor.execute_async(ENDLESS_QUERY)
    assert cursor.is_executing()
    cursor.cancel_operation(reset_state=False)
    assert cursor.status() == "CANCELED_STATE"
    with pytest.raises(error.HiveServer2Error, match="Table not found 'absent'"):
        cursor.execute("SELECT * FROM absent")
    with pytest.raises(error.OperationalError, match="ASSERT_TRUE"):
        cursor.execute("SELECT assert_true(n < 5) FROM thousand")
