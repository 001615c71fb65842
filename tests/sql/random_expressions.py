"""Seeded random HiveQL expressions over a table of boundary values."""

import random
import re

# Name: type, kind, and values. Row n takes from each list in turn, so that lists of unlike length mix.
COLUMNS = {
    "t": ("TINYINT", "int", ["0", "1", "-3", "127", "-128"]),
    "h": ("SMALLINT", "int", ["0", "2", "-7", "300", "32767", "-32768"]),
    "i": ("INT", "int", ["0", "5", "-1", "12", "65536", "2147483647", "-2147483648"]),
    "l": ("BIGINT", "long", ["0", "3", "-10", "4294967296", "9223372036854775807", "-9223372036854775807"]),
    "m": ("DECIMAL(9,2)", "decimal", ["0", "0.05", "-2.5", "1.5", "100", "12345.67", "9999999.99"]),
    "w": ("DECIMAL(24,6)", "decimal", ["0", "0.000001", "-0.5", "3", "123456789012345678.654321"]),
    "d": ("DOUBLE", "double", ["0", "0.5", "-2.5", "0.1", "1234.5678", "1e9", "-1e-4", "3"]),
    "s": (
        "STRING",
        "string",
        ["''", "'a'", "' Two words '", "'żółć 龟'", "'a,b,,c'", "'100%_x'", "'Hello, World'"],
    ),
    "n": ("STRING", "numeral", ["'0'", "'12'", "'-3.50'", "'1e2'", "'007'", "'x'", "''", "'99999999999'"]),
    "v": ("VARCHAR(6)", "string", ["''", "'ab '", "'ÉCOLE'", "'abcdef'"]),
    "c": ("CHAR(4)", "char", ["''", "'a'", "'ab'", "'żółć'"]),
    "dt": ("DATE", "date", ["'1970-01-01'", "'1969-12-31'", "'2000-02-29'", "'2021-01-31'", "'1900-03-01'"]),
    "ts": (
        "TIMESTAMP",
        "timestamp",
        ["'1970-01-01 00:00:00'", "'1999-12-31 23:59:59.999999999'", "'2024-02-29 12:05:09.5'"],
    ),
    "b": ("BOOLEAN", "boolean", ["true", "false"]),
}
N_ROWS = 24

