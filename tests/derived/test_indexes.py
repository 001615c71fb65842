"""Indexes: their statements and tables, and lookups that give the answers of a scan."""

import gzip
import itertools
import random
import re

import duckdb
import pytest

from harness.client import UNSUPPORTED, SqlError
from harness.compare import mismatch
from harness.derived import ALWAYS_INDEX, folder_of, indexes_used, plan

N_ROWS = 60_000
COLUMNS = "id INT, k INT, word STRING, price DECIMAL(9,2), day DATE"
SOURCE = f"""SELECT CAST(i AS INT) AS id, CAST(nullif(i * 7919 % 20011, 13) AS INT) AS k,
    'w' || (i * 31 % 9973) AS word, CAST(i % 5003 / 4 AS DECIMAL(9,2)) AS price,
    DATE '2000-01-01' + CAST(i // 20 AS INT) AS day FROM range({N_ROWS}) t(i)"""
LOOKUPS = [
    "k = 77",
    "77 = k AND id > 30000",
    "k IN (0, 5, 20010, 99999)",
    "k BETWEEN 100 AND 110",
    "k > 20005",
    "k < 3 OR k = 500",
    "k IS NULL",
    "k = 123456",
    f"k = {(N_ROWS - 1) * 7919 % 20011}",
]


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t AS {SOURCE}")
        connection.execute("COPY t TO ? (HEADER false)", [str(folder / "rows.csv")])
        yield connection, (folder / "rows.csv").read_bytes()


@pytest.fixture
def folder(session, oracle, tmp_path):
    """That of the table `t`."""
    (tmp_path / "rows.csv").write_bytes(oracle[1])
    session.run(
        ALWAYS_INDEX,
        f"CREATE EXTERNAL TABLE t ({COLUMNS}) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' "
        f"NULL DEFINED AS '' LOCATION '{tmp_path}'",
    )
    return tmp_path


def check(session, oracle, conditions, index="i", table="t"):
    for condition in conditions:
        query = f"SELECT id, word, price FROM {table} WHERE {condition}"
        assert indexes_used(session, query) == ([index] if index else []), condition
        expected = oracle[0].execute(f"SELECT id, word, price FROM t WHERE {condition}").fetchall()
        assert not mismatch(session.execute(query).rows, expected, ordered=False), condition


@pytest.mark.sample
@pytest.mark.parametrize("handler", ["COMPACT", "BITMAP"])
def test_lookups(session, oracle, folder, handler):
    session.run(f"CREATE INDEX i ON TABLE t (k) AS '{handler}' WITH DEFERRED REBUILD")
    check(session, oracle, LOOKUPS[:1], index=None)
    session.run("ALTER INDEX i ON t REBUILD")
    check(session, oracle, LOOKUPS)
    check(session, oracle, ["k > 100", "id = 5", "k + 1 = 5", "k = 5 OR id = 6"], index=None)
    session.run("SET skep.exec.workers.per.query=2")
    check(session, oracle, LOOKUPS[2:4])
    session.run("SET hive.optimize.index.filter=false")
    check(session, oracle, LOOKUPS[:1], index=None)


def test_a_lookup_reads_only_its_lines(session, folder):
    """A field that does not parse is reported whenever its line is read."""
    with open(folder / "rows.csv", "a") as file:
        file.write("1,oops,w,1,2000-01-01\n")
    session.run("CREATE INDEX i ON TABLE t (k) AS 'COMPACT'")
    with session._connection.cursor() as cursor:
        for setting, is_read in [("true", False), ("false", True)]:
            cursor.execute(f"SET hive.optimize.index.filter={setting}")
            cursor.execute("SELECT id FROM t WHERE k = 77")
            assert ("oops" in "".join(cursor.fetch_logs())) == is_read


def test_keys_of_other_types(session, oracle, folder):
    session.run(
        "CREATE INDEX by_word ON TABLE t (word, price) AS 'COMPACT'",
        "CREATE INDEX by_day ON TABLE t (day) AS 'BITMAP'",
    )
    check(session, oracle, ["word = 'w17'", "word >= 'w9990' AND price < 900", "price = 12.25"], "by_word")
    check(session, oracle, ["day BETWEEN DATE '2001-02-03' AND DATE '2001-02-09'"], "by_day")
    check(session, oracle, ["day > DATE '2000-01-01' AND word IN ('w1', 'w2')"], "by_word")


