"""Materialized views: which queries are rewritten to them, when they are fresh, and how they are rebuilt."""

import threading

import pytest
from TCLIService import ttypes

from harness.client import SqlError, connect
from harness.derived import ALWAYS_INDEX, fact, folder_of, plan, rebuild, views_used

SHOP = [
    "CREATE TABLE sale (id INT, item INT, shop INT, qty INT, price DECIMAL(7,2), day DATE)",
    "CREATE TABLE item (id INT, brand STRING, size INT)",
    "CREATE TABLE shop (id INT, city STRING)",
    "INSERT INTO sale VALUES (1, 1, 1, 2, 1.5, '2024-01-05'), (2, 1, 2, 5, 2.25, '2024-02-01'), "
    "(3, 2, 1, NULL, 10, '2024-02-02'), (4, 3, NULL, 7, NULL, NULL), (5, NULL, 2, 1, 0.01, '2023-12-31'), "
    "(6, 2, 2, 9, 3, '2024-02-02')",
    "INSERT INTO item VALUES (1, 'a', 10), (2, 'b', 20), (3, 'a', NULL), (4, NULL, 5)",
    "INSERT INTO shop VALUES (1, 'x'), (2, 'y'), (2, 'twin')",
]
JOIN = "sale s JOIN item i ON s.item = i.id"
TOTALS = (
    "SELECT brand, shop, day, sum(qty) q, count(qty) nq, count(*) n, sum(price) p, count(price) np, "
    f"min(price) lo, max(size) hi FROM {JOIN} WHERE s.id > 1 GROUP BY brand, shop, day"
)
# A view, the queries that it answers, and those that it must not.
CASES = {
    "filter": (
        "SELECT id, qty, price, qty * price AS total FROM sale WHERE qty > 1 AND price <= 5",
        [
            "SELECT id FROM sale WHERE price <= 5 AND 1 < qty",
            "SELECT price * qty FROM sale x WHERE x.qty BETWEEN 2 AND 6 AND x.price < 2.5",
            "SELECT sum(price), avg(qty) FROM sale WHERE qty IN (2, 9) AND price = 3",
            "SELECT id FROM sale WHERE (qty = 2 AND price = 1.5) OR (qty > 8 AND price < 4) ORDER BY 1",
        ],
        [
            "SELECT id FROM sale WHERE qty > 0 AND price <= 5",
            "SELECT id FROM sale WHERE qty > 1",
            "SELECT id FROM sale WHERE qty > 1 OR price <= 5",
            "SELECT shop FROM sale WHERE qty > 1 AND price <= 5",
            "SELECT id FROM sale WHERE qty > 1 AND price <= 5 AND shop = 1",
            "SELECT id, INPUT__FILE__NAME IS NULL FROM sale WHERE qty > 1 AND price <= 5",
        ],
    ),
    "join": (
        f"SELECT s.id, s.item, shop, brand, qty FROM {JOIN} ORDER BY qty",
        [
            "SELECT b.id, brand FROM item b, sale a WHERE b.id = a.item AND qty > 2",
            f"SELECT brand FROM {JOIN} WHERE i.id = 1",
            f"SELECT city, sum(qty) FROM shop h, {JOIN} WHERE h.id = shop AND city <> 'x' GROUP BY city",
            f"SELECT city FROM shop WHERE id IN (SELECT shop FROM {JOIN} WHERE brand = 'b')",
            f"SELECT brand, rank() OVER (ORDER BY qty) FROM {JOIN}",
            f"SELECT brand, shop, sum(qty) FROM {JOIN} GROUP BY ROLLUP (brand, shop)",
        ],
        [
            "SELECT brand FROM sale s LEFT JOIN item i ON s.item = i.id",
            "SELECT brand FROM sale s JOIN item i ON s.shop = i.id",
            "SELECT qty FROM sale",
        ],
    ),
    "groups": (
        TOTALS,
        [
            TOTALS,
            f"SELECT brand, sum(qty), count(*), min(price), avg(price), avg(qty) FROM {JOIN} WHERE s.id > 1 "
            "GROUP BY brand HAVING count(*) > 0",
            f"SELECT year(day), max(size), count(shop), max(shop) FROM {JOIN} "
            "WHERE s.id >= 2 GROUP BY year(day)",
            f"SELECT count(*), sum(price), min(brand) FROM {JOIN} WHERE s.id > 1 AND brand = 'none'",
            f"SELECT count(DISTINCT shop) FROM {JOIN} WHERE s.id > 1",
            f"SELECT brand, shop, avg(qty), GROUPING__ID FROM {JOIN} "
            "WHERE s.id > 1 GROUP BY CUBE (brand, shop)",
            f"SELECT brand, count(*) FROM {JOIN} WHERE s.id > 1 AND shop = 9 GROUP BY ROLLUP (brand)",
            f"SELECT city, count(*) FROM {JOIN} JOIN shop h ON h.id = shop WHERE s.id > 1 GROUP BY city",
            f"SELECT * FROM (SELECT shop, sum(qty) q FROM {JOIN} WHERE s.id > 1 GROUP BY shop) t "
            "FULL JOIN shop ON shop.id = t.shop",
        ],
        [
            f"SELECT brand, sum(qty) FROM {JOIN} GROUP BY brand",
            f"SELECT brand, sum(qty) FROM {JOIN} WHERE s.id > 2 GROUP BY brand",
            f"SELECT size, sum(qty) FROM {JOIN} WHERE s.id > 1 GROUP BY size",
            f"SELECT brand, max(price) FROM {JOIN} WHERE s.id > 1 GROUP BY brand",
            f"SELECT sum(shop) FROM {JOIN} WHERE s.id > 1",
            f"SELECT brand FROM {JOIN} WHERE s.id > 1",
        ],
    ),
    "no keys": (
        "SELECT count(*) n, max(qty) hi FROM sale WHERE qty > 100",
        ["SELECT max(qty), count(*) + 1 FROM sale WHERE qty > 100"],
        [
            "SELECT city, count(*) FROM sale, shop WHERE qty > 100 GROUP BY city",
            "SELECT min(1) FROM sale WHERE qty > 100",
        ],
    ),
    "finished values": (
        "SELECT shop, avg(price) mean, stddev_pop(qty) spread FROM sale GROUP BY shop",
        ["SELECT avg(price), stddev_pop(qty) FROM sale WHERE shop > 1 GROUP BY shop"],
        ["SELECT avg(price) FROM sale"],
    ),
    "self join": (
        "SELECT a.id x, b.id y FROM sale a JOIN sale b ON a.shop = b.shop WHERE a.qty > 4",
        ["SELECT a.id, b.id FROM sale a JOIN sale b ON a.shop = b.shop WHERE b.qty > 4"],
        ["SELECT a.id, b.id FROM sale a JOIN sale b ON a.shop = b.shop"],
    ),
    "outer join": (
        "SELECT brand, count(s.id) n FROM item i LEFT JOIN sale s ON s.item = i.id GROUP BY brand",
        ["SELECT count(x.id) FROM item y LEFT JOIN sale x ON x.item = y.id"],
        ["SELECT count(s.id) FROM item i LEFT JOIN sale s ON s.shop = i.id"],
    ),
    "having": (
        "SELECT shop, count(DISTINCT item) n FROM sale GROUP BY shop HAVING count(DISTINCT item) > 1",
        ["SELECT shop FROM sale GROUP BY shop HAVING count(DISTINCT item) >= 2"],
        ["SELECT shop FROM sale GROUP BY shop HAVING count(DISTINCT item) > 0"],
    ),
}


