"""Making a table transactional while other statements read it."""

import pytest

from harness.client import FickleSession, SqlError
from harness.transactions import FULL, INSERT_ONLY, Held, shown
from harness.usage import wait_until

TO_FULL = "ALTER TABLE t SET TBLPROPERTIES ('transactional' = 'true', 'transactional_properties' = 'default')"
TO_INSERT_ONLY = f"ALTER TABLE t SET {INSERT_ONLY}"


@pytest.fixture(autouse=True)
def table(session):
    session.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT) STORED AS ORC", "INSERT INTO t VALUES (1, 1), (2, 2)"
    )


@pytest.mark.sample
@pytest.mark.parametrize("first_step", [[], [TO_INSERT_ONLY]], ids=["plain", "insert-only"])
def test_a_running_reader_finds_the_renamed_files(server, use, session, first_step):
    session.run(*first_step, "INSERT INTO t VALUES (4, 1)")
    # The hint has the scan wait for the rows that are held.
    query = "SELECT /*+ MAPJOIN(s) */ sum(t.n) FROM t LEFT JOIN {rows} s ON t.n = s.n"
    reader = Held(server, [*use, "SET hive.llap.io.enabled = false"], query)
    session.run(TO_FULL, "DELETE FROM t WHERE n = 1")
    assert reader.finish().rows == [("7",)]
    assert session.value("SELECT sum(n) FROM t") == "6"


def test_a_statement_that_was_compiled_before_does_not_read_replaced_rows(server, use, session):
    session.run(f"CREATE TABLE copy (n INT) {FULL}")
    held = Held(server, use, "INSERT OVERWRITE TABLE copy SELECT * FROM {rows} s")
    with FickleSession(server.port, use) as waiter:
        operation = waiter.start("INSERT INTO copy SELECT n FROM t")
        wait_until(lambda: ("WAITING",) in shown(session, "SHOW LOCKS copy", "lock_state"))
        session.run(TO_INSERT_ONLY, "INSERT OVERWRITE TABLE t PARTITION (p = 1) VALUES (10)")
        held.finish()
        with pytest.raises(SqlError, match="was converted while the statement ran"):
            waiter.finish(operation)
    assert session.column("SELECT n FROM copy") == ["1"]
