"""One session of the soak. It does things at random, and raises at a wrong answer or an unprovoked error."""

import contextlib
import random
import re
import socket
import struct
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from harness.client import FickleSession, Result, SqlError
from harness.workloads import CONFIGURATIONS, ENDLESS_QUERY, FORMATS
from soak.model import EVERYTHING, QUERIES, Batch, Query, State, Table

MAX_BATCHES = 6
KILLED = re.compile(r"worker process (\d+) ended on signal 9")
CANCELLED = "The statement was cancelled"


@dataclass
class World:
    """What the actors share."""

    port: int
    tables: list[Table]
    killed_workers: set[int] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def tables_of(self, owner: int) -> list[Table]:
        """One that is partitioned, and the journal."""
        return [self.tables[owner % (len(self.tables) - 1)], self.tables[-1]]

    def count(self, event: str) -> None:
        with self.lock:
            self.counts[event] += 1


class Actor:
    def __init__(self, world: World, number: int, seed: int) -> None:
        self.world, self.number = world, number
        self.random = random.Random(f"{seed} {number}")
        self.tables = world.tables_of(number)
        self.n_batches = 0
        self.last_sql = ""
        self._connect()

    def act(self) -> None:
        weights = {self._read_any: 40, self._write: 36, self._define: 8, self._give_up: 8, self._rejoin: 6}
        self.random.choices(list(weights), list(weights.values()))[0]()

    def close(self) -> None:
        self.session.__exit__()

    def _connect(self) -> None:
        settings = self.random.choice([[], *CONFIGURATIONS.values()])
        self.session = FickleSession(self.world.port, settings, is_http=self.number % 3 == 0)
        self.world.count("sessions opened")

    def _pause(self) -> None:
        time.sleep(self.random.choice([0, 0.001, 0.005, 0.02]))

    # Ways to run a statement. Those that return None promise that it has had no effect, and never will.

    def _attempt(
        self, sql: str, run: Callable[[str], Result], may_be_cancelled: bool = False
    ) -> Result | None:
        self.last_sql = sql
        self.world.count("statements")
        try:
            return run(sql)
        except SqlError as error:
            killed = KILLED.search(str(error))
            if killed and int(killed[1]) in self.world.killed_workers:
                self.world.count("statements that lost a worker")
            elif may_be_cancelled and CANCELLED in str(error):
                self.world.count("cancels that came in time")
            else:
                raise
        return None

    def _try(self, sql: str) -> Result | None:
        is_blocking = self.random.random() < 0.5
        session = self.session
        return self._attempt(
            sql, session.execute if is_blocking else lambda sql: session.finish(session.start(sql))
        )

    def _insist(self, sql: str) -> Result:
        while (result := self._try(sql)) is None:
            pass
        return result

    def _try_and_cancel(self, sql: str) -> Result | None:
        def run(sql: str) -> Result:
            operation = self.session.start(sql)
            self._pause()
            self.session.cancel(operation)
            self.world.count("cancels")
            return self.session.finish(operation)

        return self._attempt(sql, run, may_be_cancelled=True)

    def _hang_up_on(self, sql: str, awaits_server: bool) -> None:
        """The server closes its end once the statement is over. After that, its effect is final."""
        self.last_sql = sql
        self.world.count("statements")
        with self.session.send(sql) as peer:
            self._pause()
            if awaits_server:
                peer.shutdown(socket.SHUT_WR)
                with contextlib.suppress(ConnectionResetError):
                    while peer.recv(4096):
                        pass
            elif self.random.random() < 0.5:
                peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # a reset
        self.world.count(f"dropped {'HTTP' if self.session.is_http else 'binary'} connections")
        if not self.session.is_http:  # An HTTP session outlives its connections.
            self._connect()

    # Reading

    def _check(self, query: Query, result: Result, states: list[State]) -> State:
        for state in states:
            if result.rows == query.expected(state):
                self.world.count("answers checked")
                return state
        raise AssertionError(f"{len(result.rows)} rows, from {result.rows[:5]}, fit none of {states}")

    def read(self, table: Table, owner: int, query: Query = EVERYTHING, is_pruned: bool = True) -> None:
        history = table.histories[owner]
        history.begin_reading(self.number)
        result = self._insist(query.sql.format(rows=table.rows(owner, is_pruned)))
        self._check(query, result, history.end_reading(self.number))

    def _read_any(self) -> None:
        table = self.random.choice(self.tables)
        stride = len(self.world.tables) - 1  # Those who share its table.
        owner = self.random.choice(range(self.number % stride, len(table.histories), stride))
        self.read(table, owner, self.random.choice(QUERIES), is_pruned=self.random.random() < 0.8)

    # Writing

    def _new_batch(self, sizes: list[int]) -> Batch:
        self.n_batches += 1
        return Batch(self.n_batches, self.random.choice(sizes))

    def _choose_change(self, table: Table) -> tuple[str, State]:
        """A statement, and the state that it leads to."""
        old, target = table.histories[self.number].certain, f"{table.name} {table.partition(self.number)}"
        batch = self._new_batch([1, 20, 150, 1000] if table.is_partitioned else [1, 5])
        select = batch.select(self.number)
        append = f"INSERT INTO {target} {select}", (*old, batch)
        concatenate = f"ALTER TABLE {target} CONCATENATE", old
        if not table.is_partitioned:
            return self.random.choice([concatenate, *[append] * 5])
        changes: list[tuple[str, State]] = [(f"INSERT OVERWRITE TABLE {target} {select}", (batch,))]
        if len(old) < MAX_BATCHES:
            dynamic = f"INSERT INTO {table.name} SELECT b.*, owner FROM ({select}) b"
            changes += [append, append, (dynamic, (*old, batch))]
        if old:
            rows = table.rows(self.number)
            newest = f"SELECT owner, batch, n, s, d FROM {rows} WHERE batch = {old[-1].number}"
            removal = self.random.choice(
                [f"TRUNCATE TABLE {target}", f"ALTER TABLE {table.name} DROP {table.partition(self.number)}"]
            )
            changes += [concatenate, (f"INSERT OVERWRITE TABLE {target} {newest}", old[-1:]), (removal, ())]
        return self.random.choice(changes)

    def _write(self) -> None:
        table = self.random.choices(self.tables, [4, 1])[0]
        history = table.histories[self.number]
        sql, new = self._choose_change(table)
        history.propose(new)
        fate = self.random.random()
        if fate < 0.1:
            self._hang_up_on(sql, awaits_server=True)
            result = self._insist(EVERYTHING.sql.format(rows=table.rows(self.number)))
            history.settle(self._check(EVERYTHING, result, [history.certain, new]) == new)
            return
        took_effect = (self._try_and_cancel if fate < 0.3 else self._try)(sql) is not None
        history.settle(took_effect)
        if took_effect:
            self.world.count("acknowledged changes")
        if fate < 0.5:
            self.read(table, self.number)

    # The rest

    def _define(self) -> None:
        """The life of a table of its own."""
        first, second, view = (f"{name}_{self.number}" for name in ("first", "second", "view"))
        batch, is_temporary = self._new_batch([3, 200]), self.random.random() < 0.3
        self._insist(
            f"CREATE {'TEMPORARY' * is_temporary} TABLE {first} STORED AS {self.random.choice(FORMATS)} "
            f"AS {batch.select(self.number)}"
        )
        self._insist(f"ALTER TABLE {first} RENAME TO {second}")
        self._insist(f"ALTER TABLE {second} SET TBLPROPERTIES ('batch' = '{batch.number}')")
        assert self._insist(f"SHOW TBLPROPERTIES {second} ('batch')").rows[0][-1] == str(batch.number)
        if not is_temporary:
            self._insist(f"CREATE VIEW {view} AS SELECT * FROM {second}")
        result = self._insist(EVERYTHING.sql.format(rows=second if is_temporary else view))
        self._check(EVERYTHING, result, [(batch,)])
        self._insist(f"DROP VIEW IF EXISTS {view}")
        self._insist(f"DROP TABLE {second} {self.random.choice(['', 'PURGE'])}")
        if is_temporary:  # Or more and more sessions would hold a temporary metastore.
            self._rejoin()

    def _give_up(self) -> None:
        if self.random.random() < 0.5:
            assert self._try_and_cancel(ENDLESS_QUERY) is None
        else:
            self._hang_up_on(ENDLESS_QUERY, awaits_server=False)

    def _rejoin(self) -> None:
        """Leaves a result unread and a temporary table behind, with or without a goodbye."""
        self._insist("CREATE TEMPORARY TABLE left_behind AS SELECT n FROM thousand")
        self._attempt("SELECT * FROM left_behind", self.session.start)
        if self.random.random() < 0.5:
            self.close()
        elif self.session.is_http:
            self.world.count("HTTP sessions left to expire")
        else:
            self.session.binary_socket().close()
            self.world.count("dropped binary connections")
        self._connect()