@pytest.fixture
def shop(session):
    session.run(*SHOP)
    return session


def answer(session, query):
    result = session.execute(query)
    return result.types, sorted(result.rows, key=repr)


def check(session, query, views):
    """The query reads those views, and gives what it does without them."""
    assert views_used(session, query) == views, query
    rewritten = answer(session, query)
    session.run("SET hive.materializedview.rewriting=false")
    assert views_used(session, query) == []
    assert answer(session, query) == rewritten, query
    session.run("SET hive.materializedview.rewriting=true")


@pytest.mark.sample
@pytest.mark.parametrize("case", CASES)
def test_rewriting(shop, case):
    view, answered, unanswered = CASES[case]
    shop.run(f"CREATE MATERIALIZED VIEW v AS {view}")
    for query in answered:
        check(shop, query, ["v"])
    for query in unanswered:
        check(shop, query, [])


def test_several_views_and_other_statements(shop):
    shop.run(
        "CREATE VIEW plain AS SELECT shop, qty FROM sale",
        "CREATE MATERIALIZED VIEW a AS SELECT shop, sum(qty) q FROM plain GROUP BY shop",
        "CREATE MATERIALIZED VIEW b DISABLE REWRITE AS SELECT brand, count(*) n FROM item GROUP BY brand",
    )
    query = "SELECT sum(qty) FROM sale UNION ALL SELECT count(*) FROM item"
    check(shop, query, ["a"])
    shop.run("ALTER MATERIALIZED VIEW b ENABLE REWRITE")
    check(shop, query, ["a", "b"])
    assert views_used(shop, f"INSERT INTO shop (id) {query}") == ["a", "b"]
    shop.run("ALTER VIEW plain AS SELECT shop, id AS qty FROM sale")
    check(shop, "SELECT sum(id) FROM sale", [])
    shop.run("CREATE TEMPORARY TABLE item (brand STRING)")
    check(shop, query, [])
    shop.run("DROP TABLE item", "ALTER MATERIALIZED VIEW b DISABLE REWRITE")
    check(shop, query, [])


