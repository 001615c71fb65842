"""The life of native functions: creating and listing them, their types, their errors, and replacing them."""

import re
import shutil
import sqlite3
import time
from pathlib import Path

import pytest
from TCLIService import ttypes

from harness.client import SqlError, connect
from harness.native import MANUAL_LIBRARY, PROBES, build, definitions, manual_block
from harness.security import User, denied, skep_with_users
from harness.servers import RESULT_CACHE

SETTLE_SECONDS = 0.03  # Nothing is cached about a file that changed in the last 20 ms.
VALUES = [
    "true",
    "-127Y",
    "32767S",
    "-7",
    "9223372036854775807L",
    "CAST(0.1 AS FLOAT)",
    "1e300",
    "-1234567.89BD",
    "99999999999999999999999999999999999.999BD",
    "''",
    "'longer than twelve bytes, é'",
    "CAST('ab' AS CHAR(4))",
    "CAST('ab' AS VARCHAR(4))",
    "unhex('00ff')",
    "DATE '0001-01-01'",
    "TIMESTAMP '1969-12-31 23:59:59.000000001'",
    "TIMESTAMP '9999-12-31 23:59:59.999999999'",
    "array(1, NULL, 3)",
    "map('a', array(1.5, 2), 'b', NULL)",
    "array(named_struct('n', 1, 'tags', array('x', 'y')), NULL, named_struct('n', 2, 'tags', array('z')))",
]


def fails(session, sql, saying):
    with pytest.raises(SqlError, match=saying) as caught:
        session.run(sql)
    return caught.value


@pytest.mark.sample
def test_the_manuals_example(session, example):
    script = manual_block("sql").replace(MANUAL_LIBRARY, str(example))
    steps = re.findall(r"^(.*); *(?:-- (.*))?$", script, re.MULTILINE)
    assert len(steps) == script.count(";")
    for sql, expected in steps:
        assert session.column(sql) == ([expected] if expected else [])


@pytest.mark.sample
def test_every_type_passes_through(session, probes):
    session.run(*definitions(probes, "same", "same_or_null", "layout"))
    columns = ", ".join(f"if(i % 3 = 0, NULL, {value}) AS c{n}" for n, value in enumerate(VALUES))
    rows = f"(SELECT {columns} FROM (SELECT explode(array(1, 2, 3, 4)) AS i) numbers) t"
    for source, arguments in (rows, [f"c{n}" for n in range(len(VALUES))]), ("(SELECT 1) t", VALUES):
        expected = session.execute(f"SELECT {', '.join(arguments)} FROM {source}")
        for name in "same", "same_or_null":
            found = session.execute(f"SELECT {', '.join(f'{name}({x})' for x in arguments)} FROM {source}")
            assert (found.types, found.rows) == (expected.types, expected.rows)
    times = "DATE '1970-02-01', TIMESTAMP '1969-12-31 23:59:58.25'"
    assert session.value(f"SELECT layout(true, 2, 1.5, {times})") == "1 2 150 31 -2 250000000"


def test_constants_files_and_any_number_of_arguments(session, probes, tmp_path):
    (tmp_path / "factor").write_text("100\n")
    session.run(
        *definitions(probes, "scaled"),
        f"CREATE TEMPORARY FUNCTION more AS 'scaled' USING FILE '{probes}', FILE 'file://{tmp_path}/factor'",
    )
    sql = "SELECT scaled(1 + 1, n), scaled(3, n, n, 1), more(2, n) FROM (SELECT explode(array(5)) AS n) t"
    assert session.execute(sql).rows == [("10", "33", "1000")]
    refusal = fails(session, sql.replace("1 + 1", "n"), "1:7.*Function scaled: the factor must be a constant")
    assert refusal.number == 10014


def test_calls_are_not_merged_or_moved(session, example, probes):
    session.run(*definitions(probes, "ticket", "series", "crash"), *definitions(example, "weighted_mean"))
    rows = "(SELECT series(5000)) t"
    tickets = f"(SELECT ticket() AS a, ticket() AS b FROM {rows}) u"
    assert session.value(f"SELECT count(DISTINCT a) FROM {tickets} WHERE a <> b AND a = a") == "5000"
    assert session.value(f"SELECT count(*) FROM {rows} WHERE i < 0 AND crash() = 1") == "0"
    assert session.value(f"SELECT max(if(i < 0, crash(), 2)) FROM {rows}") == "2"
    assert session.column("SELECT series(1000000000000) LIMIT 2") == ["0", "1"]


def test_a_call_can_be_the_key_of_a_join(session, probes):
    session.run(*definitions(probes, "same", "series"), "CREATE TABLE t AS SELECT series(100)")
    for join in "t a JOIN t b ON", "t a, t b WHERE":
        sql = f"SELECT count(*) FROM {join} same(a.i) = b.i AND same(b.i) < 10"
        assert session.value(sql) == "10"
        assert any(re.search(r"keys: .*same\(", line) for line in session.column(f"EXPLAIN {sql}"))


