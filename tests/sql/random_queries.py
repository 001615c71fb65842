"""Seeded random queries that mean the same in Hive and DuckDB, over four tables with the same columns."""

import random

LARGE_ROWS = {"big": 200_000, "mid": 5_000, "tiny": 150, "vacant": 0}
EDGE_ROWS = {"big": 70, "mid": 14, "tiny": 3, "vacant": 0}
# Name: type, and DuckDB's expression of the row number i and a random number r. Some become NULL.
COLUMNS = {
    "id": ("INT", "i"),
    "dense": ("INT", "r % 6000"),
    "sparse": ("BIGINT", "(r % 6000 - 3000) * 1000000007"),
    "code": ("STRING", "repeat('k', r % 6000 % 19) || (r % 6000)"),
    "grp": ("TINYINT", "r % 9 - 2"),
    "qty": ("SMALLINT", "r % 1000 - 100"),
    "price": ("DECIMAL(9,2)", "(r % 2000000 - 500000) * 0.01"),
    "wide": ("DECIMAL(28,4)", "CAST(r - 500000000 AS DECIMAL(38,0)) * 1000000000000.0001"),
    "ratio": ("DOUBLE", "(r % 4000) / 4 + 0.25"),
    "color": ("STRING", "['red', 'green', 'blue', 'żółty', 'a colour with a very long name'][r % 5 + 1]"),
    "note": ("STRING", "substr(md5(CAST(r AS STRING)), 1, 1 + r % 31)"),
    "dt": ("DATE", "DATE '1995-01-01' + CAST(i // 100 + r % 30 AS INT)"),
    "flag": ("BOOLEAN", "r % 3 = 0"),
}
# The small tables draw these columns from a few values, so that keys collide and limits are met.
EDGE_VALUES = {
    "dense": "0, 1, 2, 3, -1, 65536, 2147483647, -2147483648",
    "sparse": "0, 1, -1, 4294967296, 9223372036854775807, -9223372036854775808",
    "code": "'', ' ', 'k', 'k ', 'K', 'twelve bytes', 'twelve bytes+', 'twelve bytes!', 'żółty', '龟'",
    "grp": "0, 1, 2, 3, -1, 127, -128",
    "qty": "0, 1, 2, 5, -1, 300, 32767, -32768",
    "price": "0, 0.01, -0.01, 1, 2.5, 9999999.99, -9999999.99",
    "wide": "0, 0.0001, 922337203685477.5808, 999999999999999999999999.9999, -999999999999999999999999.9999",
    "ratio": "0, 0.25, -0.25, 1, 4294967296.5",
    "note": "'', 'c', '8', 'a%b', 'é', 'NULL', 'a long note with é and 龟 in it'",
    "dt": "'0001-01-01', '1969-12-31', '1970-01-01', '1995-02-15', '1996-02-29', '9999-12-31'",
}
KEYS = ["dense", "sparse", "code"]
KINDS = {
    "integer": ["id", "dense", "grp", "qty"],
    "decimal": ["price"],
    "string": ["code", "color", "note"],
    "date": ["dt"],
}


def table_source(table, edges):
    def column(name, kind, expression):
        if edges and name in EDGE_VALUES:
            values = [f"CAST({value} AS {kind})" for value in EDGE_VALUES[name].split(", ")]
            expression = f"[{', '.join(values)}][r % {len(values)} + 1]"
        draw = f"CAST(hash('{table}.{name}' || i) % 1000000000 AS BIGINT)"
        value = f"CAST((SELECT {expression} FROM (SELECT {draw} AS r)) AS {kind})"
        return (
            value
            if name == "id"
            else f"IF(hash(i || '{table}.{name}') % {6 if edges else 10} = 0, NULL, {value})"
        )

    columns = ", ".join(f"{column(name, *rest)} AS {name}" for name, rest in COLUMNS.items())
    return f"SELECT {columns} FROM range({(EDGE_ROWS if edges else LARGE_ROWS)[table]}) t(i) ORDER BY i"


