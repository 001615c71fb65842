"""Column statistics, from writes and from ANALYZE. The figures of EVERY_TYPE are those of Hive 4.1."""

import pytest

from harness.client import SqlError

pytestmark = pytest.mark.sample
FIGURES = ("min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len", "num_trues")
EVERY_TYPE = {
    "i INT": ("1", "-7", "-7|1|1|2|||"),
    "f FLOAT": ("1.1", "2", "1.100000023841858|2.0|1|2|||"),
    "m DECIMAL(10,2)": ("1.50", "100", "1.5|100|1|2|||"),
    "s STRING": ("'héllo wörld, longer'", "''", "||1|2|6.333333333333333|19|"),
    "c CHAR(5)": ("'a'", "'ab'", "||1|2|1.0|2|"),
    "b BINARY": ("'xy'", "'z'", "||1||1.0|2|"),
    "o BOOLEAN": ("true", "false", "||1||||1"),
    "d DATE": ("'2020-01-02'", "'1960-01-01'", "1960-01-01|2020-01-02|1|2|||"),
    "t TIMESTAMP": (
        "'2020-01-02 03:04:05.678'",
        "'1960-01-01 00:00:00.5'",
        "1960-01-01 00:00:00|2020-01-02 03:04:05|1|2|||",
    ),
    "e STRING": ("NULL", "NULL", "||3|1|0.0|0|"),
}


def described(session, what):
    rows = session.execute(f"DESCRIBE FORMATTED {what}").rows
    cells = [[cell.strip() for cell in row if cell and cell.strip()] for row in rows]
    return dict(row for row in cells if len(row) == 2)


def figures(session, what):
    found = described(session, what)
    return "|".join(found.get(figure, "") for figure in FIGURES)


def numbers(first, count):
    return f"(SELECT pos + {first} AS n FROM (SELECT posexplode(split(space({count - 1}), ' '))) e) numbers"


@pytest.mark.parametrize("gathers", ["true", "false"])
def test_every_type(session, gathers):
    rows = [", ".join(values[i] for values in EVERY_TYPE.values()) for i in (0, 1)]
    rows.append(", ".join(["NULL"] * len(EVERY_TYPE)))
    session.run(
        f"SET hive.stats.column.autogather={gathers}",
        f"CREATE TABLE every ({', '.join(EVERY_TYPE)})",
        f"INSERT INTO every VALUES ({'), ('.join(rows)})",
    )
    if gathers == "false":
        assert figures(session, "every i") == "||||||"
        session.run("ANALYZE TABLE every COMPUTE STATISTICS FOR COLUMNS")
    for column, (_, _, expected) in EVERY_TYPE.items():
        assert figures(session, f"every {column.split()[0]}") == expected, column


def test_partitions_are_kept_apart_and_merge(session):
    session.run(
        "SET hive.stats.autogather=false",
        "CREATE TABLE t (n INT, s STRING, l ARRAY<INT>) PARTITIONED BY (k INT)",
        "INSERT INTO t (n, s, k) VALUES (5, 'a', 1), (5, 'abcde', 1), (-2, NULL, 1), "
        "(NULL, NULL, 2), (5, '', 2)",
        "ANALYZE TABLE t PARTITION (k = 2) COMPUTE STATISTICS FOR COLUMNS n",
    )
    assert figures(session, "t PARTITION (k = 2) n") == "5|5|1|1|||"
    assert figures(session, "t PARTITION (k = 2) s") == figures(session, "t n") == "||||||"
    session.run("ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS", "ANALYZE TABLE t COMPUTE STATISTICS NOSCAN")
    assert described(session, "t")["numRows"] == "5"
    assert described(session, "t PARTITION (k = 1)")["numRows"] == "3"
    assert figures(session, "t n") == "-2|5|1|2|||"
    assert figures(session, "t k") == "1|2|0|2|||"
    for clause, number in [("PARTITION (k = 3) {} n", 30007), ("{} k", 30012)]:
        with pytest.raises(SqlError, match=str(number)):
            session.run("EXPLAIN ANALYZE TABLE t " + clause.format("COMPUTE STATISTICS FOR COLUMNS"))


def test_inserts_add_up_to_what_analyze_finds(session):
    session.run("CREATE TABLE t (n BIGINT, s STRING) PARTITIONED BY (k INT) STORED AS PARQUET")
    for first in (0, 10_000):
        session.run(
            f"INSERT INTO t SELECT n, if(n % 5 = 0, NULL, hex(n % 40)), n % 2 FROM {numbers(first, 20_000)}"
        )
    columns = ["t n", "t s", "t PARTITION (k = 1) n"]
    written = [figures(session, column) for column in columns]
    assert abs(int(described(session, "t n")["distinct_count"]) - 30_000) < 3_000
    assert written[1].startswith("||8000|32|")
    session.run("ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS")
    assert [figures(session, column) for column in columns] == written
    session.run("INSERT OVERWRITE TABLE t PARTITION (k = 1) VALUES (7, 'a')")
    assert figures(session, "t PARTITION (k = 1) n") == "7|7|0|1|||"


def test_rows_without_statistics_are_not_passed_over(session):
    session.run(
        "CREATE TABLE t (n INT)",
        "SET hive.stats.column.autogather=false",
        "INSERT INTO t VALUES (1)",
        "SET hive.stats.column.autogather=true",
        "INSERT INTO t VALUES (2)",
    )
    assert figures(session, "t n") == "||||||"


def test_plans_use_the_statistics_of_the_partitions_read(session):
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (k INT)",
        f"INSERT INTO t SELECT n % if(n < 3000, 37, 111), n DIV 3000 FROM {numbers(0, 6000)}",
        "SET skep.optimizer.disabled.passes=sample_tables",
    )
    for condition, n_groups in [("k = 0", 37), ("k >= 0", 111)]:
        plan = session.column(f"EXPLAIN SELECT n FROM t WHERE {condition} GROUP BY n")
        assert any(f"rows={n_groups})" in line for line in plan), plan


def test_a_sample_reads_whole_files(session):
    session.run("CREATE TABLE t (n INT)", *[f"INSERT INTO t VALUES ({n}), ({n})" for n in range(4)])
    for amount, n_rows in [("1 PERCENT", 2), ("50 PERCENT", 4), ("100 PERCENT", 8), ("5B", 4), ("1m", 8)]:
        assert session.value(f"SELECT count(*) FROM t TABLESAMPLE ({amount}) s") == str(n_rows)
    assert session.value("SELECT count(*) FROM t TABLESAMPLE (1 PERCENT) a, t b") == "16"