def test_the_cheapest_is_chosen(session):
    session.run(
        "CREATE TABLE t STORED AS ORC AS SELECT pos AS n, pos % 3 AS k "
        "FROM (SELECT posexplode(split(space(99999), ' '))) x",
        "CREATE MATERIALIZED VIEW fat STORED AS TEXTFILE AS SELECT n, k, repeat('x', 60) AS pad FROM t",
    )
    query = "SELECT k, count(*) FROM t GROUP BY k"
    check(session, query, [])
    session.run(
        "CREATE MATERIALIZED VIEW fine AS SELECT k, md5(CAST(n AS STRING)) h, count(*) c FROM t GROUP BY k, n"
    )
    session.run(f"CREATE MATERIALIZED VIEW coarse AS {query}")
    check(session, query, ["coarse"])


@pytest.mark.parametrize(
    "view",
    [
        "SELECT id FROM sale WHERE rand() < 2",
        "SELECT id FROM sale WHERE day < current_date()",
        "SELECT id FROM sale LIMIT 2",
        "SELECT id FROM sale TABLESAMPLE (50 PERCENT)",
    ],
)
def test_what_is_not_deterministic_is_not_used(shop, server, database, view):
    shop.run(f"CREATE MATERIALIZED VIEW v AS {view}")
    assert views_used(shop, view) == views_used(shop, "SELECT id FROM sale") == []
    assert rebuild(server.port, f"{database}.v") == "in full"


