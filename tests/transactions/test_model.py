"""Random statements of every kind on a transactional table, beside a model of its rows."""

import json
import random

import pytest

from harness.client import SqlError
from harness.transactions import INSERT_ONLY
from harness.workloads import CONFIGURATIONS

N_IDS = 600
N_PARTITIONS = 3
PLAIN = "STORED AS ORC TBLPROPERTIES ('orc.stripe.row.count' = '100')"
NESTED = "IF(id % 5 = 0, NULL, named_struct('a', array(id, {0}), 'm', map(concat('k', id), {0})))"


def nested(id, v):
    return None if id % 5 == 0 else {"a": [id, v], "m": {f"k{id}": v}}


class Model:
    """A row is {id, v, s, p}, and the added columns by number. An id may be in several rows."""

    def __init__(self, session, choose, folder, is_partitioned, is_bucketed):
        self.session, self.choose, self.folder, self.is_partitioned = session, choose, folder, is_partitioned
        self.table, self.v, self.n_added, self.n_names, self.rows = "t", "v", 0, 0, []
        session.run(
            "CREATE TABLE ids AS SELECT pos AS id "
            f"FROM (SELECT posexplode(split(space({N_IDS - 1}), ' '))) s",
            "CREATE TABLE t ("
            + ("" if is_partitioned else "p INT, ")
            + "id INT, v INT, s STRUCT<a:ARRAY<INT>, m:MAP<STRING,INT>>) "
            + ("PARTITIONED BY (p INT) " if is_partitioned else "")
            + ("CLUSTERED BY (id) INTO 3 BUCKETS " if is_bucketed else "")
            + PLAIN,
        )

    def fresh_name(self):
        self.n_names += 1
        return f"name{self.n_names}"

    def some_ids(self):
        period, rest = self.choose.randint(2, 9), self.choose.randint(0, 1)
        low = self.choose.randrange(N_IDS)
        ids = {id for id in range(N_IDS) if id % period == rest or low <= id <= low + 20}
        return ids, f"(id % {period} = {rest} OR id BETWEEN {low} AND {low + 20})"

    def new_rows(self, ids):
        """With the values that make them, in the table's order."""
        v = self.choose.randrange(1000)
        rows = [{"id": id, "v": v, "s": nested(id, v), "p": id % N_PARTITIONS} for id in ids]
        values = ["id", str(v), NESTED.format(v), *["NULL"] * self.n_added]
        values.insert(len(values) if self.is_partitioned else 0, f"id % {N_PARTITIONS}")
        return rows, ", ".join(values)

    def remove(self, is_gone):
        self.rows = [row for row in self.rows if not is_gone(row)]

    def insert(self):
        ids, where = self.some_ids()
        rows, values = self.new_rows(ids)
        self.session.run(f"INSERT INTO {self.table} SELECT {values} FROM ids WHERE {where}")
        self.rows += rows

    def insert_twice(self):
        branches = ""
        for _ in range(2):
            ids, where = self.some_ids()
            rows, values = self.new_rows(ids)
            branches += f" INSERT INTO {self.table} SELECT {values} WHERE {where}"
            self.rows += rows
        self.session.run("FROM ids" + branches)

    def overwrite(self):
        """From itself. A partition that gets no row stays as it was."""
        ids, where = self.some_ids()
        self.session.run(f"INSERT OVERWRITE TABLE {self.table} SELECT * FROM {self.table} WHERE {where}")
        written = {row["p"] for row in self.rows if row["id"] in ids}
        self.remove(lambda row: row["id"] not in ids and (row["p"] in written or not self.is_partitioned))

    def update(self):
        ids, where = self.some_ids()
        n = self.choose.randrange(1000)
        changes = f"{self.v} = CAST({self.v} AS INT) + 1, s = {NESTED.format(n)}"
        if self.n_added:
            changes += f", added{self.n_added} = 'text {n}'"
        self.session.run(f"UPDATE {self.table} SET {changes} WHERE {where}")
        for row in self.rows:
            if row["id"] in ids:
                row.update({"v": row["v"] + 1, "s": nested(row["id"], n), self.n_added: f"text {n}"})

    def delete(self):
        ids, where = self.some_ids()
        self.session.run(f"DELETE FROM {self.table} WHERE id IN (SELECT id FROM ids WHERE {where})")
        self.remove(lambda row: row["id"] in ids)

    def merge(self):
        ids, where = self.some_ids()
        rows, values = self.new_rows(ids - {row["id"] for row in self.rows})
        self.session.run(
            f"MERGE INTO {self.table} t USING (SELECT id FROM ids WHERE {where}) i ON t.id = i.id "
            f"WHEN MATCHED AND i.id % 7 < 2 THEN DELETE WHEN MATCHED THEN UPDATE SET {self.v} = i.id "
            f"WHEN NOT MATCHED THEN INSERT VALUES ({values})"
        )
        self.remove(lambda row: row["id"] in ids and row["id"] % 7 < 2)
        for row in self.rows:
            if row["id"] in ids:
                row["v"] = row["id"]
        self.rows += rows

    def fail(self):
        with pytest.raises(SqlError, match="Cardinality"):
            self.session.run(
                f"MERGE INTO {self.table} t "
                f"USING (SELECT id FROM ids UNION ALL SELECT {self.rows[0]['id']}) i "
                f"ON t.id = i.id WHEN MATCHED THEN UPDATE SET {self.v} = -1"
            )

    def compact(self):
        self.session.run(
            f"ALTER TABLE {self.table} COMPACT '{self.choose.choice(['minor', 'major'])}' AND WAIT"
        )

    def truncate(self):
        p = self.rows[0]["p"]
        self.session.run(f"TRUNCATE TABLE {self.table}" + (f" PARTITION (p = {p})" * self.is_partitioned))
        self.remove(lambda row: row["p"] == p or not self.is_partitioned)

    def change_partition(self):
        if not self.is_partitioned:
            return
        p = self.rows[0]["p"]
        if self.choose.random() < 0.5:
            self.session.run(f"ALTER TABLE {self.table} DROP PARTITION (p = {p})")
            self.remove(lambda row: row["p"] == p)
            return
        new = N_PARTITIONS + int(self.fresh_name().removeprefix("name"))
        self.session.run(f"ALTER TABLE {self.table} PARTITION (p = {p}) RENAME TO PARTITION (p = {new})")
        for row in self.rows:
            if row["p"] == p:
                row["p"] = new

    def add_column(self):
        self.n_added += 1
        self.session.run(f"ALTER TABLE {self.table} ADD COLUMNS (added{self.n_added} STRING)")

    def change_column(self):
        old, self.v = self.v, self.fresh_name()
        kind, cascade = (
            "BIGINT" if old == "v" else "STRING",
            self.is_partitioned and self.choose.random() < 0.5,
        )
        self.session.run(f"ALTER TABLE {self.table} CHANGE {old} {self.v} {kind}" + " CASCADE" * cascade)

    def rename(self):
        old, self.table = self.table, self.fresh_name()
        self.session.run(f"ALTER TABLE {old} RENAME TO {self.table}")

    def export_and_import(self):
        old, self.table = self.table, self.fresh_name()
        place = self.folder / self.table
        self.session.run(
            f"EXPORT TABLE {old} TO '{place}'",
            f"CREATE TABLE {self.table} LIKE {old}",
            f"IMPORT TABLE {self.table} FROM '{place}'",
            f"DROP TABLE {old}",
        )

    def analyze(self):
        self.session.run(f"ANALYZE TABLE {self.table} COMPUTE STATISTICS FOR COLUMNS id, {self.v}")

    def check(self):
        added = range(1, self.n_added + 1)
        columns = ", ".join(["id", self.v, "p", "s", *(f"added{n}" for n in added)])
        found = self.session.execute(f"SELECT {columns} FROM {self.table}").rows
        expected = [
            (
                *(str(row[name]) for name in ("id", "v", "p")),
                row["s"] and json.dumps(row["s"], separators=(",", ":")),
                *(row.get(n) for n in added),
            )
            for row in self.rows
        ]
        assert sorted(map(repr, found)) == sorted(map(repr, expected))
        ids = [row["id"] for row in self.rows]
        summary = (str(len(ids)), str(max(ids)) if ids else None)
        assert self.session.execute(f"SELECT count(*), max(id) FROM {self.table}").rows == [summary]
        id = self.choose.choice(ids or [0])
        assert self.session.value(f"SELECT count(*) FROM {self.table} WHERE id = {id}") == str(ids.count(id))
        joined = f"SELECT count(*) FROM {self.table} a JOIN {self.table} b ON a.id = b.id"
        assert self.session.value(joined) == str(sum(ids.count(id) ** 2 for id in set(ids)))


