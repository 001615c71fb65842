SELECT regexp_extract(agent, '\\) (\\w+)/', 1) AS browser, count(*) AS n,
    sum(length(regexp_replace(url, '[0-9]+', '#'))) AS shortened
FROM hits WHERE url RLIKE '/(item|cart)/[0-9A-F]+\\?'
GROUP BY regexp_extract(agent, '\\) (\\w+)/', 1) ORDER BY browser
