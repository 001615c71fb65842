"""Queries of a table `t` of COLUMNS, which between them use every operator that holds rows."""

COLUMNS = "n, concat('text ', n % 50) AS s, CAST(n / 8 AS DECIMAL(20,3)) AS d, array(n, 1) AS a"
READS = {
    "group": "SELECT s, count(DISTINCT n), max(d), size(collect_set(n)), percentile(n, 0.5) "
    "FROM t GROUP BY s",
    "join": "SELECT x.n, y.s FROM t x FULL JOIN (SELECT * FROM t WHERE n % 3 = 0) y "
    "ON x.s = y.s AND x.n = y.n + 50",
    "in": "SELECT n FROM t WHERE s NOT IN (SELECT s FROM t WHERE n < 9) AND n IN (SELECT n * 2 FROM t)",
    "sort": "SELECT s, n FROM t ORDER BY s, n DESC",
    "window": "SELECT n, rank() OVER w, min(s) OVER (w ROWS 3 PRECEDING) FROM t "
    "WINDOW w AS (PARTITION BY s ORDER BY n)",
    "large-window": "SELECT n, dense_rank() OVER w, max(s) OVER (w RANGE 3 PRECEDING) FROM t "
    "WHERE n < 60 WINDOW w AS (ORDER BY d)",
    "shared": "WITH c AS (SELECT s, sum(e) v FROM t LATERAL VIEW explode(a) x AS e GROUP BY s) "
    "SELECT a.s, b.v FROM c a JOIN c b ON a.v = b.v UNION ALL SELECT s, count(*) FROM t GROUP BY ROLLUP (s)",
    "script": "SELECT TRANSFORM(n, s) USING 'cat' AS (n, s) FROM t",
}