ADDING = [Model.insert, Model.insert_twice]
CHANGING = [Model.update, Model.delete, Model.merge, Model.compact]
RARE = [
    Model.overwrite,
    Model.fail,
    Model.truncate,
    Model.change_partition,
    Model.add_column,
    Model.change_column,
    Model.rename,
    Model.export_and_import,
    Model.analyze,
]


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.full] * (seed != 3)) for seed in range(12)]
)
def test_random_statements_agree_with_a_model(session, tmp_path, seed):
    """The table starts as a plain one, and is converted in one step or two."""
    choose = random.Random(seed)
    session.run(
        *CONFIGURATIONS[["default", "spill", "three-workers"][seed % 3]],
        f"SET hive.query.results.cache.enabled = {choose.choice(['true', 'false'])}",
    )
    model = Model(session, choose, tmp_path, is_partitioned=seed % 2 == 1, is_bucketed=seed % 4 > 1)

    def take(steps):
        for step in steps:
            (step if model.rows else Model.insert)(model)
            model.check()

    take(ADDING)
    if choose.random() < 0.5:
        session.run(f"ALTER TABLE t SET {INSERT_ONLY}")
        take(choose.choices([*ADDING, Model.compact, Model.overwrite], k=4))
    session.run(
        "ALTER TABLE t SET TBLPROPERTIES ('transactional' = 'true', 'transactional_properties' = 'default')"
    )
    steps = ADDING + 4 * CHANGING + RARE
    take(choose.sample(steps, len(steps)))
