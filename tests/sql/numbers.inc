# A thousand rows, which is many batches when batches are small.
statement ok
CREATE TABLE digits (d INT)

statement ok
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)

statement ok
CREATE TABLE numbers STORED AS PARQUET AS
    SELECT n, IF(n % 13 = 0, NULL, n % 7) AS k, CAST(n AS BIGINT) * 1000000007 AS sparse,
    IF(n % 11 = 0, NULL, concat('a rather long label ', CAST(n % 23 AS STRING))) AS label,
    CAST(n * 1.25 - 300 AS DECIMAL(10,2)) AS amount, date_add(DATE '2020-01-01', n) AS dt
    FROM (SELECT a.d * 100 + b.d * 10 + c.d AS n FROM digits a, digits b, digits c) t
