SELECT part, count(*) AS n FROM hits LATERAL VIEW explode(split(ip, '\\.')) parts AS part
GROUP BY part ORDER BY part
