"""A database with one of everything that a definition can hold, and a picture of it to compare."""

AWKWARD = r"it\'s\t100% \\N żółw 🐢?"
CREATE_SHOP = [
    f"CREATE DATABASE shop COMMENT '{AWKWARD}' WITH DBPROPERTIES ('k' = 'line\\nbreak')",
    "CREATE TABLE shop.items (id INT, price DOUBLE, PRIMARY KEY (id) DISABLE) STORED AS ORC",
    "INSERT INTO shop.items VALUES (1, 0.1), (2, 1e300)",
    (
        f"CREATE TABLE shop.sales (id INT COMMENT '{AWKWARD}', s STRING NOT NULL, "
        "CONSTRAINT fk FOREIGN KEY (id) REFERENCES shop.items (id) DISABLE) PARTITIONED BY (p STRING, q INT) "
        "CLUSTERED BY (id) SORTED BY (s DESC) INTO 2 BUCKETS ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t'"
    ),
    "INSERT INTO shop.sales VALUES (1, 'a', 'ż/x', 1), (2, 'b', 'ż/x', 2), (2, 'c', 'y', 1)",
    "CREATE TABLE shop.skewed (n INT) SKEWED BY (n) ON (1) STORED AS DIRECTORIES",
    "INSERT INTO shop.skewed VALUES (1), (2)",
    "CREATE VIEW shop.dear AS SELECT id FROM shop.items WHERE price > 1",
    "CREATE FUNCTION shop.loud AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'",
]


def picture(session):
    statements = [
        "DESCRIBE DATABASE EXTENDED shop",
        "SHOW PARTITIONS shop.sales",
        "DESCRIBE FORMATTED shop.items price",
        "DESCRIBE FORMATTED shop.sales PARTITION (p = 'y', q = 1)",
        "DESCRIBE FORMATTED shop.sales PARTITION (p = 'y', q = 1) id",
        "SELECT shop.loud(s) FROM shop.sales WHERE q = 1 AND id = 2",
    ]
    for table in session.column("SHOW TABLES IN shop"):
        statements += [f"DESCRIBE FORMATTED shop.{table}", f"SELECT * FROM shop.{table}"]
    return {sql: sorted(session.execute(sql).rows, key=str) for sql in statements}
