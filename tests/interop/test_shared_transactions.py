"""skep and a Hive with its transaction manager, compactor and cleaner, on the same transactional tables."""

import contextlib
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from thrift.transport.TTransport import TTransportException

from faults.conftest import shim  # noqa: F401
from faults.injection import Action, ShimmedSkep
from harness.client import SqlError
from harness.servers import HIVE_TRANSACTIONS, Hive, HiveCleaner, MariaDb, Skep
from harness.transactions import EAGER_CLEANER, FULL, INSERT_ONLY, Held, compactions, folders, location, shown
from harness.usage import wait_until

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]
# Each engine compacts what it is asked to: skep while the statement waits, and Hive from its own pool.
HIVE_POOL = {"hive.compactor.worker.hive.threads": "1"}
ROWS = "SELECT ROW__ID, n, v, p FROM t"
ADD = "UPDATE t SET v = v + 1 WHERE n IN {rows}"


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    with MariaDb(tmp_path_factory.mktemp("mariadb")) as server:
        yield server


@pytest.fixture(scope="module")
def engines(mariadb, tmp_path_factory):
    folder = tmp_path_factory.mktemp("transactions")
    skep = Skep(folder / "skep", mariadb.metastore_settings() | {"hive.compactor.cleaner.on": "false"})
    mariadb.init_metastore(home=skep.home)
    hive = Hive(
        folder / "hive", mariadb.hive_settings(skep.home / "warehouse") | HIVE_TRANSACTIONS | HIVE_POOL
    )
    with skep, hive:
        yield skep, hive


@pytest.fixture
def use(skep, database):
    return [f"USE {database}"]


@pytest.fixture
def skeps_cleaner(mariadb, tmp_path):
    with Skep(tmp_path / "cleaner", mariadb.metastore_settings() | EAGER_CLEANER):
        yield


@pytest.fixture
def compact(hive):
    def compact(session, kind, place="t PARTITION (p = 1)"):
        session.run(f"ALTER TABLE {place} COMPACT '{kind}' AND WAIT" + " POOL 'hive'" * (session is hive))
        newest = max(
            shown(session, f"SHOW COMPACTIONS {place}", "compactionid", "state"), key=lambda row: int(row[0])
        )
        assert newest[1] in ("ready for cleaning", "succeeded")

    return compact


def create(session):
    session.run(
        f"CREATE TABLE t (n INT, v INT) PARTITIONED BY (p INT) {FULL}",
        "INSERT INTO t VALUES (1, 0, 1), (2, 0, 1), (3, 0, 1), (4, 0, 2)",
    )


def values(rows):
    return {int(n): int(v) for _, n, v, _ in rows}


def test_they_take_turns_to_update_and_compact(first, second, agreed, compact, skeps_cleaner):
    create(first)
    turns = itertools.cycle([second, first])
    for step, expected in [
        ("UPDATE t SET v = 1 WHERE n < 3", {1: 1, 2: 1, 3: 0, 4: 0}),
        ("DELETE FROM t WHERE n = 2", {1: 1, 3: 0, 4: 0}),
        ("minor", {1: 1, 3: 0, 4: 0}),
        ("UPDATE t SET v = v + 10", {1: 11, 3: 10, 4: 10}),
        ("major", {1: 11, 3: 10, 4: 10}),
        (
            "MERGE INTO t USING (SELECT 1 AS n UNION ALL SELECT 5) s ON t.n = s.n "
            "WHEN MATCHED THEN UPDATE SET v = 7 WHEN NOT MATCHED THEN INSERT VALUES (s.n, 5, 1)",
            {1: 7, 3: 10, 4: 10, 5: 5},
        ),
        ("DELETE FROM t WHERE n = 3", {1: 7, 4: 10, 5: 5}),
        ("INSERT OVERWRITE TABLE t PARTITION (p = 2) VALUES (6, 6)", {1: 7, 5: 5, 6: 6}),
        ("minor", {1: 7, 5: 5, 6: 6}),
        ("major", {1: 7, 5: 5, 6: 6}),
        ("UPDATE t SET v = -v", {1: -7, 5: -5, 6: -6}),
    ]:
        session = next(turns)
        compact(session, step) if step.islower() else session.run(step)
        assert values(agreed(ROWS)) == expected, step
    wait_until(lambda: compactions(first, "t").count(("MAJOR", "succeeded")) == 2)
    assert len(folders(location(first, "t") / "p=1")) == 3
    assert agreed("SELECT count(*) FROM t") == [("3",)]