def test_a_constraint_that_calls_one_does_not_stop_compaction(session, probes):
    session.run(
        *definitions(probes, "same", temporary=False),
        "CREATE TABLE t (n INT CHECK (same(n) > 0)) STORED AS ORC TBLPROPERTIES ('transactional' = 'true')",
        "INSERT INTO t VALUES (1)",
        "UPDATE t SET n = same(n) + 1",
        "ALTER TABLE t COMPACT 'major' AND WAIT",
    )
    assert "/base_" in session.value("SELECT INPUT__FILE__NAME FROM t WHERE n = 2")


def test_the_name_of_a_built_in_function(session, probes):
    session.run(*(f"CREATE TEMPORARY FUNCTION {n} AS 'debt' USING FILE '{probes}'" for n in ("avg", "abs")))
    assert session.execute("SELECT avg(n), abs(n) FROM (VALUES (4), (6)) t (n)").rows == [("-2", "-2")]


@pytest.mark.sample
def test_permanent_functions(server, session, database, example):
    session.run(
        *definitions(example, "distance", "weighted_mean", "words", temporary=False),
        "CREATE VIEW v AS SELECT weighted_mean(distance(place, 4), 1) AS m FROM (SELECT words('   a')) t",
        "CREATE VIEW default.native_view AS SELECT distance(6, 8) AS d",
        "CREATE TABLE t (x INT CHECK (distance(x, 0) < 9), d DOUBLE)",
        "INSERT INTO t SELECT 1, distance(3, 4)",
    )
    fails(session, "INSERT INTO t VALUES (9, 0)", "constraint")
    fails(session, definitions(example, "words", temporary=False)[0], "already exists")
    name = f"{database}.distance"
    with server.session() as other:
        assert other.value(f"SELECT {name}(5, 12) + m + d FROM {database}.v, native_view") == "28.0"
        other.run("DROP VIEW native_view", "RELOAD FUNCTIONS")
        fails(other, "SELECT distance(5, 12)", "Invalid function")
        assert other.column(f"SHOW FUNCTIONS LIKE '{database}.d%'") == [name]
        assert other.column(f"DESCRIBE FUNCTION EXTENDED {name}") == [
            f"{name}(x, y) - How far a point is from the origin.",
            "Function class:distance",
            "Function type:PERSISTENT",
            f"Resource:file:{example}",
        ]
    assert f"{name}(" in "".join(session.column("EXPLAIN SELECT distance(x, 1) FROM t"))
    with connect(server.port) as connection:
        cursor = connection.cursor()
        request = ttypes.TGetFunctionsReq(connection.sessionHandle, functionName=f"{database}.d%")
        cursor._operationHandle = connection.client.GetFunctions(request).operationHandle
        cursor._state = cursor._STATE_RUNNING
        assert [row[2] for row in cursor.fetchall()] == [name]

    def stored():
        with sqlite3.connect(server.home / "metastore.db") as store:
            sql = "SELECT RESOURCE_TYPE, INTEGER_IDX FROM FUNC_RU WHERE RESOURCE_URI = ?"
            return store.execute(sql, [f"file:{example}"]).fetchall()

    assert stored() == [(2, 0)] * 3
    session.run("DROP FUNCTION distance")
    assert stored() == [(2, 0)] * 2
    fails(session, "SELECT * FROM v", "Invalid function")


@pytest.mark.sample
def test_what_cannot_be_created(session, probes, tmp_path):
    (tmp_path / "text.so").write_text("no library\n" * 10)
    for symbol, library, saying in [
        ("same", tmp_path / "absent.so", "absent.so does not exist"),
        ("same", tmp_path, "cannot read"),
        ("same", tmp_path / "text.so", "cannot load .*text.so as a shared library: invalid ELF header"),
        ("absent", probes, "libprobes.so exports no symbol absent"),
        ("from_the_future", probes, "built with version 2 of skep_function.h, and this skep knows version 1"),
        ("mere_code", probes, "is not a SkepUdf"),
        ("mere_data", probes, "is not a SkepUdf"),
        ("no_shape", probes, "must set evaluate; or"),
    ]:
        fails(session, f"CREATE FUNCTION f AS '{symbol}' USING FILE '{library}'", saying)
    assert session.column("DESCRIBE FUNCTION f") == ["Function 'f' does not exist."]