LITERALS = {
    "small": ["0", "1", "2", "3", "5", "-1", "-2", "12"],
    "digits": ["0", "1", "2", "-1"],
    "int": ["1", "2", "7", "100", "3Y", "-4"],
    "long": ["10L", "3000000000"],
    "decimal": ["0.5", "1.25", "3.125", "-0.1"],
    "double": ["0.5D", "2D", "1e3"],
    "string": ["'a'", "'o'", "','", "' '", "'ab'", "'ó'"],
    "date": ["DATE '2000-02-29'"],
    "timestamp": ["TIMESTAMP '2000-02-29 06:00:00'"],
    "like": ["'%'", "'a%'", "'%o%'", "'_'", r"'%\\%%'", "'%l_'"],
    "regex": ["'[a-z]+'", "'^.'", r"'\\s'", "'o|a'", r"'\\d*'"],
    "pattern": ["'yyyy-MM-dd'", "'HH:mm:ss.SSS'", "'EEE, MMM d yy'", "'D a h'"],
    "order": ["=", "<>", "<", ">="],
}
ALIASES = {
    "integer": ["int", "long"],
    "exact": ["int", "long", "decimal"],
    "number": ["int", "long", "decimal", "double"],
    "text": ["string", "string", "numeral", "char"],
    "time": ["date", "timestamp"],
    "any": ["int", "long", "decimal", "double", "string", "date", "timestamp", "boolean"],
}
# Each <kind> becomes an expression of that kind. Forms are separated by semicolons.
# Left out, since Hive's answers are false or depend on its plan: nullif of unlike types (it narrows the
# second), <=> of unlike types and BETWEEN with a NULL bound (NULL for false), pmod by a huge divisor
# (negative), and a computed decimal cast to DOUBLE or BOOLEAN (0 or NULL beyond DECIMAL(38,18)).
FORMS = {
    "int": """(<int> + <int>); (<int> - <int>); (<int> * <int>); (<int> % <int>); (<int> & <int>);
        (<int> ^ <int>); (~(<int>)); abs(<int>); pmod(<int>, <small>); shiftleft(<int>, <small>);
        length(<text>); ascii(<string>); instr(<text>, <string>); locate(<string>, <string>);
        levenshtein(<string>, <string>); year(<time>); month(<time>); day(<time>); quarter(<time>);
        weekofyear(<time>); hour(<timestamp>); second(<timestamp>); datediff(<time>, <time>);
        CAST(<number> AS INT); CAST(<numeral> AS INT); CAST(<boolean> AS INT); CAST(<integer> AS SMALLINT);
        hash(<integer>, <string>); find_in_set(<string>, <string>)""",
    "long": """(<long> + <integer>); (<integer> * <long>); (<long> % <integer>); (<long> | <integer>);
        floor(<double>); ceil(<double>); CAST(<number> AS BIGINT); CAST(<numeral> AS BIGINT); crc32(<string>);
        unix_timestamp(<time>); round(<long>, <digits>)""",
    "decimal": """(<decimal> + <exact>); (<exact> - <decimal>); (<decimal> * <exact>); (<decimal> / <exact>);
        (<exact> / <decimal>); (<decimal> % <exact>); (-(<decimal>)); abs(<decimal>);
        round(<decimal>, <digits>); bround(<decimal>, <digits>); floor(<decimal>); ceil(<decimal>);
        CAST(<number> AS DECIMAL(12,3)); CAST(<numeral> AS DECIMAL(5,1))""",
    "double": """(<double> + <number>); (<number> * <double>); (<number> / <double>); (<integer> / <integer>);
        (<numeral> + <int>); abs(<double>); sqrt(<double>); sign(<double>); nullif(<double>, <double>);
        round(<double>, <digits>); CAST(<integer> AS DOUBLE); CAST(w AS DOUBLE); CAST(<numeral> AS DOUBLE);
        months_between(<time>, <time>)""",
    "string": """concat(<string>, <text>); concat_ws(<string>, <string>, <string>); upper(<string>);
        lower(<string>); trim(<string>); rtrim(<string>); reverse(<string>); initcap(<string>);
        substr(<string>, <small>); substr(<text>, <small>, <small>); lpad(<string>, 9, 'xy');
        rpad(<string>, 3, '*'); repeat(<string>, <small>); replace(<string>, 'o', <string>);
        translate(<string>, 'aoó', '12'); substring_index(<string>, ',', <small>);
        regexp_replace(<string>, <regex>, '#'); regexp_extract(<string>, <regex>, 0); hex(<string>);
        hex(<long>); md5(<string>); date_format(<time>, <pattern>); CAST(<any> AS STRING);
        CAST(<any> AS VARCHAR(5))""",
    "date": """date_add(<time>, <small>); date_sub(<date>, <small>); to_date(<time>);
        CAST(<timestamp> AS DATE); CAST(add_months(<date>, <small>) AS DATE); CAST(last_day(<time>) AS DATE);
        (<date> + INTERVAL '1' MONTH)""",
    "timestamp": """CAST(<date> AS TIMESTAMP); (<timestamp> + INTERVAL '36' HOUR);
        (<time> - INTERVAL '1' DAY); (<timestamp> - INTERVAL '1' YEAR);
        from_utc_timestamp(<timestamp>, 'Asia/Tokyo')""",
    "boolean": """(<number> <order> <number>); (<text> <order> <text>); (<time> <order> <time>);
        (<numeral> < <int>); (<numeral> = <int>); (<boolean> AND <boolean>); (<boolean> OR <boolean>);
        (NOT <boolean>); (<any> IS NULL); (<number> BETWEEN <small> AND 100.5); (<int> IN (0, 1, <int>));
        (<string> NOT IN ('a', <string>)); (<string> LIKE <like>); (<string> RLIKE <regex>);
        CAST(<integer> AS BOOLEAN); CAST(w AS BOOLEAN); (s <=> trim(<string>))""",
}
# These keep their operands' kind.
CHOICES = "coalesce(<>, <>); IF(<boolean>, <>, <>); CASE WHEN <boolean> THEN <> END; greatest(<>, <>)"


def table_statements():
    def cell(position, row, values):
        value = [*values, "NULL"][(row + position) % (len(values) + 1)]
        return value if value == "NULL" or value.startswith("'") else f"'{value}'"

    rows = [
        f"({row}, {', '.join(cell(n, row, values) for n, (_, _, values) in enumerate(COLUMNS.values()))})"
        for row in range(N_ROWS)
    ]
    columns = ", ".join(f"{name} {sql_type}" for name, (sql_type, _, _) in COLUMNS.items())
    return [f"CREATE TABLE edges (id INT, {columns})", f"INSERT INTO edges VALUES {', '.join(rows)}"]


class ExpressionMaker:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def expression(self, kind="any", depth=2, may_be_literal=False):
        """The first operand of every form reads a column, so that Hive folds no constants."""
        kind = self.random.choice(ALIASES.get(kind, [kind]))
        columns = [name for name, (_, column_kind, _) in COLUMNS.items() if column_kind == kind]
        if not columns or (may_be_literal and kind in LITERALS and self.random.random() < 0.3):
            return self.random.choice(LITERALS[kind])
        if kind not in FORMS or self.random.random() >= (0, 0.5, 1)[depth]:
            return self.random.choice(columns)
        forms = CHOICES.replace("<>", f"<{kind}>") if self.random.random() < 0.12 else FORMS[kind]
        form = self.random.choice(forms.split(";")).strip()
        first = form.find("<")
        return re.sub(
            r"<(\w+)>", lambda slot: self.expression(slot[1], depth - 1, slot.start() > first), form
        )
