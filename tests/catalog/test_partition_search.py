"""Finding a few partitions among very many: quickly, and however their values were spelled."""

import contextlib
import datetime
import itertools
import random
import sqlite3
from pathlib import Path

import pytest

DEFAULT = "__HIVE_DEFAULT_PARTITION__"
ID_GAP = 10**9
TABLE_NUMBERS = itertools.count(1)


def escape(value):
    return "".join(f"%{ord(c):02X}" if c < " " or c in "\"#%'*/:=?\\{[]^" else c for c in value)


def literal(text):
    return "'" + text.replace("'", "''") + "'"


@pytest.fixture
def create(metastore, server, session, database, tmp_path):
    """Makes a table with partitions as another program would store them. Each has one row."""
    (tmp_path / "row").write_text("1\n")

    def run(script):
        if metastore:
            return metastore.sql(script)
        with contextlib.closing(sqlite3.connect(server.home / "metastore.db", timeout=60)) as connection:
            return connection.executescript(f"BEGIN; {script}; COMMIT")

    def insert(table, rows):
        values = (f"({', '.join(map(str, row))})" for row in rows)
        batches = iter(lambda: ", ".join(itertools.islice(values, 5000)), "")
        return "".join(f"INSERT INTO {table} VALUES {batch};\n" for batch in batches)

    first_ids = []

    def create(name, keys, partitions):
        columns = ", ".join(f"{key} {type_}" for key, type_ in keys.items())
        session.run(f"CREATE EXTERNAL TABLE {name} (n INT) PARTITIONED BY ({columns})")
        first_ids.append(next(TABLE_NUMBERS) * ID_GAP)
        numbered = list(enumerate(partitions, first_ids[-1]))
        names = ("/".join(f"{key}={escape(v)}" for key, v in zip(keys, p, strict=True)) for p in partitions)
        table = f"""TBLS T JOIN DBS D ON D.DB_ID = T.DB_ID JOIN SDS S ON S.SD_ID = T.SD_ID
            JOIN SERDES E ON E.SERDE_ID = S.SERDE_ID WHERE D.NAME = '{database}' AND T.TBL_NAME = '{name}'"""
        run(
            "CREATE TEMPORARY TABLE N (ID BIGINT, NAME BLOB);"
            + insert("N", zip(itertools.count(first_ids[-1]), map(literal, names)))
            + f"""INSERT INTO SERDES (SERDE_ID, SLIB) SELECT ID, SLIB FROM N, {table};
            INSERT INTO SDS SELECT ID, CD_ID, ID, '{tmp_path}/row', INPUT_FORMAT, OUTPUT_FORMAT, -1, 0, 0
                FROM N, {table};
            INSERT INTO PARTITIONS SELECT ID, TBL_ID, N.NAME, ID, 0, 0, 0 FROM N, {table};"""
            + insert("PARTITION_KEY_VALS", ((n, i, literal(v)) for n, p in numbered for i, v in enumerate(p)))
            + "DROP TABLE N"
        )

    yield create
    # Far quicker than DROP TABLE.
    ids = {"PARTITION_KEY_VALS": "PART_ID", "PARTITIONS": "PART_ID", "SDS": "SD_ID", "SERDES": "SERDE_ID"}
    run(";".join(f"DELETE FROM {table} WHERE {column} >= {ID_GAP}" for table, column in ids.items()))


def day(number):
    return str(datetime.date(2000, 1, 1) + datetime.timedelta(number))


# For each type: ordinary values, and constants with the spellings that a partition may have for them.
SPELLINGS = {
    "INT": (
        lambda number: str(number + 1000),
        {
            "7": ["7", "07", "0000000000000000000000007", "+7", "+07", "7.", "7.9", "07.0"],
            "0": ["0", "00", "-0", "+0", "0.5", ".5", "-.5"],
            "-12": ["-12", "-012", "-12.5"],
            "70": ["70", "070"],
        },
    ),
    "DATE": (
        lambda number: day(number + 1000),
        {
            "'2000-01-02'": ["2000-01-02", "2000-1-2", "2000-01-2", "2000-1-02", " 2000-01-02", "\t2000-1-2"],
            "'2000-11-12'": ["2000-11-12", "2000-11-12 10:00:00", "2000-11-12T10", "2000-11-12\tx"],
            "DATE '0987-01-20'": ["0987-01-20", "987-1-20"],
        },
    ),
    "STRING": (
        lambda number: f"v{number}",
        {
            "'v'": ["v"],
            "'V1'": ["V1"],
            "'a/b=c d'": ["a/b=c d"],
            "'żółw'": ["żółw"],
            "'/'": ["/"],
            f"'{DEFAULT}'": [DEFAULT],
        },
    ),
    "VARCHAR(4)": (lambda number: f"{number}", {"'abcd'": ["abcd", "abcde", "abcd\t"], "'ab'": ["ab"]}),
    "CHAR(4)": (lambda number: f"{number}", {"'ab'": ["ab ", "ab  x"], "'abcż'": ["abcż", "abcżz"]}),
}


