"""The ODBC driver, through isql, iusql, pyodbc and unixODBC's C interface. With --full, most of these also
run against the reference Hive. Expected values are those of the ODBC reference."""

import ctypes
import math
import os
import random
import re
import struct
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from ctypes import byref, c_int, c_long, c_short, c_ushort, create_string_buffer
from datetime import date, datetime
from decimal import Decimal

import pyodbc
import pytest

from harness import odbc
from harness.odbc import DRIVER, NO_DATA, NTS, NULL_DATA, WITH_INFO, OdbcError, connection_string
from harness.security import Certificates, Kdc, password_of, skep_with_users
from harness.servers import Skep, free_port
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY, FIRST_SEED

pyodbc.pooling = False
MOMENT = datetime(2020, 1, 2, 3, 4, 5, 678901)
EVERY_TYPE = (
    "b BOOLEAN, i INT, l BIGINT, d DOUBLE, n DECIMAL(38,10), s STRING, x BINARY, dt DATE, ts TIMESTAMP"
)
EVERY_VALUE = (
    *(True, -7, -(2**63), -1e-300, Decimal("-1234567890123456789012345678.0123456789"), "żółw 🐝"),
    *(b"\0\xff'", date(1999, 12, 31), MOMENT),
)


@pytest.fixture(params=["server", pytest.param("hive", marks=pytest.mark.full)])
def port(request, database):
    """Of a server with an empty database."""
    server = request.getfixturevalue(request.param)
    with server.session([f"CREATE DATABASE {database}"]) as session:
        yield server.port
        session.run(f"DROP DATABASE {database} CASCADE")


@pytest.fixture
def cursor(port, database):
    connection = pyodbc.connect(connection_string(port, Schema=database))
    yield connection.cursor()
    connection.close()


@pytest.fixture
def connection(port, database):
    with odbc.Connection(connection_string(port, Schema=database)) as connection:
        yield connection


@pytest.fixture
def statement(connection):
    return connection.statement()


def rows(cursor):
    return [tuple(row) for row in cursor.fetchall()]


def state_of(call, *arguments, **options):
    with pytest.raises((pyodbc.Error, OdbcError)) as caught:
        call(*arguments, **options)
    return caught.value.args[0]


def get(statement, column, c_type, capacity=64):
    """The bytes that SQLGetData gives, and its SQLSTATE."""
    data, length = create_string_buffer(64), c_long()
    try:
        code = statement.GetData(column, c_type, data, capacity, byref(length))
    except OdbcError as error:
        return None, error.args[0]
    value = data.value if c_type == odbc.CHAR else data.raw[: length.value]
    return value, statement.diagnostic()[0] if code == WITH_INFO else None


# Connecting


def test_only_odbc_functions_are_exported():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", DRIVER], text=True).split()
    assert {"SQLConnect", "SQLConnectW"} <= set(symbols)
    assert [symbol for symbol in symbols if not symbol.startswith("SQL")] == []


