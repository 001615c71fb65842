"""Hive's own JDBC driver, and beeline on top of it, in each release."""

import re
from pathlib import Path

import pytest

from harness.java import REFERENCE, RELEASES, beeline, run_beeline, run_jdbc, url
from harness.transcripts import transcript
from harness.workloads import CREATE_THOUSAND, ENDLESS_QUERY

CREATE_ITEMS = (
    "CREATE TABLE items (id INT COMMENT 'the key', price DECIMAL(7,2), code VARCHAR(4), seen TIMESTAMP) "
    "COMMENT 'for sale' PARTITIONED BY (dt DATE)"
)


@pytest.fixture(
    params=[pytest.param(name, marks=[] if name == REFERENCE else pytest.mark.full) for name in RELEASES]
)
def release(request):
    return request.param


@pytest.fixture
def address(server, session, database):
    return url(server.port, database)


@pytest.mark.sample
def test_statements(address, release):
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
        release,
    )
    assert updated == [[{"2.3": "-1", "3.1": "0"}.get(release, "2")]]  # Older drivers do not ask.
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


def comparable(text):
    """A transcript's lines, less those on which skep differs from Hive on purpose."""
    # Hive lists a kind of table and a type that it cannot make, and TABLE twice.
    text = re.sub(r"(?m)^(INDEX_TABLE|USER_DEFINED\t.*|TABLE(?=\nTABLE$))\n", "", text)
    # It describes a function by the name of a Java class.
    text = re.sub(r"(?m)^(NULL\tNULL\tupper)\t.*(\t\d)\t.*$", r"\1\2", text)
    return re.sub(r"(?m)^getSQLKeywords\t.*LATERAL.*TABLESAMPLE.*", "its own keywords", text).splitlines()


@pytest.mark.sample
def test_driver_sees_what_it_sees_of_hive(server, release):
    """Every method of DatabaseMetaData, every type as a parameter and as a result, limits, rewinding."""
    recorded = Path(__file__).with_name("releases") / f"{release}.jdbc"
    assert comparable(transcript(server.port, release)) == comparable(recorded.read_text())


def test_cancel_and_timeout(address, session, release):
    session.run(CREATE_THOUSAND)
    commands = [f"!cancel {ENDLESS_QUERY}", f"!timeout {ENDLESS_QUERY}", "SELECT count(*) FROM thousand"]
    [cancelled], [timed_out], afterwards = run_jdbc(address, commands, release)
    assert (cancelled[0], cancelled[3]) == ("error", "01000")
    assert timed_out[:2] == ["error", "SQLTimeoutException"]
    assert afterwards == [["1000"]]


@pytest.mark.parametrize(
    "transport",
    ["auth=noSasl", pytest.param("transportMode=http;httpPath=cliservice", marks=pytest.mark.full)],
)
def test_other_transports_with_settings_in_the_url(address, release, transport):
    options = f";{transport}?hive.auto.convert.join=false#answer=42"
    results = run_jdbc(address + options, ["SET hive.auto.convert.join", "SELECT ${answer}"], release)
    assert results == [[["hive.auto.convert.join=false"]], [["42"]]]


def test_beeline_script(address, tmp_path, release):
    statements = [
        "-- a comment\nCREATE TABLE t (id INT, s STRING)",
        "INSERT INTO t\nVALUES (1, 'a;b'), (2, NULL)",
        "SELECT * FROM t ORDER BY id",
        "SHOW TABLES",
    ]
    assert run_beeline(address, statements, tmp_path, release) == [
        [],
        [],
        [["1", "a;b"], ["2", None]],
        [["t"]],
    ]


def test_beeline_commands_and_failure(address, session, tmp_path, release):
    session.run(CREATE_ITEMS)
    script = "!tables\n!columns items\nSELECT * FROM absent;\nDROP TABLE items;\n"
    process = beeline(address, script, tmp_path, release=release)
    assert process.returncode != 0
    assert "Connected to: Apache Hive" in process.stderr
    assert "\titems\tTABLE\tfor sale" in process.stdout
    assert "\titems\tprice\t3\tDECIMAL" in process.stdout
    assert "Table not found 'absent'" in process.stderr
    assert "(state=42S02,code=10001)" in process.stderr
    assert session.column("SHOW TABLES") == ["items"]


def test_beeline_draws_progress(address, session, tmp_path, release):
    session.run(CREATE_THOUSAND)
    script = f"SET hive.query.timeout.seconds=3;\n{ENDLESS_QUERY};\n"
    shown = beeline(address, script, tmp_path, release=release).stderr
    assert re.search(r"VERTICES +MODE +STATUS +TOTAL", shown)
    assert re.search(r"Scan[ .]+skep +RUNNING", shown)
    assert re.search(r"\[=*>>-+\] \d+% +ELAPSED TIME", shown)
    assert "INFO  : Executing command" in shown
    assert "timed out" in shown