class QueryMaker:
    def __init__(self, seed, edges):
        self.edges = edges  # The tables are small, so a query may cost the square of their size.
        self.random = random.Random(seed)
        self.aliases = []

    def pick(self, *choices):
        """Calls the choice if it is a function, so that only the chosen branch recurses."""
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def table(self, large=True):
        return self.pick(*["big"] * 4 * large, *["mid", "tiny"] * 4, "vacant")

    def column(self, *names):
        return f"{self.pick(*self.aliases)}.{self.pick(*names)}"

    def literal(self, kind):
        number = self.random.randint
        return {
            "integer": str(self.pick(number(0, 6), number(0, 900), number(0, 6000))),
            "decimal": f"{number(0, 12000)}.{number(0, 99):02}",
            "string": self.pick(
                "'green'", "'żółty'", "'c'", "'8'", "'kkk3'", "'a colour with a very long name'"
            ),
            "date": f"DATE '{self.pick(1995, 1995, 1997)}-0{number(1, 3)}-{number(10, 28)}'",
        }[kind]

    def value(self, kind, depth=1):
        if depth == 0 or self.random.random() < 0.5:
            return self.column(*KINDS[kind])

        def operand(operand_kind=kind):
            return self.value(operand_kind, depth - 1)

        special = {
            "integer": [
                lambda: f"({operand()} {self.pick('+', '-')} {operand()})",
                lambda: f"({operand()} % {self.random.randint(2, 50)})",
                lambda: f"CAST(length({operand('string')}) AS INT)",
                lambda: f"CAST(month({operand('date')}) AS INT)",
            ],
            "decimal": [
                lambda: f"({operand()} * {self.column('grp', 'qty')})",
                lambda: f"({operand()} * (1 - {operand()}))",
                lambda: f"({operand()} + {self.literal(kind)})",
            ],
            "string": [
                lambda: f"substr({operand()}, {self.random.randint(1, 3)}, {self.random.randint(1, 14)})",
                lambda: f"({operand()} || {operand()})",
                lambda: f"upper({operand()})",
            ],
            "date": [],
        }[kind]
        return self.pick(
            *special,
            lambda: f"coalesce({operand()}, {self.literal(kind)})",
            lambda: f"CASE WHEN {self.condition(0)} THEN {operand()} ELSE {self.pick(operand, 'NULL')} END",
        )

    def any_value(self):
        return self.pick(lambda: self.value(self.pick(*KINDS)), lambda: self.column(*COLUMNS))

    def condition(self, depth=1):
        if depth and self.random.random() < 0.4:
            left, right = self.condition(depth - 1), self.condition(depth - 1)
            return self.pick(f"({left} AND {right})", f"({left} OR {right})", f"(NOT ({left} AND {right}))")
        kind = self.pick(*KINDS)
        value, negation = self.value(kind, depth), self.pick("", "NOT ")
        literals = [self.literal(kind) for _ in range(3)]
        return self.pick(
            f"{value} {self.pick('<', '<=', '>', '>=', '<>')} {literals[0]}",
            f"{value} {self.pick('<', '>=', '<>')} {self.value(kind, 0)}",
            f"{value} {negation}BETWEEN {literals[0]} AND {literals[1]}",
            f"{value} {negation}IN ({', '.join(literals)})",
            f"{value} IS {negation}NULL",
            f"{self.value('string', 0)} {negation}LIKE '{self.pick('%e%', 'k%', '%1', '_e%', '%a%b%')}'",
            self.column("flag"),
        )

    def subquery_condition(self):
        key, negation = self.pick(*KEYS), self.pick("", "NOT ")
        outer = self.column(key)
        aliases, self.aliases = self.aliases, ["s"]
        source = f"FROM {self.pick('mid', 'tiny', self.table(large=False))} s WHERE {self.condition()}"
        self.aliases = aliases
        correlated = f"{source} AND s.{key} = {outer}"
        return self.pick(
            f"{outer} {negation}IN (SELECT s.{key} {source})",
            f"{outer} {negation}IN (SELECT s.{key} {source} AND s.{key} IS NOT NULL)",
            f"{negation}EXISTS (SELECT 1 {correlated})",
            f"{negation}EXISTS (SELECT 1 {correlated} AND s.qty > {self.column('qty')})",
            f"{self.column('price')} > (SELECT {self.pick('min', 'max', 'sum')}(s.price) {correlated})",
            f"{self.column('grp')} >= (SELECT count(*) {correlated})",
            f"({self.column('flag')} OR {outer} {negation}IN (SELECT s.{key} {source}))",
            f"{self.column('grp')} {negation}IN (SELECT s.grp {correlated})",
            f"{self.column('qty')} < (SELECT max(s.qty) - 300 {source})",
        )

    def source(self):
        """FROM and WHERE. Only unique keys join `big` to itself, so that no result is much larger than it."""
        tables = [self.pick("big", "big", "mid")] + [self.table() for _ in range(self.pick(0, 1, 1, 2, 3))]
        self.random.shuffle(tables)
        self.aliases = ["t0"]
        sql = f"FROM {tables[0]} t0"
        for number, table in enumerate(tables[1:], start=1):
            alias, key = f"t{number}", self.pick(*KEYS)
            on = f"{self.column(key)} = {alias}.{key}"
            if table == "big" and "big" in tables[:number]:
                on = f"{self.column('id', 'dense')} = {alias}.id"
            if self.edges and self.random.random() < 0.3:
                on = on.replace("=", self.pick("<", ">=", "IS NOT DISTINCT FROM")).join("()")
            if self.random.random() < 0.2:
                on += f" AND {self.column('flag')} = {alias}.flag"
            self.aliases.append(alias)
            if self.random.random() < 0.3:
                on += f" {self.pick('AND', 'OR') if self.edges else 'AND'} {self.condition(0)}"
            kind = self.pick("INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL")
            sql += f" {kind} JOIN {table} {alias} ON {on}"
        conditions = [self.condition() for _ in range(self.pick(0, 1, 1, 2))]
        conditions += [self.subquery_condition() for _ in range(self.pick(0, 0, 1))]
        return f"{sql} WHERE {' AND '.join(conditions)}" if conditions else sql

    def aggregate(self):
        return self.pick(
            "count(*)",
            lambda: f"count({self.pick('', 'DISTINCT ')}{self.any_value()})",
            lambda: f"sum({self.value(self.pick('integer', 'decimal'))})",
            lambda: f"sum({self.column('wide', 'ratio')})",
            lambda: f"sum(DISTINCT {self.column('qty', 'price')})",
            lambda: f"{self.pick('min', 'max')}({self.any_value()})",
        )

    def direction(self):
        return f"{self.pick('ASC', 'DESC')} NULLS {self.pick('FIRST', 'LAST')}"

    def window(self):
        """Whatever depends on the order of peers sorts by the tables' unique ids as well."""
        partition = self.pick("", f"PARTITION BY {self.column('grp', 'color', 'code', 'flag')} ")
        loose = f"{partition}ORDER BY {self.column('id', 'qty', 'grp')} {self.direction()}"
        strict = loose + "".join(f", {alias}.id NULLS LAST" for alias in self.aliases)
        first, last = sorted(self.random.randint(0, 6) for _ in range(2))
        bounds = [
            "UNBOUNDED PRECEDING",
            "9 PRECEDING",
            "1 PRECEDING",
            "CURRENT ROW",
            "2 FOLLOWING",
            "5 FOLLOWING",
        ]
        bounds.append("UNBOUNDED FOLLOWING")
        frame = f"BETWEEN {bounds[min(first, 5)]} AND {bounds[max(last, 1)]}"
        value = self.column(*COLUMNS)
        total = self.pick("count(*)", f"{self.pick('count', 'min', 'max')}({value})")
        total = self.pick(total, f"sum({self.column('qty', 'price', 'wide')})")
        return self.pick(
            f"{self.pick('rank', 'dense_rank')}() OVER ({loose})",
            f"{self.pick('row_number()', 'ntile(4)')} OVER ({strict})",
            f"{self.pick('lag', 'lead')}({value}, {self.random.randint(1, 3)}) OVER ({strict})",
            f"{self.pick('first_value', 'last_value')}({value}) OVER ({strict} ROWS {frame})",
            f"{total} OVER ({self.pick(partition, loose)})",
            f"{total} OVER ({strict} ROWS {frame})",
            f"{total} OVER ({loose} RANGE {frame})",
        )

    def grouping_sets(self, source, aggregates):
        a, b, c = (
            self.column(name) for name in self.random.sample(["grp", "color", "flag", "code", "dt"], 3)
        )
        sets = self.pick(
            f"ROLLUP ({a}, {b}, {c})",
            f"CUBE ({a}, {b}, {c})",
            f"GROUPING SETS (({a}, {b}), ({c}), ({b}), ())",
        )
        return "SELECT", [a, b, c, f"grouping({b})", *aggregates], f"{source} GROUP BY {sets}"

    def block(self):
        """Returns a SELECT with columns c0, c1..., and their number."""
        source = self.source()
        values = list(dict.fromkeys(self.any_value() for _ in range(self.random.randint(1, 3))))
        aggregates = [self.aggregate() for _ in range(self.random.randint(1, 4))]
        grouped = f"{source} GROUP BY {', '.join(values)}"
        verb, outputs, rest = self.pick(
            ("SELECT", values, source),
            ("SELECT DISTINCT", values, source),
            ("SELECT", [*aggregates, f"avg({self.column('qty', 'price', 'ratio')})"], source),
            ("SELECT", values + aggregates, grouped),
            ("SELECT", values + aggregates, grouped),
            ("SELECT", values + aggregates, f"{grouped} HAVING count(*) > 1"),
            ("SELECT", [*values, self.window(), self.window()], source),
            self.grouping_sets(source, aggregates),
        )
        named = ", ".join(f"{output} AS c{number}" for number, output in enumerate(outputs))
        return f"{verb} {named} {rest}", len(outputs)

    def set_operation(self):
        names = self.random.sample(list(COLUMNS), 2)

        def branch():
            source = self.source()
            return f"SELECT {self.column(names[0])} AS c0, {self.column(names[1])} AS c1 {source}"

        operator = self.pick("UNION", "UNION", "INTERSECT", "EXCEPT") + self.pick("", " ALL")
        return f"{branch()} {operator} {branch()}", len(names)

    def query(self):
        """The result is small and has one right order: a page of sorted rows, or a digest of them all."""
        sql, n_columns = self.pick(self.block, self.block, self.block, self.set_operation)
        names = [f"c{number}" for number in range(n_columns)]
        if self.random.random() < 0.25:
            digest = ", ".join(f"count({name}), min({name}), max({name})" for name in names)
            return f"SELECT count(*), {digest} FROM ({sql}) q"
        self.random.shuffle(names)
        order = ", ".join(f"{name} {self.direction()}" for name in names)
        page = self.pick("10", "300", "2000", "2000", f"500 OFFSET {5 if self.edges else 30000}")
        return f"SELECT * FROM ({sql}) q ORDER BY {order} LIMIT {page}"