@pytest.mark.parametrize(
    "storage",
    [
        "STORED AS PARQUET TBLPROPERTIES ('parquet.block.row.count.limit'='4096')",
        "STORED AS ORC TBLPROPERTIES ('orc.stripe.size'='65536')",
        "STORED AS ORC TBLPROPERTIES ('transactional'='true')",
        "STORED AS AVRO",
        "STORED AS SEQUENCEFILE",
        "STORED AS RCFILE",
        "STORED AS JSONFILE",
    ],
    ids=["parquet", "orc", "transactional", "avro", "sequence", "rcfile", "json"],
)
def test_tables_of_each_format(session, oracle, folder, storage):
    session.run(f"CREATE TABLE u {storage} AS SELECT * FROM t", "CREATE INDEX i ON TABLE u (k) AS 'COMPACT'")
    check(session, oracle, LOOKUPS[1:4], table="u")
    session.run("INSERT INTO u VALUES (-1, 77, 'new', 1, NULL)")
    assert session.value("SELECT min(id) FROM u WHERE k = 77") == "-1"
    if "transactional" in storage:
        session.run("DELETE FROM u WHERE k = 77 AND id >= 0")
        assert session.column("SELECT id FROM u WHERE k = 77") == ["-1"]


@pytest.mark.parametrize("storage", ["ORC", "TEXTFILE", "RCFILE"])
def test_indexes_of_each_format(session, oracle, folder, storage):
    session.run(f"CREATE INDEX i ON TABLE t (word) AS 'COMPACT' STORED AS {storage}")
    check(session, oracle, ["word = 'w17'"])


def test_text_as_users_save_it(session, oracle, folder):
    lines = oracle[1].splitlines()
    header = b"\xef\xbb\xbfid,k,word,price,day\r\n"
    (folder / "rows.csv").write_bytes(header + b"\r\n".join(lines[:40000]))
    (folder / "more.gz").write_bytes(gzip.compress(header + b"\n".join(lines[40000:]), 1))
    session.run(
        "ALTER TABLE t SET TBLPROPERTIES ('skip.header.line.count'='1')",
        "CREATE INDEX i ON TABLE t (k) AS 'COMPACT'",
    )
    check(session, oracle, [*LOOKUPS, f"k = {39999 * 7919 % 20011}"])


@pytest.mark.sample
@pytest.mark.parametrize(
    ("storage", "line"),
    [
        ("ROW FORMAT DELIMITED FIELDS TERMINATED BY ','", "{},{}"),
        ("STORED AS JSONFILE", '{{"k":{},"note":"{}"}}'),
    ],
    ids=["text", "json"],
)
def test_many_scattered_lines_keep_their_text_and_offsets(session, tmp_path, storage, line):
    rng, text, rows = random.Random(0), bytearray(), []
    for k in range(40_000):
        length = rng.choice([0, 505, 506, 507, 3000]) if k % 97 == 0 else rng.randrange(300)
        rows.append((k, 400_000 if k == 97 * 50 else length, len(text)))
        text += (line.format(k, "x" * rows[-1][1]) + rng.choice(["\n", "\r\n", "\r"])).encode()
    (tmp_path / "a.txt").write_bytes(text.rstrip())
    session.run(
        ALWAYS_INDEX,
        f"CREATE EXTERNAL TABLE t (k INT, note STRING) {storage} LOCATION '{tmp_path}'",
        "CREATE INDEX i ON TABLE t (k) AS 'COMPACT'",
    )
    for step in (97 * 2, 97 * 5, 9000):
        wanted = sorted({*rows[::step], *rows[700:705], rows[-1]})
        query = (
            "SELECT k, length(note), BLOCK__OFFSET__INSIDE__FILE FROM t "
            f"WHERE k IN ({', '.join(str(row[0]) for row in wanted)})"
        )
        assert indexes_used(session, query) == ["i"]
        assert [tuple(map(int, row)) for row in session.execute(query).rows] == wanted