@pytest.mark.sample
def test_freshness(shop, server, database):
    query = "SELECT shop, sum(qty) FROM sale GROUP BY shop"
    shop.run(f"CREATE MATERIALIZED VIEW v STORED AS TEXTFILE AS {query}")
    sale = folder_of(shop, "sale")

    def edit(folder):
        """In place, and to the same size."""
        path = min(path for path in folder.iterdir() if path.is_file())
        with open(path, "r+b") as file:
            text = file.read()
            file.seek(0)
            file.write(text.replace(b"2", b"3"))

    for change, how in [
        (lambda: shop.run("INSERT INTO sale (shop, qty) VALUES (1, 2)"), "incrementally"),
        (lambda: (sale / "added").write_text("9\x019\x012\x014\n"), "incrementally"),
        ((sale / "added").unlink, "in full"),
        (lambda: edit(folder_of(shop, "v")), "in full"),
        (lambda: edit(sale), "in full"),
        (
            lambda: shop.run("ALTER TABLE sale SET SERDEPROPERTIES ('serialization.null.format'='1')"),
            "in full",
        ),
        (lambda: shop.run("TRUNCATE TABLE sale"), "in full"),
    ]:
        check(shop, query, ["v"])
        assert fact(shop, "v", "Outdated for Rewriting") == "No"
        assert rebuild(server.port, f"{database}.v") == "up to date"
        change()
        check(shop, query, [])
        assert fact(shop, "v", "Outdated for Rewriting") == "Yes"
        assert rebuild(server.port, f"{database}.v") == how
        assert answer(shop, "SELECT * FROM v") == answer(shop, query)


def test_the_session_can_change_what_a_view_means(shop, database):
    query = f"SELECT unix_timestamp(day), twice(qty), current_database() FROM {database}.sale"
    shop.run("CREATE TEMPORARY MACRO twice(n INT) n * 2", f"CREATE MATERIALIZED VIEW v AS {query}")
    shop.run("SET hive.exec.compress.output=true")
    check(shop, query, ["v"])
    shop.run("USE default")
    check(shop, query, [])
    shop.run(f"USE {database}", "SET hive.local.time.zone=Asia/Tokyo")
    check(shop, query, [])
    shop.run(
        "RESET hive.local.time.zone",
        "DROP TEMPORARY MACRO twice",
        "CREATE TEMPORARY MACRO twice(n INT) n * 3",
    )
    check(shop, query, [])


@pytest.mark.parametrize("clause", ["", "STORED AS ORC TBLPROPERTIES ('transactional'='true')"])
def test_transactional_sources(session, server, database, clause):
    query = "SELECT k, sum(n) s FROM t GROUP BY k"
    session.run(
        "CREATE TABLE t (k INT, n INT) STORED AS ORC TBLPROPERTIES ('transactional'='true')",
        "INSERT INTO t VALUES (1, 1), (2, 2), (2, 3)",
        f"CREATE MATERIALIZED VIEW v PARTITIONED ON (k) {clause} AS {query}",
        f"CREATE MATERIALIZED VIEW w DISABLE REWRITE {clause} AS SELECT * FROM t",
    )
    for change, how, rows in [
        ("INSERT INTO t VALUES (1, 10)", "incrementally", [("1", "11"), ("2", "5")]),
        ("UPDATE t SET n = 4 WHERE n = 3", "in full", [("1", "11"), ("2", "6")]),
        ("DELETE FROM t WHERE k = 1", "in full", [("2", "6")]),
        ("INSERT INTO t VALUES (3, 3)", "incrementally", [("2", "6"), ("3", "3")]),
    ]:
        session.run(change)
        check(session, query, [])
        assert rebuild(server.port, f"{database}.v") == rebuild(server.port, f"{database}.w") == how
        check(session, query, ["v"])
        assert answer(session, "SELECT k, s FROM v")[1] == rows
        assert answer(session, query.replace("FROM t", "FROM w"))[1] == rows


