# Tables with NULL keys, duplicate keys, and rows that match nothing on either side.
statement ok
CREATE TABLE emp (id INT, name STRING, dept INT, boss INT, pay DECIMAL(9,2), hired DATE)

statement ok
INSERT INTO emp VALUES (1, 'Ada', 10, NULL, 9000.00, '2015-03-01'), (2, 'Bo', 10, 1, 4500.50, '2016-07-15'),
    (3, 'Cy', 20, 1, 4500.50, '2016-02-29'), (4, 'Di', 20, 3, NULL, '2019-12-31'),
    (5, 'Ed', NULL, 3, 3000.25, NULL), (6, 'Flo', 40, 2, 7000.00, '2020-01-01'),
    (7, NULL, 20, 3, 1200.75, '2021-06-30'), (8, 'Hal', NULL, NULL, NULL, '2015-03-01')

statement ok
CREATE TABLE dept (id INT, title STRING, budget BIGINT) STORED AS PARQUET

statement ok
INSERT INTO dept VALUES (10, 'research', 50000), (20, 'sales', 8000), (20, 'sales abroad', NULL),
    (30, 'legal', 100), (NULL, 'unassigned', 0)

statement ok
CREATE TABLE nobody (id INT, name STRING)