def test_blank_lines_between_any_line_ends(session, tmp_path):
    ends = [b"\n", b"\r\n", b"\r"]
    others = b"".join(b"%d\n" % k for k in range(2, 20_000))
    text = b"".join(others + b"1" + b"".join(run) for run in itertools.product(ends, repeat=3)) + others
    (tmp_path / "a.txt").write_bytes(text)
    session.run(
        ALWAYS_INDEX,
        f"CREATE EXTERNAL TABLE t (k INT) LOCATION '{tmp_path}'",
        "CREATE INDEX i ON TABLE t (k) AS 'COMPACT'",
    )
    lines = [line.decode() or None for line in text.splitlines() if line in (b"", b"1")]
    for condition, expected in [("k = 1 OR k IS NULL", lines), ("k IS NULL", [None] * lines.count(None))]:
        query = f"SELECT k FROM t WHERE {condition}"
        assert indexes_used(session, query) == ["i"]
        assert session.column(query) == expected


def test_quoted_fields_of_several_lines(session, tmp_path):
    (tmp_path / "a.csv").write_text("".join(f'{i},"line\n{i + 1},two"\n' for i in range(20000)))
    session.run(
        ALWAYS_INDEX,
        "CREATE EXTERNAL TABLE t (k STRING, note STRING) ROW FORMAT SERDE "
        f"'org.apache.hadoop.hive.serde2.OpenCSVSerde' LOCATION '{tmp_path}'",
        "CREATE INDEX i ON TABLE t (k) AS 'COMPACT'",
    )
    query = "SELECT note FROM t WHERE k IN ('7', '19999')"
    assert indexes_used(session, query) == ["i"]
    assert session.column(query) == ["line\n8,two", "line\n20000,two"]


@pytest.mark.sample
def test_files_that_have_changed_are_scanned(session, folder):
    query = "SELECT id FROM t WHERE k = -5"
    (folder / "other.csv").write_text("1,-4,a,1,\n2,-5,a,1,\n")
    session.run("CREATE INDEX i ON TABLE t (k) AS 'COMPACT'")
    assert session.column(query) == ["2"]
    with open(folder / "other.csv", "r+") as file:  # The same size and inode.
        file.write("1,-5,a,1,\n2,-4,a,1,\n")
    (folder / "new.csv").write_text("3,-5,a,1,\n")
    assert sorted(session.column(query)) == ["1", "3"]
    assert re.search(r"files: 2,.*index: i", plan(session, query), re.DOTALL)


def test_an_index_whose_own_files_have_changed_is_not_used(session, oracle, folder, database):
    session.run("CREATE INDEX i ON TABLE t (k) AS 'COMPACT' STORED AS TEXTFILE")
    [file] = (path for path in folder_of(session, f"{database}__t_i__").iterdir() if path.is_file())
    file.write_bytes(file.read_bytes().replace(b"\n77\x01", b"\n78\x01"))
    check(session, oracle, ["k = 77"], index=None)


def test_the_table_of_an_index(session, database, tmp_path):
    (tmp_path / "f").write_text("b\na\nb\n")
    session.run(
        f"CREATE EXTERNAL TABLE t (s STRING) LOCATION '{tmp_path}'",
        "CREATE INDEX c ON TABLE t (s) AS 'org.apache.hadoop.hive.ql.index.compact.CompactIndexHandler' "
        "WITH DEFERRED REBUILD IDXPROPERTIES ('a'='1') COMMENT 'by letter'",
        "CREATE INDEX b ON TABLE t (s) AS 'bitmap' WITH DEFERRED REBUILD IN TABLE bits STORED AS ORC",
        "CREATE INDEX IF NOT EXISTS b ON TABLE t (s) AS 'COMPACT'",
        "ALTER INDEX c ON t SET IDXPROPERTIES ('b'='2')",
    )
    compact, name = f"{database}__t_c__", f"file:{tmp_path}/f"
    assert session.value(f"SELECT count(*) FROM {compact}") == "0"
    session.run("ALTER INDEX c ON t REBUILD", "ALTER INDEX b ON t REBUILD")
    assert session.execute(f"SELECT s, `_bucketname`, `_offsets` FROM {compact}").rows == [
        ("a", name, "[2]"),
        ("b", name, "[0,4]"),
    ]
    assert session.execute("SELECT s, `_offset`, size(`_bitmaps`) > 0 FROM bits ORDER BY 2").rows == [
        ("b", "0", "true"),
        ("a", "2", "true"),
        ("b", "4", "true"),
    ]
    shown = [("b", "t", "s", "bits", "bitmap", ""), ("c", "t", "s", compact, "compact", "by letter")]
    assert session.execute("SHOW INDEXES ON t").rows == shown
    formatted = session.execute(f"SHOW FORMATTED INDEX ON t IN {database}").rows
    assert formatted[0][0] == "idx_name" and formatted[-2:] == shown
    assert {("index.a", "1"), ("index.b", "2")} < set(session.execute(f"SHOW TBLPROPERTIES {compact}").rows)

    folders = [folder_of(session, table) for table in (compact, "bits")]
    session.run("DROP INDEX b ON t", "DROP INDEX IF EXISTS b ON t")
    assert session.column("SHOW TABLES") == [compact, "t"]
    session.run("DROP TABLE t")
    assert session.column("SHOW TABLES") == [] and not any(folder.exists() for folder in folders)