def test_partitioned_and_sorted(shop, server, database):
    shop.run(
        "CREATE MATERIALIZED VIEW v PARTITIONED ON (shop) DISTRIBUTED ON (id) SORTED ON (price) AS "
        "SELECT shop, id, price FROM sale",
        "CREATE MATERIALIZED VIEW w CLUSTERED ON (size) AS SELECT id, size FROM item WHERE size > 0",
    )
    assert shop.column("SELECT id FROM v WHERE shop = 2") == ["5", "2", "6"]
    assert shop.column("SELECT size FROM w") == ["5", "10", "20"]
    check(shop, "SELECT id FROM sale WHERE shop IS NULL", ["v"])
    assert "partitions read: 1 (shop=2)" in plan(shop, "SELECT id FROM sale WHERE shop = 2")
    shop.run("INSERT OVERWRITE TABLE sale SELECT * FROM sale WHERE shop = 1")
    assert rebuild(server.port, f"{database}.v") == "in full"
    assert shop.column("SHOW PARTITIONS v") == ["shop=1"]
    assert [path.name for path in folder_of(shop, "v").glob("shop=*")] == ["shop=1"]


def test_values_that_a_view_would_not_give_back(session):
    query = "SELECT n, s FROM t"
    session.run(
        "CREATE TABLE t (n INT, s STRING) STORED AS ORC",
        r"INSERT INTO t VALUES (1, ''), (2, NULL), (3, '\\N'), (4, 'a\nb\001c')",
        f"CREATE MATERIALIZED VIEW keyed PARTITIONED ON (s) AS {query} WHERE n < 3",
        f"CREATE MATERIALIZED VIEW spelled ROW FORMAT DELIMITED NULL DEFINED AS '' AS {query}",
    )
    check(session, f"{query} WHERE n < 3", [])
    session.run(f"CREATE MATERIALIZED VIEW escaped STORED AS TEXTFILE AS {query}")
    check(session, query, ["escaped"])


def test_rebuilds_beside_inserts_count_each_row_once(session, server, database):
    session.run("CREATE TABLE t (n INT)", "CREATE MATERIALIZED VIEW v AS SELECT n FROM t")

    def work():
        with server.session([f"USE {database}"]) as own:
            for _ in range(8):
                own.run("INSERT INTO t VALUES (1)")
                try:
                    own.run("ALTER MATERIALIZED VIEW v REBUILD")
                except SqlError as error:
                    if "rebuilt" not in str(error):
                        raise

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert session.value("SELECT count(n) FROM t") == "24"
    session.run("ALTER MATERIALIZED VIEW v REBUILD")
    assert session.value("SELECT count(n) FROM v") == "24"


def test_listing_describing_and_renaming(shop, server, database):
    shop.run(
        "CREATE MATERIALIZED VIEW v COMMENT 'all' PARTITIONED ON (shop) AS SELECT shop, qty FROM sale",
        "CREATE MATERIALIZED VIEW w DISABLE REWRITE AS SELECT shop, avg(qty) FROM sale GROUP BY shop",
        "ALTER TABLE v RENAME TO u",
    )
    assert shop.execute("SHOW MATERIALIZED VIEWS").rows == [
        ("u", "Yes", "Manual refresh", "Available for insert operations only"),
        ("w", "No", "Manual refresh", "Not available"),
    ]
    assert shop.column(f"SHOW MATERIALIZED VIEWS IN {database} LIKE 'w%'") == ["w"]
    check(shop, "SELECT qty FROM sale", ["u"])
    assert shop.execute("DESCRIBE FORMATTED u").rows[-1] == (f"{database}.sale", "N/A", None)
    with connect(server.port) as connection:
        request = ttypes.TGetTablesReq(
            connection.sessionHandle, schemaName=database, tableTypes=["MATERIALIZED_VIEW"]
        )
        cursor = connection.cursor()
        cursor._operationHandle = connection.client.GetTables(request).operationHandle
        cursor._state = cursor._STATE_RUNNING
        assert [row[2:4] for row in cursor.fetchall()] == [
            ("u", "MATERIALIZED_VIEW"),
            ("w", "MATERIALIZED_VIEW"),
        ]
    created = "\n".join(shop.column("SHOW CREATE TABLE u"))
    shop.run("DROP MATERIALIZED VIEW u", created)
    check(shop, "SELECT qty FROM sale", ["u"])


