SELECT dt, status, region, count(*) AS n, sum(bytes_sent) AS sent
FROM hits GROUP BY CUBE (dt, status, region) ORDER BY sent DESC, dt, status, region LIMIT 100