def test_an_insert_only_table(first, second, agreed, compact, skeps_cleaner):
    first.run(f"CREATE TABLE t (n INT) STORED AS PARQUET {INSERT_ONLY}", "INSERT INTO t VALUES (1)")
    second.run("INSERT INTO t VALUES (2)")
    compact(first, "minor", "t")
    first.run("INSERT INTO t VALUES (3)")
    assert agreed("SELECT n FROM t") == [("1",), ("2",), ("3",)]
    compact(second, "major", "t")
    wait_until(lambda: len(folders(location(first, "t"))) == 1)
    assert agreed("SELECT n FROM t") == [("1",), ("2",), ("3",)]


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        (ADD, "UPDATE t SET v = 10 * v", {1: 10, 2: 0, 3: 0, 4: 0}),
        (
            "INSERT INTO t PARTITION (p = 2) SELECT n + 4, 5 FROM {rows} s",
            "INSERT OVERWRITE TABLE t PARTITION (p = 2) SELECT n, v + 1 FROM t WHERE p = 2",
            {1: 0, 2: 0, 3: 0, 4: 1, 5: 6},
        ),
    ],
    ids=["update", "overwrite"],
)
def test_each_waits_for_the_locks_of_the_other(
    engines, use, skep, hive, first, agreed, earlier, later, expected
):
    create(skep)
    held = Held(engines[first is hive], use, earlier)
    with engines[first is skep].session(use) as waiter, ThreadPoolExecutor(1) as pool:
        if later.startswith("UPDATE"):  # Else Hive keeps its snapshot from before the wait, and loses.
            waiter.run("SET hive.txn.xlock.write = true")
        waiting = pool.submit(waiter.run, later)
        try:
            wait_until(lambda: ("WAITING",) in shown(skep, "SHOW LOCKS t", "lock_state"))
            wait_until(lambda: {*skep.execute("SHOW LOCKS t").rows} == {*hive.execute("SHOW LOCKS t").rows})
        finally:
            held.finish()
        waiting.result()
    assert values(agreed(ROWS)) == expected


def test_the_first_to_commit_wins(engines, use, skep, first, second, agreed):
    create(skep)
    optimistic = ["SET hive.txn.xlock.write = false", "SET hive.query.reexecution.enabled = false"]
    held = Held(engines[first is not skep], use + optimistic, ADD)
    second.run(*optimistic, "UPDATE t SET v = 5 WHERE n = 2")
    with pytest.raises(SqlError, match="due to a write conflict"):
        held.finish()
    assert values(agreed(ROWS)) == {1: 0, 2: 5, 3: 0, 4: 0}


def test_no_update_is_lost_when_both_hurry(engines, use, skep, hive, agreed):
    """Hive's statement may lose to skep's, and must then say so."""
    create(skep)

    def by_hive():
        n_done = 0
        for _ in range(4):
            try:
                hive.run("UPDATE t SET v = v + 1000")
                n_done += 1
            except SqlError as error:
                assert "write conflict" in str(error)
        return n_done

    def by_skep():
        with engines[0].session(use) as session:
            n_done = 0
            while not hives.done() and n_done < 200:
                session.run("UPDATE t SET v = v + 1")
                assert session.value("SELECT count(DISTINCT v) FROM t") == "1"
                n_done += 1
                time.sleep(0.3)
            return n_done

    with ThreadPoolExecutor(4) as pool:
        hives = pool.submit(by_hive)
        skeps = [pool.submit(by_skep) for _ in range(3)]
    total = 1000 * hives.result() + sum(future.result() for future in skeps)
    assert set(values(agreed(ROWS)).values()) == {total}


def test_hive_sees_all_or_none_after_a_crash_at_each_step(mariadb, shim, use, skep, hive, tmp_path):  # noqa: F811
    """It reads before any skep has had a reason to clear up."""
    create(skep)
    settings = mariadb.metastore_settings() | {"hive.compactor.cleaner.on": "false"}
    for step in itertools.count(1):
        before = int(skep.value("SELECT max(v) FROM t"))
        with ShimmedSkep(tmp_path / "victim", settings, shim) as victim:
            with contextlib.suppress(TTransportException, OSError), victim.session(use) as session:
                victim.arm(Action.KILL, step)
                session.run("UPDATE t SET v = v + 1")
            n_steps = victim.disarm()
        seen = hive.column("SELECT v FROM t")
        assert seen in ([str(before)] * 4, [str(before + 1)] * 4) and skep.column("SELECT v FROM t") == seen
        if n_steps < step:
            break
    assert step > 10 and seen[0] == str(before + 1)


def test_hive_aborts_a_transaction_of_skeps(engines, use, skep, hive, agreed):
    create(skep)
    held = Held(engines[0], use, ADD)
    txn_id = shown(hive, "SHOW LOCKS t", "transaction_id")[0][0]
    hive.run(f"ABORT TRANSACTIONS {txn_id}")
    with pytest.raises(SqlError, match="aborted"):
        held.finish()
    skep.run("UPDATE t SET v = 5 WHERE n = 2")
    assert values(agreed(ROWS)) == {1: 0, 2: 5, 3: 0, 4: 0}


