SELECT sum(place), sum(running), max(gap) FROM (
    SELECT rank() OVER (PARTITION BY region ORDER BY ts) AS place,
        sum(bytes_sent) OVER (PARTITION BY region ORDER BY ts) AS running,
        bytes_sent - lag(bytes_sent) OVER (PARTITION BY ip ORDER BY ts, bytes_sent) AS gap
    FROM hits) t
