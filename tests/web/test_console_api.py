"""The console's API on a server without passwords: statements, downloads, the catalog, history, metrics."""

import csv
import io
import re
import signal
import socket
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness.client import SqlError, connect
from harness.console import Console, Refusal, eventually
from harness.servers import MariaDb, Skep
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

pytestmark = pytest.mark.sample
IN_ORDER = "SELECT a.n * 1000 + b.n AS n, 'é' AS e FROM thousand a, thousand b WHERE a.n < 30 ORDER BY n"


def parse_csv(reply):
    return list(csv.reader(io.StringIO(reply.body.decode("utf-8-sig"), newline=""), strict=True))


def metrics(console):
    reply = console.request("GET", "/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    families = list(text_string_to_metric_families(reply.body.decode()))
    assert all(family.type != "unknown" and family.documentation for family in families)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_values_are_exact_text(console):
    values = {
        "9223372036854775807": "9223372036854775807",
        "CAST(-1.5 AS DECIMAL(38,2))": "-1.50",
        "NULL": None,
        "''": "",
        "DATE '2024-02-29'": "2024-02-29",
        "map('k', array(1, NULL))": '{"k":[1,null]}',
        "unhex('00FF')": "00FF",
        "'<b>😀</b>'": "<b>😀</b>",
        "repeat('€', 5000)": "€" * 3333 + "…",
    }
    assert console.rows(f"SELECT {', '.join(values)}") == [list(values.values())]


def test_bytes_that_are_not_utf8(console, tmp_path):
    (tmp_path / "data").write_bytes(b"a\xffb\n")
    console.run(f"CREATE EXTERNAL TABLE t (s STRING) LOCATION '{tmp_path}'")
    assert console.rows("SELECT s FROM t") == parse_csv(console.csv("SELECT s FROM t"))[1:] == [["a\ufffdb"]]


def test_rows_are_read_from_anywhere(console):
    console.run(CREATE_THOUSAND)
    done = console.run(IN_ORDER)
    assert (done["rows"], done["columns"][0]) == (30000, {"name": "n", "type": "int", "is_number": True})
    for offset, limit in [(4000, 5000), (0, 3), (29998, 10), (8192, 1), (30000, 5), (2**63 - 1, 5)]:
        page = console.get("statement/rows", statement=done["statement"], offset=offset, limit=limit)
        assert page["rows"] == [[str(n), "é"] for n in range(offset, min(offset + limit, 30000))]


def test_a_session_keeps_its_state(console, server):
    console.run("SET hivevar:x=7")
    assert console.run("CREATE TEMPORARY TABLE t AS SELECT ${x} AS n")["rows"] == 1
    assert console.rows("SELECT n FROM t") == [["7"]]
    other = Console(server.port)
    assert other.rows("SELECT '${x}'") == [["${x}"]]
    other.post("session/close", session=other.session)
    with pytest.raises(Refusal, match="Invalid SessionHandle"):
        other.run("SELECT 1")


def test_mistakes_are_named(console):
    with pytest.raises(Refusal, match=r"400 .*Line 2:5 Table not found 'absent'"):
        console.run("SELECT *\nFROM absent")
    with pytest.raises(Refusal, match="is not UTF-8 at byte 8"):
        console.post("statement/run", b"SELECT '\xff'", session=console.session)
    with pytest.raises(Refusal, match="not finished with rows"):
        console.csv("CREATE TABLE t (n INT)")
    with pytest.raises(Refusal, match="'offset' is not a count"):
        console.get("statement/rows", statement=console.run("SELECT 1")["statement"], offset=-1)
    with pytest.raises(Refusal, match="'database' is missing"):
        console.look("table")
    with pytest.raises(Refusal, match="404 .*Table not found"):
        console.look("table", database="default", table="`; --")
    for handle in ["", "0" * 64, "z" * 64, "0" * 63]:
        with pytest.raises(Refusal, match="Invalid OperationHandle"):
            console.get("statement", statement=handle)
    assert console.request("GET", "/../etc/passwd").status == 404


def test_a_download_is_streamed_whole(console):
    console.run(CREATE_THOUSAND)
    reply = console.csv(IN_ORDER)
    assert reply.headers["Transfer-Encoding"] == "chunked"
    assert re.fullmatch(r'attachment; filename="[\w-]+\.csv"', reply.headers["Content-Disposition"])
    assert parse_csv(reply) == [["n", "e"], *([str(n), "é"] for n in range(30000))]
    assert parse_csv(console.csv("SELECT n FROM thousand WHERE n < 0")) == [["n"]]
    assert parse_csv(console.csv("SELECT NULL AS n")) == [["n"], [""]]


def test_a_download_over_http_1_0(console):
    path = f"/api/statement/csv?statement={console.run('SELECT 7 AS n')['statement']}"
    with socket.create_connection(("127.0.0.1", console.port)) as peer:
        peer.sendall(f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        assert peer.makefile("rb").read().decode().endswith("\r\n\r\n\ufeffn\r\n7\r\n")


def test_a_download_holds_no_formula(console):
    formulas = [
        "=1+1",
        "+1",
        "-1+2",
        "-A1",
        "@SUM(1)",
        "\t=1",
        "\r=1",
        " =1",
        "\ufeff=1",
        "＝1",
        '="a",1',
        "-",
    ]
    plain = ["-5", "-1.5E-7", "a=1", 'say "hi"', "a,=1", "a\n=1", "a;=1", "'", ""]
    texts = ", ".join(f"decode(unhex('{text.encode().hex()}'), 'UTF-8')" for text in formulas + plain)
    reply = console.csv(f"SELECT -7 AS `=name`, CAST(-0.25 AS DECIMAL(5,2)), -1e300, {texts}")
    heading, row = parse_csv(reply)
    assert heading[0] == "'=name"
    assert row == ["-7", "-0.25", "-1.0E300", *(f"'{text}" for text in formulas), *plain]
    assert b'"a;=1"' in reply.body


def test_the_catalog(console, session, database):
    session.run(
        "CREATE TABLE t (n INT COMMENT 'A number') PARTITIONED BY (k INT) STORED AS ORC",
        CREATE_THOUSAND,
        "INSERT INTO t PARTITION (k) SELECT n, n % 250 FROM thousand",
        "CREATE VIEW v AS SELECT n FROM t",
    )
    assert database in console.look("databases")["databases"]
    tables = console.look("tables", database=database)["tables"]
    assert [table["name"] for table in tables] == ["t", "thousand", "v"]
    name = {"database": database, "table": "t"}
    about = console.look("table", **name)
    assert (about["format"], about["rows"], about["partitions"]) == ("ORC", 1000, 250)
    assert [tuple(column.values()) for column in about["columns"]] == [
        ("n", "int", "A number", False),
        ("k", "int", None, True),
    ]

    def whole(path):
        return [item for offset in (0, 200) for item in console.look(path, offset=offset, **name)["items"]]

    assert {p["name"]: p["rows"] for p in whole("table/partitions")} == {f"k={k}": 4 for k in range(250)}
    folder = Path(about["location"].removeprefix("file:"))
    on_disk = {str(path): path.stat().st_size for path in folder.glob("k=*/[!._]*")}
    assert {file["path"]: file["bytes"] for file in whole("table/files")} == on_disk
    assert console.look("table/files", partition="k=1", **name)["total"] == 1
    of_n, of_k = console.look("table/statistics", **name)["items"]
    assert (of_n["min"], of_n["max"], of_n["num_nulls"], of_k["max"]) == ("0", "999", "0", "249")

    name["table"] = "v"
    assert console.look("table", **name)["query"] == "SELECT n FROM t"
    assert whole("table/files") == whole("table/partitions") == []
    assert "min" not in whole("table/statistics")[0]


def test_a_transactional_tables_files_include_its_deletes(console, session, database):
    session.run(
        "CREATE TABLE t (n INT) STORED AS ORC TBLPROPERTIES ('transactional'='true')",
        "INSERT INTO t VALUES (1), (2)",
        "DELETE FROM t WHERE n = 1",
    )
    files = console.look("table/files", database=database, table="t")["items"]
    assert [Path(file["path"]).parent.name.partition("_0")[0] for file in files] == ["delta", "delete_delta"]


def test_the_plans_of_statements_that_rewrite_files(console):
    console.run("CREATE TABLE t (n INT) STORED AS ORC")
    for n in range(2):
        console.run(f"INSERT INTO t VALUES ({n})")
    (plan,) = console.get("query", id=console.run("ALTER TABLE t CONCATENATE")["id"])["plans"]
    assert (plan["operators"][-1]["name"], plan["operators"][-1]["rows"]) == ("TableScan", 2)


@pytest.mark.parametrize("n_workers", [1, 2])
def test_another_clients_query_keeps_its_plan_and_counts(console, session, database, n_workers):
    sql = f"SELECT n % 7, count(*) FROM {database}.thousand WHERE n < 300 GROUP BY n % 7"
    session.run(CREATE_THOUSAND, f"SET skep.exec.workers.per.query={n_workers}", sql)
    query = console.find_query(sql)
    assert (query["user"], query["state"], query["rows"]) == ("tester", "finished", 7)
    (plan,) = query["plans"]
    root, *others = operators = plan["operators"]
    assert sorted(n for node in operators for n in node["inputs"]) == sorted(node["id"] for node in others)
    (scan,) = (node for node in operators if node["name"] == "TableScan")
    assert (root["rows"], scan["rows"]) == (7, 300)
    assert "(n < 300)" in scan["details"]
    assert 0 < scan["nanos"] < query["micros"] * 1000 * console.get("status")["threads"] * n_workers


def test_an_operators_time_is_real_time(console, session, database):
    session.run(CREATE_THOUSAND, "SET skep.exec.threads=1")
    sql = f"SELECT max(md5(concat(a.n, b.n))) FROM {database}.thousand a, thousand b WHERE a.n < 300"
    session.run(sql)
    query = console.find_query(sql)
    micros = sum(node["nanos"] for node in query["plans"][0]["operators"]) / 1000
    assert query["micros"] / 10 < micros < query["micros"]


@pytest.mark.threads
def test_cancelling_another_clients_query(console, session, database):
    session.run(CREATE_THOUSAND)
    cursor = connect(console.port, database=database).cursor()
    cursor.execute(f"{ENDLESS_QUERY} -- {database}", async_=True)
    eventually(
        lambda: console.get("status")["workers_busy"] and console.find_query(f"-- {database}")["plans"]
    )
    query = console.find_query(f"-- {database}", "running")
    assert console.post("query/cancel", id=query["id"]) == {"was_running": True}
    assert "cancelled from the console" in eventually(lambda: cursor.poll().errorMessage)
    assert console.get("query", id=query["id"])["state"] == "cancelled"
    assert console.post("query/cancel", id=query["id"]) == {"was_running": False}


def test_secrets_are_masked_in_the_history(console, session, database):
    session.run(f"SET {database}.password=hunter2", "CREATE TABLE t (s STRING)")
    session.run(f"SELECT s AS {database}_plan FROM t WHERE concat(s, 'secret'='hunter2') = s")
    with pytest.raises(SqlError, match="hunter2"):
        session.run(
            f"CREATE TABLE {database}_bad (n INT){' ' * 70_000} TBLPROPERTIES ('password'='x' hunter2)"
        )
    queries = [console.find_query(database + end) for end in (".password", "_plan", "_bad")]
    assert queries[0]["text"] == f"SET {database}.password=***"
    assert queries[1]["plans"] and queries[2]["state"] == "failed" and "hunter2" not in str(queries)


def test_what_is_kept_is_bounded(tmp_path):
    settings = {"webui.max.historic.queries": "3", "thrift.max.message.size": "200KB"}
    with Skep(tmp_path, {f"hive.server2.{key}": value for key, value in settings.items()}) as server:
        console = Console(server.port)
        ids = [console.run(f"SELECT {n}")["id"] for n in range(5)]
        assert [query["id"] for query in console.get("queries")["queries"]] == ids[:1:-1]
        with pytest.raises(Refusal, match="no longer kept"):
            console.get("query", id=ids[0])
        query = console.get("query", id=console.run(f"SELECT length('{'x' * 100_000}')")["id"])
        assert query["is_cut"] and len(query["text"]) == 65536
        console.run("CREATE TABLE t AS SELECT 1 AS n")
        branches = " UNION ALL ".join(f"SELECT n + {n} FROM t" for n in range(600))
        (plan,) = console.get("query", id=console.run(branches)["id"])["plans"]
        assert plan["is_cut"] and len(plan["operators"]) == 500
        with pytest.raises(Refusal, match=r"hive\.server2\.thrift\.max\.message\.size"):
            console.run("DROP TABLE t" + " " * 300_000 + "oops")
        assert console.rows("SHOW TABLES") == [["t"]]


def test_metrics_follow_the_server(own_server):
    console = Console(own_server.port)
    with own_server.session(["CREATE TABLE t STORED AS PARQUET AS SELECT 1 AS n"]) as session:
        # A file is not cached in its first moments.
        eventually(lambda: session.column("SELECT sum(n) FROM t") and metrics(console)["skep_cache_bytes",])
        before = metrics(console)
        session.run("SELECT sum(n) FROM t", "SELECT avg(n) FROM t")
        with pytest.raises(SqlError):
            session.run("SELECT nothing")
        after = metrics(console)
    grown = {key: after[key] - before[key] for key in after}
    assert (grown["skep_statements_total", "finished"], grown["skep_statements_total", "failed"]) == (2, 1)
    assert grown["skep_statement_duration_seconds_count",] == 3
    buckets = [value for key, value in after.items() if key[0].endswith("_bucket")]
    assert buckets == sorted(buckets) and buckets[-2] == after["skep_statement_duration_seconds_count",]
    assert after["skep_sessions",] == 1 and 0 < after["skep_cache_bytes",] <= after["skep_cache_limit_bytes",]
    workers = console.get("status")["processes"]
    assert sorted(worker["pid"] for worker in workers) == sorted(own_server.workers())
    assert all(worker["private_bytes"] > 0 and worker["cpu_seconds"] > 0 for worker in workers)


def test_health_says_when_the_server_is_stopping(own_server):
    console = Console(own_server.port)
    assert (console.request("GET", "/health").body, console.request("HEAD", "/health").status) == (
        b"ok\n",
        200,
    )
    console.run(CREATE_THOUSAND)
    console.start(ENDLESS_QUERY)
    own_server.process.send_signal(signal.SIGTERM)
    eventually(lambda: console.request("GET", "/health").status == 503)
    assert own_server.stop() == 0


@pytest.mark.full
def test_health_says_when_the_metastore_is_gone(tmp_path):
    with MariaDb(tmp_path / "metastore") as metastore:
        metastore.init_metastore()
        with Skep(tmp_path / "skep", metastore.metastore_settings()) as server:
            assert Console(server.port).request("GET", "/health").status == 200
            metastore.stop()
            reply = Console(server.port).request("GET", "/health")
            assert (reply.status, reply.body) == (503, b"the metastore does not answer\n")