@pytest.mark.parametrize("kind", ["VIEW", "MATERIALIZED VIEW"])
def test_columns_named_by_a_pattern(shop, kind):
    shop.run(
        "SET hive.support.quoted.identifiers=none",
        f"CREATE {kind} v AS SELECT `b.*`, i.`s.*` FROM item i WHERE id = 2",
    )
    assert shop.execute("SELECT * FROM v").rows == [("b", "20")]


def test_the_two_zeros_of_a_double(session):
    session.run(
        "CREATE TABLE t (n INT, x DOUBLE)",
        "INSERT INTO t VALUES (1, '0.0'), (2, '-0.0'), (3, '1.5')",
        "CREATE MATERIALIZED VIEW keyed PARTITIONED ON (x) AS SELECT n, x FROM t",
        "CREATE MATERIALIZED VIEW v AS SELECT x, count(*) c FROM t GROUP BY x",
    )
    check(session, "SELECT x + 1, count(*) FROM t WHERE x > 1 GROUP BY x", ["v"])
    for query in [
        "SELECT n, x FROM t",
        "SELECT CAST(x AS STRING), count(*) FROM t GROUP BY CAST(x AS STRING)",
        "SELECT count(*) FROM t WHERE CAST(x AS STRING) = '-0.0'",
        "SELECT min(CAST(x AS STRING)) FROM t",
    ]:
        check(session, query, [])


def test_a_sum_that_overflows_is_not_added_to_others(session, server, database):
    total, groups, huge = "SELECT sum(x) FROM t", "SELECT k, sum(x) s FROM t GROUP BY k", "9" * 38
    session.run(
        "CREATE TABLE t (k INT, x DECIMAL(38,0))",
        "INSERT INTO t VALUES (1, 5), (2, 5)",
        f"CREATE MATERIALIZED VIEW v AS {groups}",
    )
    for values, how, views, sum_of_first in [
        ("(1, 2)", "incrementally", ["v"], "7"),
        (f"(1, {huge}), (1, {huge})", "in full", [], None),
        ("(1, 2)", "in full", [], None),
    ]:
        session.run(f"INSERT INTO t VALUES {values}")
        assert rebuild(server.port, f"{database}.v") == how
        assert session.execute("SELECT s FROM v ORDER BY k").rows == [(sum_of_first,), ("5",)]
        check(session, total, views)
        check(session, groups, ["v"])
        assert views_used(session, f"{groups} WITH ROLLUP") == views


@pytest.mark.parametrize("clause", ["STORED AS TEXTFILE", "PARTITIONED ON (at)"])
def test_an_hour_that_the_time_zone_repeats(session, clause):
    session.run(
        "SET hive.local.time.zone=America/New_York",
        "CREATE TABLE t (n INT, at TIMESTAMP WITH LOCAL TIME ZONE) STORED AS ORC",
        "INSERT INTO t VALUES (1, '2021-11-07 05:30:00 UTC'), (2, '2021-11-07 06:30:00 UTC')",
        f"CREATE MATERIALIZED VIEW v {clause} AS SELECT n, at FROM t",
        "CREATE INDEX i ON TABLE t (at) AS 'COMPACT' STORED AS TEXTFILE",
        ALWAYS_INDEX,
    )
    later = "CAST('2021-11-07 06:30:00 UTC' AS TIMESTAMP WITH LOCAL TIME ZONE)"
    assert session.column(f"SELECT n FROM t WHERE at = {later}") == ["2"]


def test_another_name_for_the_default_partition(session):
    query = "SELECT n, s FROM t"
    session.run(
        "CREATE TABLE t (n INT, s STRING)",
        "INSERT INTO t VALUES (1, NULL)",
        "SET hive.exec.default.partition.name=none",
        f"CREATE MATERIALIZED VIEW v PARTITIONED ON (s) AS {query}",
        "RESET hive.exec.default.partition.name",
    )
    assert session.execute(query).rows == [("1", None)]
