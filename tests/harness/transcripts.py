"""What one release of Hive's JDBC driver sees of a server, as text. tests/clients/releases/RELEASE.jdbc is
what it saw of the reference Hive; `./run record` rewrites that file."""

from harness.client import Session
from harness.java import run_jdbc, url

DATABASE = "test_transcript"
TABLES = [
    "CREATE TABLE items (id INT COMMENT 'the key', code VARCHAR(4), "
    "CONSTRAINT item_key PRIMARY KEY (id) DISABLE NOVALIDATE) COMMENT 'for sale' PARTITIONED BY (dt DATE)",
    "CREATE TABLE sales (item INT, amount INT NOT NULL DISABLE, "
    "CONSTRAINT sold FOREIGN KEY (item) REFERENCES items (id) DISABLE NOVALIDATE)",
    "CREATE TABLE bound (b BOOLEAN, y TINYINT, h SMALLINT, i INT, l BIGINT, f FLOAT, d DOUBLE, "
    "m DECIMAL(9,2), s STRING, dt DATE, ts TIMESTAMP, bytes BINARY, n INT) STORED AS ORC",
    "CREATE TABLE rare (c CHAR(3), a ARRAY<DECIMAL(3,1)>, m MAP<STRING,INT>, s STRUCT<x:INT,y:STRING>, "
    "u UNIONTYPE<INT,STRING>, z TIMESTAMP WITH LOCAL TIME ZONE)",
    "CREATE VIEW cheap COMMENT 'a view' AS SELECT id FROM items",
]
MARKS = ", ".join("?" * 13)
COMMANDS = [
    "!metadata",
    "!views",
    "!product",
    f"!bind SELECT {MARKS}",
    f"!bind INSERT INTO bound VALUES ({MARKS})",
    "!objects SELECT * FROM bound",
    "!objects SELECT CAST('a' AS CHAR(3)) AS c, CAST('a' AS VARCHAR(3)) AS v, array(1.5, NULL) AS a, "
    "map('k', 1) AS m, named_struct('x', 1, 'y', 'z') AS s, INTERVAL '1-2' YEAR TO MONTH AS ym, "
    "INTERVAL '1 02:03:04' DAY TO SECOND AS ds",
    "!limit SELECT explode(array(1, 2, 3, 4, 5))",
    "!rewind SELECT explode(array(1, 2))",
    "SELECT * FROM absent",
    "SELECT absent FROM items",
]


def transcript(port: int, release: str) -> str:
    drop = f"DROP DATABASE IF EXISTS {DATABASE} CASCADE"
    with Session(port, [drop, f"CREATE DATABASE {DATABASE}", f"USE {DATABASE}", *TABLES]) as session:
        results = run_jdbc(url(port, DATABASE), COMMANDS, release)
        session.run(drop)
    lines = []
    for command, rows in zip(COMMANDS, results, strict=True):
        lines.append(f"> {command}")
        lines += ["\t".join("NULL" if cell is None else cell or "(empty)" for cell in row) for row in rows]
    return "\n".join(lines) + "\n"