def test_hives_cleaner_waits_for_a_reader_of_skeps(engines, mariadb, use, skep, agreed, compact, tmp_path):
    create(skep)
    skep.run(
        "UPDATE t SET v = 1", f"CREATE TABLE earlier (n INT) {FULL}", *["INSERT INTO earlier VALUES (1)"] * 2
    )
    compact(skep, "major", "earlier")
    reader = Held(engines[0], use, "SELECT sum(v) FROM t LEFT JOIN {rows} s ON t.n = s.n")
    compact(skep, "major")
    with HiveCleaner(
        tmp_path / "cleaner", mariadb.hive_settings(engines[0].home / "warehouse") | HIVE_TRANSACTIONS
    ):
        wait_until(lambda: compactions(skep, "earlier") == [("MAJOR", "succeeded")])
        assert compactions(skep, "t") == [("MAJOR", "ready for cleaning")]
        assert reader.finish().rows == [("4",)]
        wait_until(lambda: compactions(skep, "t") == [("MAJOR", "succeeded")])
    assert folders(location(skep, "t") / "p=1") == ["base_2_v"]
    assert values(agreed(ROWS)) == {1: 1, 2: 1, 3: 1, 4: 1}


def test_many_stripes_and_every_kind_of_column(first, second, agreed):
    first.run(
        "CREATE TRANSACTIONAL TABLE t "
        "(n INT, d DECIMAL(9,2), s STRING, at TIMESTAMP, m MAP<STRING, ARRAY<INT>>) "
        "STORED AS ORC TBLPROPERTIES "
        "('orc.stripe.row.count' = '10000', 'orc.bloom.filter.columns' = 's')",
        "INSERT INTO t SELECT n, n / 8, if(n % 5 = 0, NULL, concat('s', n)), "
        "TIMESTAMP '2020-02-03 04:05:06.7', "
        "map('k', array(n)) FROM (SELECT posexplode(split(space(29999), ' ')) AS (n, blank)) many",
    )
    second.run("DELETE FROM t WHERE n % 3 = 0")
    first.run("UPDATE t SET s = 'new' WHERE n % 1000 = 1")
    assert agreed("SELECT count(*), count(s), sum(d) FROM t") == [("20000", "16000", "37500050.00")]
    assert len(agreed("SELECT ROW__ID, * FROM t WHERE s IN ('s2', 's3', 's29999') OR n = 1")) == 3


def test_buckets_and_a_later_column(first, second, hive, agreed):
    first.run(
        f"CREATE TABLE t (n INT, s STRING) CLUSTERED BY (n) INTO 3 BUCKETS {FULL}",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e'), (6, 'f')",
        "ALTER TABLE t ADD COLUMNS (later BIGINT)",
    )
    second.run(
        "MERGE INTO t USING (SELECT explode(array(2, 3, 6, 7)) AS n) s ON t.n = s.n "
        "WHEN MATCHED AND s.n = 2 THEN DELETE WHEN MATCHED THEN UPDATE SET later = s.n "
        "WHEN NOT MATCHED THEN INSERT VALUES (s.n, 'g', 0)"
    )
    assert len(agreed("SELECT ROW__ID, * FROM t")) == 6
    hive.run("SET hive.tez.bucket.pruning=true", "SET hive.fetch.task.conversion=none")
    assert agreed("SELECT * FROM t WHERE n = 6") == [("6", "f", "6")]


def test_originals_and_loaded_files(skep, first, second, agreed, tmp_path):
    skep.run(
        "CREATE TABLE t (n INT) STORED AS ORC",
        "INSERT INTO t VALUES (1), (2)",
        "INSERT INTO t VALUES (3), (4)",
        "ALTER TABLE t SET TBLPROPERTIES ('transactional' = 'true')",
        f"INSERT OVERWRITE DIRECTORY '{tmp_path}/more' STORED AS ORC SELECT n + 4 FROM t",
    )
    first.run(f"LOAD DATA LOCAL INPATH '{tmp_path}/more' INTO TABLE t", "DELETE FROM t WHERE n IN (2, 7)")
    second.run("DELETE FROM t WHERE n IN (3, 6)")
    assert sorted(n for _, n in agreed("SELECT ROW__ID, n FROM t")) == ["1", "4", "5", "8"]


@pytest.mark.parametrize("definition", [FULL, INSERT_ONLY], ids=["full", "insert-only"])
def test_truncate_export_and_import(first, second, agreed, definition, tmp_path):
    first.run(f"CREATE TABLE t (n INT) {definition}", "INSERT INTO t VALUES (1)", "TRUNCATE TABLE t")
    assert agreed("SELECT n FROM t") == []
    first.run("INSERT INTO t VALUES (2)", f"EXPORT TABLE t TO '{tmp_path}/export'")
    second.run(f"IMPORT TABLE copy FROM '{tmp_path}/export'")
    assert agreed("SELECT n FROM copy") == [("2",)]