@pytest.mark.sample
def test_errors(session, example, probes):
    session.run(
        *definitions(example, "distance", "weighted_mean", "words"),
        *definitions(probes, "same", "silent", "greedy", "huge", "stuck", "astray", "no_columns", "no_type"),
    )
    for call, number, saying in [
        ("distance(1)", 10015, r"Function distance: it takes \(double, double\), and got 1 argument"),
        ("distance(1, array(2))", 10016, "argument 2 must be double, not array<int>"),
        ("distance(DISTINCT 1, 2)", 40000, "is not an aggregate"),
        ("distance(1, 2) OVER ()", 40000, "neither an aggregate nor a window function"),
        ("1 FROM (SELECT 1) t LATERAL VIEW distance(1, 2) v", 40000, "is not a table function"),
        ("1 + words('a')", 10081, "UDTF's are not supported outside"),
        ("1 FROM (SELECT 1) t WHERE weighted_mean(1, 1) > 0", 10128, "Not yet supported place"),
        ("weighted_mean(1, -2)", 40000, "Function weighted_mean: the weight -2 is negative"),
        ("same(INTERVAL 1 DAY)", 40000, "interval_day_time is not supported in a native function"),
        ("silent()", 40000, "Function silent: it failed, and gave no reason"),
        ("greedy()", 40000, "may allocate at most"),
        ("huge(1.5)", 40000, r"no decimal\(2,1\)"),
        ("huge(current_date)", 40000, "no date"),
        ("huge(current_timestamp)", 40000, "no timestamp"),
        ("huge('a')", 40000, "strings of at most"),
        ("huge(array(1))", 40000, "beyond the elements that it reserved"),
        ("stuck()", 40000, "neither made a row nor moved on"),
        ("astray()", 40000, "sources are out of order"),
        ("no_columns()", 40000, "must be a struct"),
        ("no_type()", 40000, "Invalid type 'integer32'"),
    ]:
        assert fails(session, f"SELECT {call}", saying).number == number
    session.run("CREATE TABLE p (n INT) PARTITIONED BY (k DOUBLE)")
    fails(session, "ALTER TABLE p ADD PARTITION (k = distance(3, 4))", "constant")


def test_only_a_worker_is_lost(own_server, probes):
    with own_server.session(definitions(probes, "crash", "crash_early", "forever", "answer")) as session:
        fails(session, "SELECT crash()", "Function crash may have crashed: .* signal 6")
        fails(session, "SELECT crash_early()", "Function crash_early may have crashed: .* signal 6")
        session.run("SET hive.query.timeout.seconds=300ms")
        fails(session, "SELECT forever()", "timed out")
        session.run("RESET hive.query.timeout.seconds")
        assert session.value("SELECT answer(0)") == "1"
        has_loaded = [
            "skep-function" in Path(f"/proc/{pid}/maps").read_text()
            for pid in (own_server.process.pid, *own_server.workers())
        ]
    assert not has_loaded[0] and any(has_loaded)


@pytest.mark.sample
def test_a_replaced_library_is_used_at_once(session, probes, tmp_path):
    """The second cannot be unloaded, as with much C++."""
    second = build(PROBES, tmp_path / "second.so", "-O0", "-DANSWER=2", "-Wl,-z,nodelete")
    library = shutil.copy(probes, tmp_path / "library.so")
    sql = "SELECT n, max(answer(n)) AS a FROM t GROUP BY n"
    session.run(
        *definitions(library, "answer", temporary=False),
        "CREATE TABLE t STORED AS ORC TBLPROPERTIES ('transactional' = 'true') AS SELECT 7 AS n",
        f"CREATE MATERIALIZED VIEW m AS {sql}",
        f"SET {RESULT_CACHE}=true",
    )
    for source, answer in [(second, "2"), (probes, "1")] * 2:
        shutil.copy(source, library)
        for _ in range(2):
            assert session.execute(sql).rows == [("7", answer)]
            time.sleep(SETTLE_SECONDS)
    shutil.copy(second, library)
    session.run("INSERT INTO t VALUES (8)", "ALTER MATERIALIZED VIEW m REBUILD")
    assert session.column("SELECT a FROM m") == ["2", "2"]
    library.unlink()
    fails(session, sql, "library.so does not exist")
    assert session.value("SELECT max(n) FROM t") == "8"
    session.run("DROP FUNCTION answer", "DROP MATERIALIZED VIEW m")


def test_loading_code_needs_the_admin_role(example, tmp_path):
    with skep_with_users(tmp_path, ["admin", "bob"]) as server:
        admin, bob = User(server, "admin"), User(server, "bob")
        [permanent] = definitions(example, "distance", temporary=False)
        reflect = "('java.lang.Math', 'abs', 1)"
        denied(admin, permanent)
        denied(bob, permanent, f"EXPLAIN {permanent}", *definitions(example, "distance"))
        denied(
            bob, f"SELECT reflect{reflect}", f"SELECT java_method{reflect}", "SELECT reflect2('a', 'length')"
        )
        admin("SET ROLE admin", permanent)
        assert bob("SELECT distance(3, 4)") == [(5.0,)]
        denied(bob, "DROP FUNCTION distance")
