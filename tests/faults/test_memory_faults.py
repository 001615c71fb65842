"""Each of a statement's requests for memory is refused in turn. It must then fail cleanly, or do without."""

import itertools

import pytest

from faults.reads import COLUMNS, READS
from harness.client import connect
from harness.workloads import CREATE_THOUSAND, FORMATS


@pytest.fixture
def cursor(server, session, database):
    session.run(CREATE_THOUSAND)
    with connect(server.port, database=database) as connection:
        cursor = connection.cursor()
        for setting in ["skep.exec.threads=1", "skep.optimizer.disabled.passes=sample_tables"]:
            cursor.execute(f"SET {setting}")
        yield cursor


def attempts(server, cursor, sql):
    """Runs it with each charge refused in turn, and yields whether it succeeded."""
    n_failed = 0
    for charge in itertools.count(1):
        cursor.execute(f"SET skep.exec.memory.failing.charge={charge}")
        try:
            cursor.execute(sql)
        except Exception as error:
            assert "skep.exec.memory.limit" in str(error), charge
            n_failed += 1
            yield False
            continue
        is_last = any("No charge was refused" in line for line in cursor.fetch_logs())
        yield True
        if is_last:
            break
    assert n_failed and "CRITICAL" not in server.output()


def check_read(server, cursor, sql):
    cursor.execute(sql)
    expected = sorted(map(repr, cursor.fetchall()))
    for has_succeeded in attempts(server, cursor, sql):
        assert not has_succeeded or sorted(map(repr, cursor.fetchall())) == expected


@pytest.mark.sample
@pytest.mark.parametrize("spills", ["false", pytest.param("true", marks=pytest.mark.full)])
@pytest.mark.parametrize("sql", READS.values(), ids=READS)
def test_operators(server, session, cursor, sql, spills):
    session.run(f"CREATE TABLE t STORED AS PARQUET AS SELECT {COLUMNS} FROM thousand")
    cursor.execute(f"SET skep.exec.spill.force={spills}")
    check_read(server, cursor, sql)


@pytest.mark.sample
@pytest.mark.parametrize(
    "layout", [*(f"STORED AS {name}" for name in FORMATS), "CLUSTERED BY (s) SORTED BY (n) INTO 2 BUCKETS"]
)
def test_formats(server, session, cursor, layout):
    session.run(
        f"CREATE TABLE t (n INT, s STRING, d DECIMAL(20,3), a ARRAY<INT>) PARTITIONED BY (k INT) {layout}"
    )
    cursor.execute("SET hive.exec.compress.output=true")
    n_rows = 0
    for has_succeeded in attempts(server, cursor, f"INSERT INTO t SELECT {COLUMNS}, n % 2 FROM thousand"):
        n_rows += 1000 * has_succeeded
        assert session.value("SELECT count(*) FROM t") == str(n_rows)
    session.run(f"INSERT OVERWRITE TABLE t SELECT {COLUMNS}, n % 2 FROM thousand")
    for statement in ["SET skep.exec.memory.failing.charge=0", "SET hive.llap.io.enabled=false"]:
        cursor.execute(statement)
    check_read(server, cursor, "SELECT * FROM t")
    assert not list(server.home.rglob(".skep-staging*"))
