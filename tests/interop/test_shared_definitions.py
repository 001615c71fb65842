"""Each engine understands, changes and drops the definitions that the other stored."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.jars import compile_jar

pytestmark = pytest.mark.full


def definition(session, table):
    text = "\n".join(session.column(f"SHOW CREATE TABLE {table}"))
    # Hive gives Avro's columns an empty comment where they have none.
    return re.sub(r"'transient_lastDdlTime'='\d+'| COMMENT ''", "", text)


@pytest.mark.parametrize(
    "clauses",
    [
        "COMMENT 'żółw' PARTITIONED BY (p DATE COMMENT 'day') STORED AS PARQUET TBLPROPERTIES ('a' = 'b')",
        "CLUSTERED BY (n) SORTED BY (s DESC) INTO 3 BUCKETS STORED AS ORC",
        "SKEWED BY (n, s) ON ((1, 'a'), (2, 'b')) STORED AS DIRECTORIES STORED AS RCFILE",
        r"ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\' NULL DEFINED AS 'nil'",
        "STORED AS AVRO",
    ],
    ids=["partitioned", "bucketed", "skewed", "delimited", "avro"],
)
def test_both_store_the_same_definition(skep, hive, clauses):
    seen = []
    for maker, dropper in [(hive, skep), (skep, hive)]:
        maker.run(
            f"CREATE EXTERNAL TABLE t (n INT COMMENT 'note', s STRING, m MAP<STRING,DECIMAL(5,2)>) {clauses}"
        )
        seen += [definition(hive, "t"), definition(skep, "t")]
        dropper.run("DROP TABLE t")
    assert seen == [seen[0]] * 4


def test_altering_the_others_table(engines, first, second, agreed, database):
    first.run(
        "CREATE TABLE t (n INT, s STRING) PARTITIONED BY (p INT) STORED AS PARQUET",
        "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)",
    )
    second.run(
        "ALTER TABLE t ADD COLUMNS (d DATE) CASCADE",
        "ALTER TABLE t CHANGE n n BIGINT CASCADE",
        "ALTER TABLE t DROP PARTITION (p = 1)",
        "ALTER TABLE t PARTITION (p = 2) RENAME TO PARTITION (p = 20)",
        "ALTER TABLE t SET FILEFORMAT TEXTFILE",
        "ALTER TABLE t RENAME TO u",
    )
    first.run("INSERT INTO u VALUES (4, 'd', '2024-01-01', 4)")
    expected = [("2", "b", None, "20"), ("3", "c", None, "3"), ("4", "d", "2024-01-01", "4")]
    assert agreed("SELECT * FROM u") == expected
    second.run("INSERT OVERWRITE TABLE u PARTITION (p = 4) VALUES (5, 'e', NULL)")
    first.run("TRUNCATE TABLE u PARTITION (p = 3)", "MSCK REPAIR TABLE u")
    assert agreed("SELECT n FROM u") == [("2",), ("5",)]
    assert agreed("SHOW PARTITIONS u") == [("p=20",), ("p=3",), ("p=4",)]
    second.run("DROP TABLE u")
    assert agreed("SHOW TABLES") == []
    assert not (engines[0].home / "warehouse" / f"{database}.db" / "u").exists()


def test_databases_and_functions(hive, first, second, agreed, database):
    name = f"{database}_other"
    first.run(
        f"CREATE DATABASE {name} COMMENT 'note' WITH DBPROPERTIES ('a' = 'b')",
        f"CREATE FUNCTION {name}.loud AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'",
    )
    hive.run("RELOAD FUNCTION")
    second.run(f"CREATE TABLE {name}.t AS SELECT {name}.loud('a') AS s")
    assert len(agreed(f"DESCRIBE DATABASE EXTENDED {name}")) == 1
    assert agreed(f"SELECT * FROM {name}.t") == [("A",)]
    second.run(f"DROP DATABASE {name} CASCADE")
    assert agreed(f"SHOW DATABASES LIKE '{name}'") == []


def test_functions_with_jars(hive, first, second, agreed, database, tmp_path):
    """Each run has a class of its own, since Hive's server never forgets a jar."""
    (tmp_path / "Twice.java").write_text(
        f"package {database}; public class Twice extends org.apache.hadoop.hive.ql.exec.UDF "
        "{ public String evaluate(String text) { return text + text; } }"
    )
    compile_jar([tmp_path / "Twice.java"], tmp_path / "twice.jar")
    first.run(f"CREATE FUNCTION twice AS '{database}.Twice' USING JAR '{tmp_path}/twice.jar'")
    hive.run("RELOAD FUNCTION")
    first.run("CREATE VIEW doubled AS SELECT twice('ab') AS s")
    assert second.value("SELECT twice(s) FROM doubled") == "abababab"
    assert agreed(f"DESCRIBE FUNCTION EXTENDED {database}.twice")[-1][0].endswith("twice.jar")
    second.run("DROP VIEW doubled", "DROP FUNCTION twice")
    hive.run("RELOAD FUNCTION")
    assert agreed(f"SHOW FUNCTIONS LIKE '{database}.twice'") == []