def test_mistakes(session):
    session.run(
        "CREATE TABLE t (a INT, list ARRAY<INT>) PARTITIONED BY (p INT)",
        "CREATE VIEW v AS SELECT a FROM t",
        "CREATE TEMPORARY TABLE temp (a INT)",
        "CREATE INDEX i ON TABLE t (a) AS 'COMPACT' IN TABLE own",
    )
    for sql, words in {
        "CREATE INDEX i ON TABLE t (a) AS 'COMPACT'": "already exists",
        "CREATE INDEX j ON TABLE t (a) AS 'COMPACT' IN TABLE v": "already exists",
        "CREATE INDEX j ON TABLE t (b) AS 'COMPACT'": "Invalid column",
        "CREATE INDEX j ON TABLE t (p) AS 'COMPACT'": "Invalid column",
        "CREATE INDEX j ON TABLE t (list) AS 'COMPACT'": "Invalid column",
        "CREATE INDEX j ON TABLE t (a, a) AS 'COMPACT'": "Duplicate column",
        "CREATE INDEX j ON TABLE t (a) AS 'my.Handler'": UNSUPPORTED,
        "CREATE INDEX j ON TABLE v (a) AS 'COMPACT'": "cannot be indexed",
        "CREATE INDEX j ON TABLE temp (a) AS 'COMPACT'": "cannot be indexed",
        "CREATE INDEX j ON TABLE absent (a) AS 'COMPACT'": "Table not found",
        "ALTER INDEX j ON t REBUILD": "Invalid index j",
        "ALTER INDEX i ON t PARTITION (p=1) REBUILD": "Partition not found",
        "DROP TABLE own": "use DROP INDEX",
        "ALTER TABLE own ADD COLUMNS (x INT)": "ALTER INDEX",
        "INSERT INTO own SELECT * FROM own": "table of an index",
    }.items():
        with pytest.raises(SqlError, match=words):
            session.run(sql)
    assert session.column("SHOW INDEX ON t") == ["i"]


@pytest.mark.sample
def test_partitions(session):
    session.run(
        ALWAYS_INDEX,
        "CREATE TABLE t (k INT) PARTITIONED BY (p STRING)",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (1, 'c/d'), (3, NULL)",
        "CREATE INDEX i ON TABLE t (k) AS 'COMPACT' WITH DEFERRED REBUILD IN TABLE own",
        "ALTER INDEX i ON t PARTITION (p='b') REBUILD",
    )
    query = "SELECT p FROM t WHERE k = 1 ORDER BY p"
    assert session.column("SHOW PARTITIONS own") == ["p=b"]
    assert "partitions read: 3" in plan(session, query) and session.column(query) == ["a", "c/d"]
    session.run("ALTER INDEX i ON t REBUILD")
    assert "partitions read: 2" in plan(session, query) and session.column(query) == ["a", "c/d"]
    assert indexes_used(session, "SELECT * FROM t WHERE k = 1 AND p = 'c/d'") == ["i"]
    session.run(
        "ALTER TABLE t DROP PARTITION (p='b')", "ALTER TABLE t PARTITION (p='a') RENAME TO PARTITION (p='b')"
    )
    assert "p=b" not in session.column("SHOW PARTITIONS own") and session.column(query) == ["b", "c/d"]
    session.run("ALTER INDEX i ON t REBUILD")
    assert session.column("SHOW PARTITIONS own") == session.column("SHOW PARTITIONS t")