@pytest.mark.sample
@pytest.mark.parametrize("type_", SPELLINGS)
def test_every_spelling_is_found(session, create, type_):
    ordinary, constants = SPELLINGS[type_]
    values = [*map(ordinary, range(300)), *itertools.chain(*constants.values())]
    create("only_key", {"p": type_}, [(value,) for value in values])
    create("first_key", {"p": type_, "q": "INT"}, [(value, q) for value in values for q in ("1", "02")])
    create("later_key", {"q": "INT", "p": type_}, [(str(i), value) for i, value in enumerate(values)])
    create("second_key", {"q": "INT", "p": type_}, [("02", value) for value in values])
    for source in [
        "only_key WHERE",
        "first_key WHERE q = 2 AND",
        "later_key WHERE",
        "second_key WHERE q = 2 AND",
    ]:
        conditions = {f"p IN ({', '.join(constants)}, NULL)": sum(map(len, constants.values()))}
        for constant, spellings in constants.items():
            conditions[f"p = {constant}"] = conditions[f"p BETWEEN {constant} AND {constant}"] = len(
                spellings
            )
        for condition, expected in conditions.items():
            query = f"SELECT count(*) FROM {source} {condition}"
            assert int(session.value(query)) == expected, query


def test_random_conditions(session, create):
    """The same rows as when the metastore is told nothing."""
    rng = random.Random(1)
    keys = {"a": "INT", "b": "DATE", "c": "STRING"}
    partitions = {
        (f"{rng.randint(-3, 12):0{rng.randint(1, 3)}}", day(rng.randrange(40)), f"k{rng.randrange(120)}")
        for _ in range(1500)
    }
    create("t", keys, [*partitions, (DEFAULT,) * 3])
    constants = {
        "a": lambda: str(rng.randint(-3, 12)),
        "b": lambda: f"'{day(rng.randrange(40))}'",
        "c": lambda: f"'k{rng.randrange(120)}'",
    }

    def condition(depth):
        if depth and rng.random() < 0.8:
            return f"({condition(depth - 1)} {rng.choice(['AND', 'AND', 'OR'])} {condition(depth - 1)})"
        key = rng.choice(list(keys))
        x, y = constants[key](), constants[key]()
        forms = [
            f"= {x}",
            f"= {x}",
            f"<=> {x}",
            f"IN ({x}, {y})",
            f"BETWEEN {x} AND {y}",
            f"!= {x}",
            "IS NULL",
        ]
        return f"{key} {rng.choice(forms)}"

    conditions = [condition(2) for _ in range(60)]
    counts = ", ".join(f"count(IF({text}, 1, NULL))" for text in conditions)
    [expected] = session.execute(f"SELECT {counts} FROM t").rows
    for text, count in zip(conditions, expected, strict=True):
        assert session.value(f"SELECT count(*) FROM t WHERE {text}") == count, text


def reads(server, metastore):
    """The rows that MariaDB has looked at, or the pages that SQLite has not found in its small cache."""
    if metastore:
        return sum(int(count) for _, count in metastore.sql("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))
    return int(Path(f"/proc/{server.process.pid}/io").read_text().split()[1]) // 4096


@pytest.mark.parametrize("n_partitions", [pytest.param(100_000, marks=pytest.mark.full), 10_000])
def test_one_partition_costs_the_same_among_many(metastore, server, session, create, n_partitions):
    keys = {"d": "DATE", "h": "INT", "s": "STRING", "i": "INT"}
    for name, size in [("few", 100), ("many", n_partitions)]:
        create(name, keys, [(day(n // 24), f"{n % 24:02}", f"s{n}", str(n)) for n in range(size)])
    whole = f"(d = '{day(2)}', h = 2, s = 's50', i = 50)"

    def cost(statements):
        start = reads(server, metastore)
        session.run(*statements)
        return reads(server, metastore) - start

    for statements in [
        [f"SELECT * FROM TABLE WHERE d = '{day(2)}' AND h = 2"],
        ["SELECT * FROM TABLE WHERE s = 's50'"],
        ["SELECT * FROM TABLE WHERE i = 50"],
        ["SELECT * FROM TABLE WHERE s IN ('s50', 'none')"],
        ["SELECT * FROM TABLE WHERE i BETWEEN 50 AND 51"],
        [f"SHOW PARTITIONS TABLE PARTITION {whole}"],
        ["SHOW PARTITIONS TABLE PARTITION (i = 50)"],
        [
            "INSERT INTO `TABLE` PARTITION (d = '1999-01-01', h = 0, s = 'new', i = -1) VALUES (1)",
            "ALTER table TABLE DROP PARTITION (s = 'new')",
        ],
    ]:
        assert len(statements) > 1 or session.execute(statements[0].replace("TABLE", "many")).rows
        few, many = (cost([s.replace("TABLE", name) for s in statements]) for name in ("few", "many"))
        assert many < few + n_partitions // (10 if metastore else 100), statements