def test_views(skep, first, second, agreed, database):
    skep.run(
        "CREATE TABLE t (n INT, `select` STRING, tags ARRAY<STRING>)",
        "INSERT INTO t SELECT 1, 'a', array('x', 'y') UNION ALL SELECT 2, 'it\\'s', array('z')",
    )
    views = {
        "star": "AS SELECT * FROM t",
        "renamed": "(a COMMENT 'note', b) AS SELECT n + 1, upper(`select`) FROM t WHERE `select` != 'it\\'s'",
        "exploded": "AS SELECT n, tag FROM t LATERAL VIEW explode(tags) e AS tag",
        "nested": "AS WITH c AS (SELECT * FROM exploded) SELECT n, count(*) FROM c GROUP BY n",
    }
    first.run(*(f"CREATE VIEW {name} {text}" for name, text in views.items()))
    first.run("ALTER TABLE t ADD COLUMNS (later INT)", "USE default")
    second.run("USE default")
    assert [len(agreed(f"SELECT * FROM {database}.{name}")) for name in views] == [2, 1, 3, 2]
    second.run(f"USE {database}", "ALTER VIEW star AS SELECT n FROM t", "DROP VIEW nested")
    assert agreed(f"SELECT * FROM {database}.star") == [("1",), ("2",)]


def test_constraints(skep, hive, first, second, agreed):
    first.run(
        "CREATE TABLE parent (id INT, code STRING, CONSTRAINT pk PRIMARY KEY (id) DISABLE RELY, "
        "CONSTRAINT uk UNIQUE (code) DISABLE)",
        "CREATE TABLE child (id INT CONSTRAINT nn NOT NULL DISABLE, parent_id INT, "
        "CONSTRAINT fk FOREIGN KEY (parent_id) REFERENCES parent (id) DISABLE, "
        "CONSTRAINT ck CHECK (id > 0) DISABLE)",
    )

    def constraints(session, table):
        rows = session.execute(f"DESCRIBE FORMATTED {table}").rows
        lines = [" ".join((cell or "").strip() for cell in row).strip() for row in rows]
        return lines[lines.index("# Constraints") :]

    def check(table, *names):
        lines = constraints(hive, table)
        assert constraints(skep, table) == lines
        assert sorted(line.split()[-1] for line in lines if line.startswith("Constraint Name")) == sorted(
            names
        )

    check("parent", "pk", "uk")
    check("child", "nn", "fk", "ck")
    second.run("ALTER TABLE child DROP CONSTRAINT ck", "ALTER TABLE child ADD COLUMNS (note STRING)")
    check("child", "nn", "fk")
    second.run("DROP TABLE child", "DROP TABLE parent")
    assert agreed("SHOW TABLES") == []


@pytest.mark.parametrize("partitioned", [False, True], ids=["table", "partition"])
def test_statistics(skep, hive, first, second, agreed, partitioned):
    """Hive answers from statistics that claim to be exact, so skep must not leave a stale claim."""
    keys, target = ("PARTITIONED BY (p INT)", "t PARTITION (p = 1)") if partitioned else ("", "t")
    columns = {"n": "INT", "s": "STRING", "x": "DOUBLE", "m": "DECIMAL(5,2)", "d": "DATE", "b": "BOOLEAN"}
    skep.run(
        f"CREATE TABLE t ({', '.join(map(' '.join, columns.items()))}) {keys}",
        f"INSERT INTO {target} VALUES (1, 'a', 0.5, 1.25, '2024-01-01', true), (5, NULL, 2, -3, NULL, false)",
    )
    first.run(f"ANALYZE TABLE {target} COMPUTE STATISTICS FOR COLUMNS")
    for column in columns:
        described = [
            dict(row[:2] for row in s.execute(f"DESCRIBE FORMATTED {target} {column}").rows)
            for s in (skep, hive)
        ]
        for key in ["min", "max", "num_nulls", "distinct_count", "max_col_len", "num_trues"]:
            assert described[0][key] == described[1][key], (column, key)
        assert described[0]["num_nulls"] == ("1" if column in "sd" else "0")
    query = "SELECT count(*), max(n), count(s) FROM t"
    assert agreed(query) == [("2", "5", "1")]
    second.run(f"INSERT INTO {target} VALUES (9, 'z', 0, 0, NULL, NULL)")
    assert agreed(query) == [("3", "9", "2")]
    second.run("ALTER TABLE t RENAME TO u", "DROP TABLE u")


def test_hive_writes_after_statistics_that_an_insert_gathered(skep, hive, agreed):
    skep.run("CREATE TABLE t (n INT) PARTITIONED BY (p INT)", "INSERT INTO t VALUES (1, 1), (5, 1), (5, 1)")
    described = dict(row[:2] for row in hive.execute("DESCRIBE FORMATTED t PARTITION (p = 1) n").rows)
    assert [described[key] for key in ("min", "max", "distinct_count")] == ["1", "5", "2"]
    hive.run("SET hive.stats.column.autogather=true", "INSERT INTO t PARTITION (p = 1) VALUES (9)")
    assert agreed("SELECT count(*), min(n), max(n) FROM t") == [("4", "1", "9")]


def test_both_take_ids_at_once(skep, hive, agreed):
    skep.run("CREATE TABLE t (n INT) PARTITIONED BY (p STRING)")

    def add(session, name):
        for number in range(25):
            session.run(
                f"ALTER TABLE t ADD PARTITION (p = '{name}{number}')", f"CREATE TABLE {name}{number} (n INT)"
            )

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add, [skep, hive], "sh"))
    assert (len(agreed("SHOW PARTITIONS t")), len(agreed("SHOW TABLES"))) == (50, 51)
