"""Hive's own JDBC driver, and beeline on top of it."""

import pytest

from harness.java import beeline, run_beeline, run_jdbc, url
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

CREATE_ITEMS = (
    "CREATE TABLE items (id INT COMMENT 'the key', price DECIMAL(7,2), code VARCHAR(4), seen TIMESTAMP) "
    "COMMENT 'for sale' PARTITIONED BY (dt DATE)"
)


@pytest.fixture
def address(server, session, database):
    return url(server.port, database)


@pytest.mark.sample
def test_statements(address):
    _, updated, rows, columns, prepared, rewound, missing, log = run_jdbc(
        address,
        [
            CREATE_ITEMS,
            "!update INSERT INTO items VALUES (1, 2.5, 'żó', '2020-01-02 03:04:05.6', '2020-01-02'), "
            "(2, NULL, NULL, NULL, '2020-01-03')",
            "SELECT * FROM items ORDER BY id",
            "!describe SELECT id, price, code, price * 2 FROM items",
            "!prepared it's; -- text",
            "!rewind SELECT id FROM items ORDER BY id",
            "SELECT * FROM absent",
            "!log SELECT count(*) FROM items",
        ],
    )
    assert updated == [["2"]]
    assert rows == [
        ["1", "2.50", "żó", "2020-01-02 03:04:05.6", "2020-01-02"],
        ["2", None, None, None, "2020-01-03"],
    ]
    assert columns == [
        ["id", "int", "10", "0"],
        ["price", "decimal", "7", "2"],
        ["code", "varchar", "4", "0"],
        ["_c3", "decimal", "9", "2"],
    ]
    assert prepared == [["it's; -- text", "42"]]
    assert rewound == [["1"], ["2"], ["1"], ["2"]]
    assert missing == [["error", "HiveSQLException", "10001", "42S02"]]
    assert any("Completed executing command" in line[0] for line in log)


@pytest.mark.sample
def test_metadata(address, session, database):
    session.run(CREATE_ITEMS, "CREATE VIEW cheap AS SELECT id FROM items WHERE price < 1")
    commands = [
        "!product",
        "!catalogs",
        f"!schemas {database[:-1]}_",
        "!tables it%",
        "!views",
        "!columns items",
    ]
    commands += ["!keys items", "!functions upper", "!tabletypes", "!types"]
    product, catalogs, schemas, tables, views, columns, keys, functions, kinds, types = run_jdbc(
        address, commands
    )
    assert product == [["Apache Hive", "4", "true", database]]
    assert catalogs == keys == []
    assert schemas == [[database, ""]]
    assert [row[1:5] for row in tables] == [[database, "items", "TABLE", "for sale"]]
    assert [row[2:4] for row in views] == [["cheap", "VIEW"]]
    # Name, java.sql.Types number, type name, size, digits and position.
    assert [[*row[3:7], row[8], row[16]] for row in columns] == [
        ["id", "4", "INT", "10", "0", "1"],
        ["price", "3", "DECIMAL", "7", "2", "2"],
        ["code", "12", "VARCHAR", "4", None, "3"],
        ["seen", "93", "TIMESTAMP", "29", "9", "4"],
        ["dt", "91", "DATE", "10", None, "5"],
    ]
    assert columns[0][11] == "the key"
    assert [row[2] for row in functions] == ["upper"]
    assert {"TABLE", "VIEW"} <= {row[0] for row in kinds}
    assert {("STRING", "12"), ("BIGINT", "-5"), ("DECIMAL", "3")} <= {(row[0], row[1]) for row in types}


def test_cancel_and_timeout(address, session):
    session.run(CREATE_THOUSAND)
    commands = [f"!cancel {ENDLESS_QUERY}", f"!timeout {ENDLESS_QUERY}", "SELECT count(*) FROM thousand"]
    [cancelled], [timed_out], afterwards = run_jdbc(address, commands)
    assert (cancelled[0], cancelled[3]) == ("error", "01000")
    assert timed_out[:2] == ["error", "SQLTimeoutException"]
    assert afterwards == [["1000"]]


def test_nosasl_with_settings_in_the_url(address):
    options = ";auth=noSasl?hive.auto.convert.join=false#answer=42"
    results = run_jdbc(address + options, ["SET hive.auto.convert.join", "SELECT ${answer}"])
    assert results == [[["hive.auto.convert.join=false"]], [["42"]]]


def test_beeline_script(address, tmp_path):
    statements = [
        "-- a comment\nCREATE TABLE t (id INT, s STRING)",
        "INSERT INTO t\nVALUES (1, 'a;b'), (2, NULL)",
        "SELECT * FROM t ORDER BY id",
        "SHOW TABLES",
    ]
    assert run_beeline(address, statements, tmp_path) == [[], [], [["1", "a;b"], ["2", None]], [["t"]]]


def test_beeline_commands_and_failure(address, session, tmp_path):
    session.run(CREATE_ITEMS)
    script = "!tables\n!columns items\nSELECT * FROM absent;\nDROP TABLE items;\n"
    process = beeline(address, script, tmp_path)
    assert process.returncode != 0
    assert "Connected to: Apache Hive" in process.stderr
    assert "\titems\tTABLE\tfor sale" in process.stdout
    assert "\titems\tprice\t3\tDECIMAL" in process.stdout
    assert "Table not found 'absent'" in process.stderr
    assert "(state=42S02,code=10001)" in process.stderr
    assert session.column("SHOW TABLES") == ["items"]
