# The tables that the files on business-intelligence tools share.
statement ok
CREATE TABLE orders (id INT, customer STRING, region VARCHAR(10), amount DECIMAL(10,2), discount DOUBLE, quantity INT,
  is_paid BOOLEAN, placed DATE, shipped TIMESTAMP) STORED AS ORC

statement ok
INSERT INTO orders VALUES
  (1, 'Ann Lee', 'East', 120.50, 0.1, 3, true, '2023-12-31', '2024-01-02 08:15:30.25'),
  (2, 'Bo O\'Hara', 'West', 80.00, 0, 1, false, '2024-01-01', '2024-01-07 23:59:59'),
  (3, 'Ann Lee', 'East', 19.99, 0.25, 2, true, '2024-02-29', '2024-03-01 00:00:00'),
  (4, ' Żaneta 50% ', 'North', -5.25, NULL, 0, NULL, '2024-07-06', '2024-07-06 12:30:45'),
  (5, NULL, NULL, NULL, 0.5, NULL, false, NULL, NULL),
  (6, 'Bo O\'Hara', 'West', 1000.00, 0.05, 12, true, '2024-11-15', '2024-12-30 06:07:08')

statement ok
CREATE TABLE regions (region STRING, manager STRING, target BIGINT)

statement ok
INSERT INTO regions VALUES ('East', 'Eve', 100), ('West', 'Walt', 2000), ('South', 'Sue', 50), (NULL, 'Nobody', NULL)