# ASan stops iusql at an overlapping copy of its own.
@pytest.mark.parametrize("program", [pytest.param("isql", marks=pytest.mark.sample), "iusql"])
def test_a_data_source_in_unixodbcs_shells(program, port, database, tmp_path):
    (tmp_path / "odbcinst.ini").write_text(f"[skep]\nDriver = {DRIVER}\n")
    (tmp_path / "odbc.ini").write_text(
        f"[bees]\r\nDriver = skep\r\nHOST = 127.0.0.1\r\nport = {port}\r\n\r\nSchema = {database}\r\n"
        "AuthMech = 2\r\nSSL = 0\r\nTwoWaySSL = 0\r\nHiveServerType = 2\r\nSSP_my.Setting = honey\r\n"
    )
    sanitizers = re.findall(r"/\S+/libasan\S+", subprocess.check_output(["ldd", DRIVER], text=True))
    environment = {"ODBCSYSINI": str(tmp_path), "LD_PRELOAD": " ".join(sanitizers)}
    script = [
        "CREATE TABLE t (id INT, pay DECIMAL(5,2));",
        "INSERT INTO t VALUES (1, 1.5)",
        "SELECT *, {fn UCASE('it''s')} AS word, {d '2020-01-02'} AS since FROM t",
        "SELECT '${hiveconf:my.Setting}', current_database()",
        "help t",
        "SELECT * FROM absent",
    ]
    done = subprocess.run(
        [program, "bees", "alice", "secret", "-b", "-v", "-c", "-d|"],
        input="\n".join(script) + "\n",
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "id|pay|word|since\n1|1.50|IT'S|2020-01-02\n" in done.stdout
    assert f"honey|{database}\n" in done.stdout
    assert program == "iusql" or f"|{database}|t|pay|3|DECIMAL|5|7|2|10|1|" in done.stdout
    assert "Table not found" in done.stdout + done.stderr


@pytest.mark.parametrize(
    "keys", [{"AuthMech": 0}, {"thrifttransport": 2, "HTTPPath": "cliservice"}, {"SSL": "No"}]
)
def test_transports(server, keys):
    assert pyodbc.connect(connection_string(server.port, **keys)).execute("SELECT 7").fetchval() == 7


@pytest.mark.parametrize(
    "keys",
    [
        "SSL=maybe",
        "SSL=0;ssl=1",
        "TwoWaySSL=1",
        "UseSSL=1",
        "AuthMech=11",
        "Min_TLS=1.3",
        "PWD={s3cret",
        "s3cret",
    ],
)
def test_keys_that_cannot_be_honoured_are_refused(server, keys):
    with pytest.raises(OdbcError) as caught:
        odbc.Connection(f"{connection_string(server.port)};{keys}")
    assert caught.value.args[0] == "08001" and "s3cret" not in str(caught.value)


def test_other_connection_troubles(server):
    with odbc.Connection(connection_string(server.port, Colour="blue")) as connection:
        assert (connection.code, connection.diagnostic()[0]) == (WITH_INFO, "01S00")
    assert state_of(pyodbc.connect, connection_string(free_port())) == "08001"
    with pytest.raises(pyodbc.Error, match="absent"):
        pyodbc.connect(connection_string(server.port, Schema="absent"))


def test_tls_and_passwords(tmp_path):
    certificates = Certificates(tmp_path / "certificates")
    with skep_with_users(tmp_path / "skep", ["alice"], certificates.settings()) as server:

        def user(**keys):
            login = {"AuthMech": 3, "UID": "alice", "PWD": password_of("alice"), "SSL": 1}
            connection = pyodbc.connect(connection_string(server.port, **login | keys))
            return connection.execute("SELECT {fn USER()}").fetchval()

        assert user(TrustedCerts=certificates.authority) == "alice"
        assert user(TrustedCerts=certificates.authority, ThriftTransport=2) == "alice"
        assert user(AllowSelfSignedServerCert=1, AllowHostNameCNMismatch=1) == "alice"
        assert user(TrustedCerts=certificates.authority, SSL="") == "alice"
        assert state_of(user) == state_of(user, AllowHostNameCNMismatch=1) == "08001"
        assert state_of(user, TrustedCerts=certificates.authority, PWD="wrong;}") == "28000"


def test_kerberos(tmp_path):
    with Kdc(tmp_path / "kdc") as kdc:
        prefix = "hive.server2.authentication"
        keys = {".kerberos.keytab": str(kdc.keytab), ".kerberos.principal": kdc.SERVICE, "": "KERBEROS"}
        server = Skep(tmp_path / "skep", {prefix + key: value for key, value in keys.items()})
        server.environment = kdc.environment
        with server:
            text = connection_string(server.port, AuthMech=1, KrbHostFQDN="localhost", KrbRealm=kdc.REALM)
            environment = os.environ | kdc.client_environment("alice")
            command = ["isql", "-k", text, "-b", "-v", "-d|"]
            assert (
                subprocess.check_output(command, input=b"SELECT {fn USER()}\n", env=environment) == b"alice\n"
            )


def test_a_lost_connection_says_so(own_server):
    connection = pyodbc.connect(connection_string(own_server.port))
    own_server.stop()
    assert state_of(connection.execute, "SELECT 1") == "08S01"


def test_information(cursor, database):
    for name in (
        name for name in dir(pyodbc) if re.match("SQL_(MAX|CONVERT|SQL92|CREATE|DROP|.*_FUNCTIONS)", name)
    ):
        assert cursor.connection.getinfo(getattr(pyodbc, name)) is not None, name
    asked = [
        pyodbc.SQL_DBMS_NAME,
        pyodbc.SQL_DBMS_VER,
        pyodbc.SQL_DATABASE_NAME,
        pyodbc.SQL_IDENTIFIER_QUOTE_CHAR,
    ]
    assert [cursor.connection.getinfo(info) for info in asked] == ["Apache Hive", "04.01.0000", database, "`"]


def test_a_rollback_never_pretends(cursor):
    cursor.execute("SELECT 1").fetchall()
    cursor.rollback()
    cursor.execute("CREATE TABLE t (i INT)")
    cursor.commit()
    cursor.rollback()
    cursor.execute("WITH one AS (SELECT 1) INSERT INTO t SELECT * FROM one")
    assert state_of(cursor.rollback) == "HYC00"
    assert rows(cursor.execute("SELECT i FROM t")) == [(1,)]


def test_a_read_only_connection_changes_nothing(server):
    connection = pyodbc.connect(connection_string(server.port), readonly=True)
    assert state_of(connection.execute, "CREATE TABLE never (i INT)") == "25006"
    assert connection.execute("SHOW TABLES LIKE 'never'").fetchall() == []


# Statements and parameters


@pytest.mark.parametrize("is_array", [False, True])
def test_every_type_goes_in_and_comes_out(cursor, is_array):
    cursor.execute(f"CREATE TABLE t ({EVERY_TYPE}) STORED AS ORC")
    values = [
        (None,) * 9,
        EVERY_VALUE,
        (False, 0, 2**40, 0.1, Decimal(0), "x" * 70000, b"y" * 70000, None, None),
    ]
    cursor.fast_executemany = is_array
    if is_array:
        cursor.setinputsizes([None] * 5 + [(pyodbc.SQL_WVARCHAR, 0, 0), (pyodbc.SQL_VARBINARY, 0, 0)])
    cursor.executemany(f"INSERT INTO t VALUES ({', '.join('?' * 9)})", values)
    cursor.setinputsizes(None)
    assert rows(cursor.execute("SELECT * FROM t ORDER BY i NULLS FIRST")) == values
    assert [column[1] for column in cursor.description] == [type(value) for value in EVERY_VALUE][:6] + [
        bytearray,
        date,
        datetime,
    ]


def test_other_values(cursor):
    cursor.execute(
        "SELECT CAST(0.5 AS FLOAT), -1Y, 2S, CAST('a' AS CHAR(2)), map('k', array(1)), NULL, `é` "
        "FROM (SELECT '' `é`) t"
    )
    assert rows(cursor) == [(0.5, -1, 2, "a ", '{"k":[1]}', None, "")]
    assert cursor.description[-1][0] == "é"
    identifier = uuid.uuid4()
    cursor.execute("SELECT 2-?, ?, ?, '?' /* ? */ -- ?\nLIMIT?;", -1, -math.inf, identifier, 1)
    assert rows(cursor) == [(3, -math.inf, str(identifier), "?")]


def test_parameters_stay_text(cursor):
    pieces = [
        "'",
        '"',
        "\\",
        "--",
        "/*",
        "*/",
        "\n",
        "\r",
        "\0",
        "?",
        ";",
        "`",
        "{d ",
        "}",
        "${system:user.name}",
    ]
    pieces += ["\\u0041", "%", "_", "é", "🐝", " ", "0"]
    chance = random.Random(FIRST_SEED)
    texts = ["\\", "a -- b", *("".join(chance.choices(pieces, k=chance.randrange(8))) for _ in range(300))]
    assert rows(cursor.execute(f"SELECT {', '.join('?' * len(texts))}", texts)) == [tuple(texts)]


def test_an_array_of_rows_is_one_insert(cursor):
    cursor.execute("CREATE TABLE t (i INT, s STRING, n DECIMAL(5,2))")
    cursor.fast_executemany = True
    cursor.executemany("INSERT INTO t (n, i) VALUES (?, ?)", [(Decimal("1.25"), i) for i in range(500)])
    cursor.execute("SELECT count(DISTINCT INPUT__FILE__NAME), sum(i), sum(n) FROM t")
    assert rows(cursor) == [(1, 124750, 625)]


def test_parameter_arrays_tell_of_each_row(statement):
    statement.run("CREATE TABLE t (i INT)")
    texts, lengths = create_string_buffer(b"\0".join([b"1", b"x", b"3"])), (c_long * 3)(NTS, NTS, NTS)
    statuses, n_processed = (c_ushort * 3)(), c_long()
    statement.BindParameter(1, 1, odbc.CHAR, odbc.INTEGER, 0, 0, texts, 2, lengths)
    statement.SetStmtAttr(odbc.PARAMSET_SIZE, 3, 0)
    statement.SetStmtAttr(odbc.PARAM_STATUSES, statuses, 0)
    statement.SetStmtAttr(odbc.PARAMS_PROCESSED, byref(n_processed), 0)
    assert state_of(statement.run, "INSERT INTO t VALUES (?)") == "22018"
    assert (list(statuses), n_processed.value) == ([7, 5, 7], 2)
    statement.SetStmtAttr(odbc.PARAM_OPERATIONS, operations := (c_ushort * 3)(0, 1, 0), 0)
    for sql in ["INSERT INTO t VALUES (?)", "INSERT INTO t SELECT ? * 10"]:
        statement.run(sql)
        assert (list(statuses), n_processed.value, statement.number("RowCount")) == (
            [0, 7, 0],
            len(operations),
            2,
        )
    statement.run("SELECT sum(i) FROM t")
    statement.Fetch()
    assert get(statement, 1, odbc.CHAR) == (b"44", None)


def test_data_at_execution(statement):
    late, token = c_long(odbc.DATA_AT_EXEC), ctypes.c_void_p()
    statement.BindParameter(1, 1, odbc.WCHAR, odbc.VARCHAR, 0, 0, 11, 0, byref(late))
    statement.BindParameter(2, 1, odbc.SLONG, odbc.INTEGER, 0, 0, 22, 0, byref(late))
    assert statement.run("SELECT ?, ?") == odbc.NEED_DATA
    statement.Cancel()
    assert statement.run("SELECT ?, ?") == odbc.NEED_DATA
    assert (statement.ParamData(byref(token)), token.value) == (odbc.NEED_DATA, 11)
    text = "a🐝".encode("utf-16-le")
    statement.PutData(text[:4], 4)  # It ends inside the surrogate pair.
    statement.PutData(text[4:], 2)
    assert (statement.ParamData(byref(token)), token.value) == (odbc.NEED_DATA, 22)
    statement.PutData(byref(c_int(5)), 0)
    assert statement.ParamData(byref(token)) == odbc.SUCCESS
    statement.Fetch()
    assert [get(statement, column, odbc.CHAR)[0] for column in (1, 2)] == ["a🐝".encode(), b"5"]


def numeric(precision, scale, unscaled):
    return struct.pack("BbB", precision, scale, unscaled >= 0) + abs(unscaled).to_bytes(16, "little")


def test_parameters_are_converted_to_their_sql_types(statement):
    for c_type, data, sql_type, expected in [
        (odbc.NUMERIC, numeric(5, 2, -12345), odbc.DECIMAL, b"-123.45"),
        (odbc.UBIGINT, struct.pack("Q", 2**64 - 1), odbc.DECIMAL, b"18446744073709551615"),
        (odbc.CHAR, b" 1e2 ", odbc.INTEGER, b"100"),
        (odbc.CHAR, b"2020-01-02", odbc.TIMESTAMP, b"2020-01-02 00:00:00"),
        (odbc.CHAR, b"6869", odbc.BINARY_DATA, b"6869"),
        (odbc.FLOAT, struct.pack("f", 0.1), odbc.FLOAT, b"0.1"),
        (odbc.TIME, struct.pack("3H", 1, 2, 3), odbc.TIME, b"01:02:03"),
        (odbc.YEAR_TO_MONTH, struct.pack("ih5I", 7, 1, 1, 2, 0, 0, 0), odbc.YEAR_TO_MONTH, b"-1-2"),
        (odbc.CHAR, b"1 OR 1=1", odbc.INTEGER, "22018"),
        (odbc.CHAR, b"') --", odbc.BINARY_DATA, "22018"),
        (odbc.CHAR, b"2020-01-02' --", odbc.DATE, "22018"),
        (odbc.CHAR, b"1.5", odbc.INTEGER, "22001"),
        (odbc.CHAR, b"\xff", odbc.VARCHAR, "22021"),
        (odbc.SBIGINT, struct.pack("q", 2**31), odbc.INTEGER, "22003"),
        (odbc.DATE, struct.pack("3H", 2021, 2, 29), odbc.DATE, "22007"),
        (odbc.TIMESTAMP, struct.pack("6HI", 2020, 1, 2, 3, 0, 0, 0), odbc.DATE, "22008"),
        (odbc.DATE, struct.pack("3H", 2020, 1, 2), odbc.INTEGER, "07006"),
    ]:
        statement.BindParameter(1, 1, c_type, sql_type, 10, 0, data, 0, None)
        if isinstance(expected, str):
            assert state_of(statement.run, "SELECT ?") == expected, data
        else:
            statement.run("SELECT ?")
            statement.Fetch()
            assert get(statement, 1, odbc.CHAR) == (expected, None)
    assert state_of(statement.run, "SELECT ?, ?") == "07002"


def describe(statement, sql):
    statement.Prepare(sql.encode(), NTS)
    described = []
    for column in range(statement.number("NumResultCols", c_type=c_short)):
        name, sql_type, size, digits = create_string_buffer(64), c_short(), c_long(), c_short()
        statement.DescribeCol(column + 1, name, 64, None, byref(sql_type), byref(size), byref(digits), None)
        described.append((name.value.decode(), sql_type.value, size.value, digits.value))
    return described


def test_a_prepared_statement_is_described_and_not_run(statement):
    statement.run("CREATE TABLE t (n DECIMAL(9,2), v VARCHAR(7), ts TIMESTAMP)")
    columns = [("n", odbc.DECIMAL, 9, 2), ("v", odbc.VARCHAR, 7, 0), ("ts", odbc.TIMESTAMP, 29, 9)]
    assert describe(statement, "SELECT * FROM t WHERE n > ? ORDER BY v LIMIT ? -- last") == columns
    assert statement.number("ColAttribute", 1, 6, None, 0, None) == 11  # SQL_DESC_DISPLAY_SIZE
    assert describe(statement, "SELECT n FROM t UNION ALL SELECT n FROM t; -- both") == columns[:1]
    assert [column[0] for column in describe(statement, "SHOW TABLES")] == ["tab_name"]
    for sql in [
        "INSERT INTO t (n) VALUES (1)",
        "FROM (SELECT 1 n) s INSERT INTO t (n) SELECT n",
        "DROP TABLE t",
    ]:
        assert describe(statement, sql) == []
    statement.run("SELECT * FROM t")
    assert statement.Fetch() == NO_DATA
    statement.CloseCursor()
    assert state_of(describe, statement, "SELECT * FROM absent") == "42S02"


def test_escapes(cursor):
    start, end = "{ts '2020-01-31 10:00:00'}", "{ts '2021-03-01 09:59:58'}"
    elapsed = datetime(2021, 3, 1, 9, 59, 58) - datetime(2020, 1, 31, 10)
    expected = {
        "{d '2020-01-02'}": date(2020, 1, 2),
        "{ t '01:02:03' }": "01:02:03",
        "{fn CONCAT({fn LEFT('a,c', 2)}, {fn RIGHT('x)z', 2)})}": "a,)z",
        "{fn RIGHT('abc', 0)} || {fn RIGHT('abc', 5)}": "abc",
        "{fn INSERT('abcdef', 2, 3, '-')}": "a-ef",
        "{fn LENGTH('ab  ')} + {fn BIT_LENGTH('é')}": 18,
        "{fn POSITION('c' IN 'abc')} + {fn LOCATE('b', 'abcb', 3)}": 7,
        "{fn CHAR(65)} || {fn lcase('B')} || {fn SPACE(1)} || {fn SUBSTRING('abc', 2, 1)}": "Ab b",
        "{fn DIFFERENCE('Green', 'Greene')}": 4,
        "{fn ATAN2(1, -1)}": pytest.approx(math.atan2(1, -1)),
        "{fn ATAN2(-1, 0)} + {fn COT(1)} + {fn LOG(10)}": pytest.approx(
            -math.pi / 2 + 1 / math.tan(1) + math.log(10)
        ),
        "{fn MOD(3 + 4, -- a comment\n 4)}": 3,
        "{fn TRUNCATE(1.259, 2)}": Decimal("1.25"),
        "{fn CONVERT('12', SQL_BIGINT)}": 12,
        "{fn IFNULL(NULL, 2)}": 2,
        "{fn CURDATE()} = to_date({fn NOW()})": True,
        f"{{fn DAYNAME({start})}} || {{fn MONTHNAME({start})}}": "FridayJanuary",
        f"{{fn DAYOFYEAR({end})}} + {{fn DAYOFWEEK({start})}} + {{fn WEEK({start})}}": 60 + 6 + 5,
        f"{{fn EXTRACT(YEAR FROM {start})}}": 2020,
        f"{{fn TIMESTAMPADD(SQL_TSI_MONTH, 1, {start})}}": datetime(2020, 2, 29, 10),
        f"{{fn TIMESTAMPADD(SQL_TSI_WEEK, -1, {start})}}": datetime(2020, 1, 24, 10),
        f"{{fn TIMESTAMPADD(SQL_TSI_SECOND, 61, {start})}}": datetime(2020, 1, 31, 10, 1, 1),
        f"{{fn TIMESTAMPDIFF(SQL_TSI_SECOND, {start}, {end})}}": elapsed.total_seconds(),
        f"{{fn TIMESTAMPDIFF(SQL_TSI_SECOND, {end}, {start})}}": -elapsed.total_seconds(),
        f"{{fn TIMESTAMPDIFF(SQL_TSI_DAY, {start}, {end})}}": elapsed.days,
        f"{{fn TIMESTAMPDIFF(SQL_TSI_QUARTER, {start}, {end})}}": 4,
        "'5%' LIKE '5!%' {escape '!'} AND NOT '55' LIKE '5!%' {escape '!'}": True,
        "'!' LIKE '!!' {escape '!'}": True,
        r"'a_' LIKE 'a\_' {escape '\'} AND NOT 'ab' LIKE 'a\_' {escape '\'}": True,
        "'{fn x} it''s'": "{fn x} it's",
    }
    assert (
        dict(zip(expected, cursor.execute(f"SELECT {', '.join(expected)}").fetchone(), strict=True))
        == expected
    )
    cursor.execute(
        "SELECT {fn RIGHT(?, ?)}, 'a_' LIKE ? {escape '#'}, 'ab' LIKE ? {escape '#'}", "abc", 2, "a#_", "a#_"
    )
    assert rows(cursor) == [("bc", True, False)]
    cursor.execute(r"SELECT ? LIKE ? {escape '\'}, '1%' LIKE '_#%' ESCAPE '#'", r"a\b_", r"a\\b\_")
    assert rows(cursor) == [(True, True)]
    cursor.execute("SELECT ? LIKE ? {escape '$'}, 'a' LIKE ? ESCAPE '#'", "a${b", "a$${b", "\t")
    assert rows(cursor) == [(True, False)]
    cursor.execute("SELECT * FROM {oj (SELECT 1 a) l LEFT OUTER JOIN (SELECT 2 b) r ON a = b}")
    assert rows(cursor) == [(1, None)]


def test_garbled_escapes_are_refused_or_passed_on(server):
    pieces = [*"{}(),?'\\`\n", "{fn", "{d", "{oj", "{escape", "LIKE", "ESCAPE", "RIGHT(", "POSITION(", "IN"]
    pieces += ["CONVERT(", "''", "'!'", "'\\'", "${", "--", "/*"]
    pieces += ["INSERT INTO", "VALUES", "PARTITION", "SELECT", "LIMIT", "SET", ";", "'!%'", "1", " "]
    chance, native, n_translated = random.Random(FIRST_SEED), create_string_buffer(4096), 0
    with odbc.Connection(connection_string(server.port)) as connection:
        for _ in range(5000):
            sql = chance.choice(["", " "]).join(chance.choices(pieces, k=chance.randrange(1, 12)))
            try:
                connection.NativeSql(sql.encode(), NTS, native, len(native), None)
                n_translated += 1
            except OdbcError as error:
                assert error.args[0] in ("42000", "HYC00", "22019", "22025"), sql
        connection.NativeSql(b"SELECT {fn LEFT(?, 2)};", NTS, native, len(native), None)
    assert n_translated and native.value == b"SELECT substr(?, 1, 2)"


def test_errors(cursor):
    for sql, state in [
        ("SELECT * FROM absent", "42S02"),
        ("SELEC 1", "42000"),
        ("SELECT {fn ABS(1", "42000"),
        ("SELECT {nonsense}", "42000"),
        ("{call p(1)}", "HYC00"),
        ("SELECT 'a' LIKE '!%' || '%' {escape '!'}", "HYC00"),
        ("SELECT " + "{fn ABS(" * 5000, "54000"),
        ("SELECT " + "{fn RIGHT(" * 60 + "'a'" + ", 1)}" * 60, "54000"),
    ]:
        assert state_of(cursor.execute, sql) == state, sql[:40]
    assert not state_of(cursor.execute, "SELECT assert_true(rand() > 2)").startswith("08")
    cursor.execute("SET my.key=what's {this}?")
    assert rows(cursor.execute("SET my.key")) == [("my.key=what's {this}?",)]


def test_cancel_and_timeout(server, session, database):
    session.run(CREATE_THOUSAND)
    connection = pyodbc.connect(connection_string(server.port, Schema=database, RowsFetchedPerBlock=10))
    other, cursor = connection.execute("SELECT n FROM thousand"), connection.cursor()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(cursor.execute, ENDLESS_QUERY)
        while not wait([running], timeout=0.1).done:
            cursor.cancel()
    assert state_of(running.result) == "HY008"
    assert len(other.fetchall()) == 1000
    connection.timeout = 1
    started = time.monotonic()
    assert state_of(connection.execute, ENDLESS_QUERY) == "HYT00"
    assert time.monotonic() - started >= 1
    assert cursor.execute("SELECT 1").fetchval() == 1


# Results


def test_conversions_of_results(statement):
    pack = struct.pack
    stamp = "TIMESTAMP '2020-01-02 03:04:05.123456789'"
    cases = [
        ("true", odbc.CHAR, 64, b"1", None),
        ("300", odbc.STINYINT, 0, None, "22003"),
        ("-1", odbc.UBIGINT, 0, None, "22003"),
        ("2", odbc.BIT, 0, None, "22003"),
        ("0.5", odbc.BIT, 0, b"\0", "01S07"),
        ("-2.9D", odbc.SSHORT, 0, pack("h", -2), "01S07"),
        ("1e19", odbc.SBIGINT, 0, None, "22003"),
        ("1e300", odbc.FLOAT, 0, None, "22003"),
        ("1.25", odbc.DOUBLE, 0, pack("d", 1.25), None),
        ("' 12 '", odbc.SLONG, 0, pack("i", 12), None),
        ("'12x'", odbc.SLONG, 0, None, "22018"),
        ("'18446744073709551615'", odbc.UBIGINT, 0, b"\xff" * 8, None),
        ("123.456", odbc.CHAR, 6, b"123.4", "01004"),
        ("123.456", odbc.CHAR, 3, None, "22003"),
        ("123.456", odbc.NUMERIC, 0, numeric(38, 0, 123), "01S07"),
        ("CAST(0.1 AS FLOAT)", odbc.CHAR, 64, b"0.1", None),
        ("7S", odbc.BINARY_DATA, 64, pack("h", 7), None),
        ("7L", odbc.DEFAULT, 64, pack("q", 7), None),
        ("unhex('00FF')", odbc.CHAR, 64, b"00FF", None),
        ("unhex('01')", odbc.SLONG, 0, None, "07006"),
        (stamp, odbc.TIMESTAMP, 0, pack("6HI", 2020, 1, 2, 3, 4, 5, 123456789), None),
        (stamp, odbc.DATE, 0, pack("3H", 2020, 1, 2), "01S07"),
        (stamp, odbc.TIME, 0, pack("3H", 3, 4, 5), "01S07"),
        (stamp, odbc.CHAR, 19, None, "22003"),
        ("DATE '0001-02-03'", odbc.TIMESTAMP, 0, pack("6HI", 1, 2, 3, 0, 0, 0, 0), None),
        ("DATE '2020-01-02'", odbc.DOUBLE, 0, None, "07006"),
        ("'2020-02-30'", odbc.DATE, 0, None, "22018"),
        (f"'{uuid.NAMESPACE_DNS}'", odbc.GUID, 0, uuid.NAMESPACE_DNS.bytes_le, None),
        (
            "INTERVAL '-1 2:03:04.5' DAY TO SECOND",
            odbc.DAY_TO_SECOND,
            0,
            pack("ih5I", 10, 1, 1, 2, 3, 4, 500000),
            None,
        ),
    ]
    statement.run(f"SELECT {', '.join(case[0] for case in cases)}, 123.456, NULL")
    statement.Fetch()
    for column, (sql, c_type, capacity, *expected) in enumerate(cases, start=1):
        assert list(get(statement, column, c_type, capacity)) == expected, (sql, c_type)
    bindings = statement.descriptor(odbc.APP_ROW_DESC)
    for field, value in [(1002, odbc.NUMERIC), (1005, 9), (1006, 4)]:  # type, precision, scale
        bindings.SetDescField(len(cases) + 1, field, value, 0)
    assert get(statement, len(cases) + 1, odbc.ARD_TYPE) == (numeric(9, 4, 1234560), None)
    assert state_of(statement.GetData, len(cases) + 2, odbc.CHAR, create_string_buffer(8), 8, None) == "22002"


@pytest.mark.parametrize(
    ("c_type", "encoding", "n_terminator"),
    [(odbc.CHAR, "utf-8", 1), (odbc.WCHAR, "utf-16-le", 2), (odbc.BINARY_DATA, "utf-8", 0)],
)
def test_a_value_in_pieces(statement, c_type, encoding, n_terminator):
    statement.run("SELECT repeat('aé🐝', 9)")
    statement.Fetch()
    whole, received, data, length = ("aé🐝" * 9).encode(encoding), b"", create_string_buffer(8), c_long()
    while (code := statement.GetData(1, c_type, data, 8, byref(length))) != NO_DATA:
        assert length.value == len(whole) - len(received)
        received += data.raw[: min(length.value, 8 - n_terminator)]
        assert (code == WITH_INFO) == (received != whole)
    assert received == whole


NUMBERS = (
    "SELECT pos, if(pos % 3 = 0, NULL, concat('v', pos)) FROM (SELECT posexplode(split(space(999), ' '))) t"
)


class Row(ctypes.Structure):
    _pack_ = 1
    _layout_ = "ms"
    _fields_ = (("text", ctypes.c_char * 5), ("number", c_int), ("length", c_long))


@pytest.mark.parametrize("is_row_wise", [False, True])
def test_block_cursors(port, is_row_wise):
    size, n_fetched, received = 300, c_long(), []
    block, statuses, offset = (Row * (size + 1))(), (c_ushort * size)(), c_long(ctypes.sizeof(Row))
    numbers, texts, lengths = (c_int * size)(), (ctypes.c_char * 5 * size)(), (c_long * size)()
    with odbc.Connection(connection_string(port, RowsFetchedPerBlock=128)) as connection:
        statement = connection.statement()
        statement.SetStmtAttr(odbc.ROW_ARRAY_SIZE, size, 0)
        statement.SetStmtAttr(odbc.ROWS_FETCHED, byref(n_fetched), 0)
        statement.SetStmtAttr(odbc.ROW_STATUSES, statuses, 0)
        if is_row_wise:
            statement.SetStmtAttr(odbc.ROW_BIND_TYPE, ctypes.sizeof(Row), 0)
            statement.SetStmtAttr(odbc.ROW_BIND_OFFSET, byref(offset), 0)
            numbers, texts, lengths = (
                byref(block, field.offset) for field in (Row.number, Row.text, Row.length)
            )
        statement.BindCol(1, odbc.SLONG, numbers, 0, None)
        statement.BindCol(2, odbc.CHAR, texts, 5, lengths)
        statement.run(NUMBERS)
        while statement.Fetch() != NO_DATA:
            assert list(statuses) == [0] * n_fetched.value + [3] * (size - n_fetched.value)
            for i in range(n_fetched.value):
                row = block[i + 1] if is_row_wise else Row(texts[i].value, numbers[i], lengths[i])
                received.append((row.number, None if row.length == NULL_DATA else row.text))
        assert connection.count_in_blocks(NUMBERS) == 1000
    assert received == [(i, b"v%d" % i if i % 3 else None) for i in range(1000)]


def test_a_rowset_tells_of_each_row_and_stops_at_max_rows(statement):
    small, texts, lengths = (ctypes.c_byte * 200)(), create_string_buffer(600), (c_long * 200)()
    statement.SetStmtAttr(odbc.ROW_ARRAY_SIZE, 200, 0)
    statement.SetStmtAttr(odbc.ROW_STATUSES, statuses := (c_ushort * 200)(), 0)
    statement.SetStmtAttr(odbc.MAX_ROWS, 130, 0)
    assert statement.SetStmtAttr(odbc.CURSOR_TYPE, 3, 0) == WITH_INFO
    statement.BindCol(1, odbc.STINYINT, small, 0, None)
    statement.BindCol(2, odbc.CHAR, texts, 3, lengths)
    statement.run(NUMBERS)
    assert (statement.Fetch(), statement.diagnostic()[0]) == (WITH_INFO, "22003")
    assert list(statuses) == [6 if i >= 10 and i % 3 else 0 for i in range(128)] + [5] * 2 + [3] * 70
    assert statement.Fetch() == NO_DATA


def test_a_descriptor_of_the_applications_own(connection, statement):
    own, value = odbc.Handle(odbc.DESCRIPTOR, connection), c_int()
    statement.BindCol(1, odbc.SLONG, byref(value), 0, None)
    statement.descriptor(odbc.APP_ROW_DESC).CopyDesc(own.pointer)
    statement.FreeStmt(2)  # SQL_UNBIND
    statement.SetStmtAttr(odbc.APP_ROW_DESC, own.pointer, 0)
    statement.run(NUMBERS + " WHERE pos > 6")
    assert (statement.Fetch(), value.value) == (odbc.SUCCESS, 7)
    statement.SetStmtAttr(odbc.APP_ROW_DESC, None, 0)
    own.free()
    assert (statement.Fetch(), value.value) == (odbc.SUCCESS, 7)
    assert state_of(statement.descriptor(odbc.IMP_ROW_DESC).SetDescField, 1, 1002, odbc.CHAR, 0) == "HY016"


# The catalog


def test_tables_and_columns(cursor, database):
    cursor.execute(
        "CREATE TABLE a_b (n DECIMAL(9,2) COMMENT 'pay', c CHAR(3), l ARRAY<INT>) PARTITIONED BY (d DATE)"
    )
    cursor.execute("CREATE VIEW aab AS SELECT 1 AS i")
    table, view = (None, database, "a_b", "TABLE", None), (None, database, "aab", "VIEW", None)
    assert rows(cursor.tables(schema=database, table="A_B")) == [table, view]
    names = [column[0] for column in cursor.description]
    assert names == ["table_cat", "table_schem", "table_name", "table_type", "remarks"]
    assert rows(cursor.tables(schema=database, table=r"a\_b")) == [table]
    assert rows(cursor.tables(schema=database, tableType="'VIEW', 'SYNONYM'")) == [view]
    assert rows(cursor.tables(schema=database, table="a.b")) == rows(cursor.tables(table="(*")) == []
    assert (None, database, None, None, None) in rows(cursor.tables(catalog="", schema="%", table=""))
    assert (None, None, None, "VIEW", None) in rows(
        cursor.tables(catalog="", schema="", table="", tableType="%")
    )
    columns = cursor.columns(schema=database, table=r"a\_b").fetchall()
    assert tuple(columns[0])[3:] == ("n", 3, "DECIMAL", 9, 11, 2, 10, 1, "pay", None, 3, None, None, 1, "YES")
    assert [
        (c.column_name, c.data_type, c.type_name, c.column_size, c.sql_datetime_sub) for c in columns[1:]
    ] == [
        ("c", odbc.CHAR, "CHAR", 3, None),
        ("l", odbc.VARCHAR, "array<int>", 32767, None),
        ("d", odbc.DATE, "DATE", 10, 1),
    ]


def test_keys(cursor, database):
    cursor.execute("CREATE TABLE p (a INT, b INT, CONSTRAINT pk PRIMARY KEY (b, a) DISABLE NOVALIDATE)")
    cursor.execute(
        "CREATE TABLE c (x INT, y INT, CONSTRAINT fk FOREIGN KEY (x, y) "
        "REFERENCES p (b, a) DISABLE NOVALIDATE)"
    )
    assert rows(cursor.primaryKeys("P")) == [
        (None, database, "p", "b", 1, "pk"),
        (None, database, "p", "a", 2, "pk"),
    ]
    for names in [{"table": "p"}, {"foreignTable": "c", "foreignSchema": database}]:
        keys = [
            (key.pkcolumn_name, key.fkcolumn_name, key.key_seq, key.fk_name)
            for key in cursor.foreignKeys(**names)
        ]
        assert keys == [("b", "x", 1, "fk"), ("a", "y", 2, "fk")]
    for call, n_columns in [
        (cursor.statistics, 13),
        (cursor.rowIdColumns, 8),
        (cursor.procedures, 8),
        (cursor.procedureColumns, 19),
    ]:
        assert (call("p").fetchall(), len(cursor.description)) == ([], n_columns)


def test_each_listed_type_can_be_declared(cursor):
    types = cursor.getTypeInfo().fetchall()
    assert len(cursor.description) == 19 and [t.data_type for t in types] == sorted(
        t.data_type for t in types
    )
    declared = [
        f"c{i} {t.type_name}{f'({t.column_size})' if t.create_params else ''}" for i, t in enumerate(types)
    ]
    cursor.execute(f"CREATE TABLE every_type ({', '.join(declared)})")
    assert [column[3] for column in cursor.execute("SELECT * FROM every_type").description] == [
        t.column_size for t in types
    ]