def test_partitions_that_share_a_folder(session, tmp_path):
    """Each has its own idea of where a file's lines start."""
    (tmp_path / "same").write_text("5\n")
    rest = "".join(f"{n}\n" for n in range(10, 9000))
    (tmp_path / "changed").write_text("2\n1\n" + rest)
    session.run(
        ALWAYS_INDEX,
        "CREATE EXTERNAL TABLE t (k INT) PARTITIONED BY (p INT)",
        f"ALTER TABLE t ADD PARTITION (p=1) LOCATION '{tmp_path}' PARTITION (p=2) LOCATION '{tmp_path}'",
        "CREATE INDEX i ON TABLE t (k) AS 'COMPACT'",
    )
    (tmp_path / "changed").write_text("221\n" + rest)
    session.run("ALTER INDEX i ON t PARTITION (p=2) REBUILD")
    assert indexes_used(session, "SELECT * FROM t WHERE k = 1") == ["i"]
    assert session.column("SELECT * FROM t WHERE k = 1") == []


def test_renames_and_alterations(session, oracle, folder, database):
    other = f"{database}_other"
    session.run(
        "CREATE TABLE u AS SELECT * FROM t",
        "CREATE INDEX i ON TABLE u (k) AS 'COMPACT' IN TABLE own",
        f"CREATE DATABASE {other}",
        f"ALTER TABLE u RENAME TO {other}.v",
    )
    table = f"{other}.v"
    check(session, oracle, ["k = 77"], table=table)
    session.run(f"ALTER TABLE {table} CHANGE k renamed BIGINT", f"ALTER TABLE {table} CHANGE id k INT")
    query = f"SELECT k FROM {table} WHERE renamed = 77"
    expected = oracle[0].execute("SELECT id FROM t WHERE k = 77").fetchall()
    for used in [], ["i"]:
        assert indexes_used(session, query) == used
        assert not mismatch(session.execute(query).rows, expected, ordered=False)
        assert session.column(f"SELECT k FROM {table} WHERE k = 77") == ["77"]
        session.run(f"ALTER INDEX i ON {table} REBUILD")
    session.run(f"ALTER TABLE {table} SET SERDEPROPERTIES ('field.delim'='|')")
    assert session.column(query) == []
    session.run(f"ALTER TABLE {table} REPLACE COLUMNS (line STRING)")
    with pytest.raises(SqlError, match="no longer has the column renamed"):
        session.run(f"ALTER INDEX i ON {table} REBUILD")
    session.run(f"DROP DATABASE {other} CASCADE")
    assert session.column("SHOW TABLES") == ["t"]


def test_an_index_that_cannot_be_built_is_not_created(session):
    session.run("CREATE TABLE t (n INT)", "INSERT INTO t VALUES (-1)")
    with pytest.raises(SqlError, match="delimiters"):
        session.run(
            "CREATE INDEX i ON TABLE t (n) AS 'COMPACT' ROW FORMAT DELIMITED FIELDS TERMINATED BY '-'"
        )
    assert session.column("SHOW TABLES") == ["t"]


def test_settings_for_other_tables_do_not_hinder_a_build(session):
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT)",
        "SET hive.error.on.empty.partition=true",
        "SET hive.table.parameters.default=transactional=true",
        "CREATE INDEX i ON TABLE t (n) AS 'COMPACT'",
        "INSERT INTO t VALUES (1, 1)",
        "ALTER INDEX i ON t REBUILD",
        ALWAYS_INDEX,
    )
    assert indexes_used(session, "SELECT * FROM t WHERE n = 1") == ["i"]


def test_many_small_partitions_are_scanned(session):
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT)",
        "INSERT INTO t SELECT pos, pos % 40 FROM (SELECT posexplode(split(space(999), ' '))) x",
        "CREATE INDEX i ON TABLE t (n) AS 'COMPACT'",
        "SET hive.optimize.index.filter.compact.minsize=2500",
    )
    assert indexes_used(session, "SELECT * FROM t WHERE n = 1") == []
    assert indexes_used(session, "SELECT * FROM t WHERE n = 1 AND p < 30") == ["i"]
