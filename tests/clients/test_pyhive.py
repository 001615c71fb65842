"""pyhive, through its own DB-API."""

import datetime
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from pyhive import hive
from TCLIService import ttypes

from harness.client import connect
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

pytestmark = pytest.mark.sample
State = ttypes.TOperationState


@pytest.fixture
def cursor(server, session, database):
    with connect(server.port, database=database) as connection:
        yield connection.cursor()


def final_state(cursor):
    while (state := cursor.poll().operationState) in (State.INITIALIZED_STATE, State.RUNNING_STATE):
        pass  # The server holds each poll until the state changes, or for half a second.
    return state


@pytest.mark.parametrize("auth", ["NONE", "NOSASL"])
def test_values_arrive_as_python_types(server, auth):
    with connect(server.port, auth=auth) as connection:
        cursor = connection.cursor()
        cursor.execute(
            "SELECT true, 1Y, 2S, 3, 4L, CAST(0.1 AS FLOAT), 0.25D, 1.5, 'żółw', CAST('ab' AS BINARY), "
            "DATE '2020-01-02', TIMESTAMP '2020-01-02 03:04:05.5', NULL"
        )
        moment = datetime.datetime(2020, 1, 2, 3, 4, 5, 500000)
        assert cursor.fetchall() == [
            (True, 1, 2, 3, 4, 0.1, 0.25, Decimal("1.5"), "żółw", b"ab", "2020-01-02", moment, None)
        ]


def test_column_names(cursor):
    cursor.execute("CREATE TABLE t (Id INT, s STRING)")
    assert cursor.description is None
    cursor.execute("SELECT * FROM t")
    assert [column[:2] for column in cursor.description] == [("t.id", "INT_TYPE"), ("t.s", "STRING_TYPE")]
    assert cursor.fetchall() == []
    cursor.execute("SELECT ID, id + 1, s AS Other FROM t")
    assert [column[0] for column in cursor.description] == ["id", "_c1", "other"]


def test_parameters_stay_text(cursor):
    text = 'it\'s "quoted" \\ \n\t\r -- ; /* end'
    cursor.execute("SELECT %s, %s", (text, 7))
    assert cursor.fetchall() == [(text, 7)]


@pytest.mark.parametrize("batch_rows", [7, 1000, 10000])
def test_rows_span_fetches(cursor, batch_rows):
    cursor.execute(CREATE_THOUSAND)
    cursor.arraysize = batch_rows
    cursor.execute(
        "SELECT a.n * 12 + b.n AS x, IF(b.n = 5, NULL, 'v') FROM thousand a, thousand b "
        "WHERE b.n < 12 ORDER BY x"
    )
    assert cursor.fetchall() == [(x, None if x % 12 == 5 else "v") for x in range(12000)]


def test_asynchronous_query_with_log(cursor):
    cursor.execute(CREATE_THOUSAND)
    cursor.execute("SELECT sum(n) FROM thousand", async_=True)
    assert final_state(cursor) == State.FINISHED_STATE
    log = "\n".join(cursor.fetch_logs())
    assert "Compiling command(queryId=" in log
    assert "Completed executing command" in log
    assert cursor.fetchall() == [(499500,)]


def test_cancel(cursor):
    cursor.execute(CREATE_THOUSAND)
    cursor.execute(ENDLESS_QUERY, async_=True)
    assert cursor.poll().operationState == State.RUNNING_STATE
    cursor.cancel()
    assert final_state(cursor) == State.CANCELED_STATE
    cursor.execute("SELECT count(*) FROM thousand")
    assert cursor.fetchall() == [(1000,)]


def test_timeout_setting(cursor):
    cursor.execute(CREATE_THOUSAND)
    cursor.execute("SET hive.query.timeout.seconds=1")
    cursor.execute(ENDLESS_QUERY, async_=True)
    assert final_state(cursor) == State.TIMEDOUT_STATE


def test_limit_stops_an_endless_query(cursor):
    cursor.execute(CREATE_THOUSAND)
    cursor.execute(ENDLESS_QUERY.replace("count(*)", "a.n") + " LIMIT 3")
    assert len(cursor.fetchall()) == 3


def test_errors_name_the_place(cursor):
    with pytest.raises(
        hive.OperationalError, match=r"(?i)SemanticException.*line 2:5 Table not found 'absent'"
    ):
        cursor.execute("SELECT *\nFROM absent")
    with pytest.raises(hive.OperationalError, match=r"ParseException line 1:\d+"):
        cursor.execute("SELECT 1 1 1")
    # SQLAlchemy's has_table depends on this wording.
    with pytest.raises(hive.OperationalError, match=r"SemanticException.*Table not found absent"):
        cursor.execute("DESCRIBE absent")


def test_sessions_are_separate(server, session, database):
    session.run("SET hivevar:mine=1", "SET hive.auto.convert.join=false")
    with server.session() as other:
        assert other.value("SELECT current_database()") == "default"
        assert other.value("SET hive.auto.convert.join") == "hive.auto.convert.join=true"
        assert other.value("SELECT '${hivevar:mine}'") != "1"
    assert session.value("SELECT current_database()") == database


def test_many_sessions_at_once(server, session, database):
    session.run(CREATE_THOUSAND)

    def count_below(limit):
        with server.session([f"USE {database}"]) as mine:
            return int(mine.value(f"SELECT count(*) FROM thousand WHERE n < {limit}"))

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(count_below, range(64))) == list(range(64))
