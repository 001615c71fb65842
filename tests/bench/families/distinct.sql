SELECT status, count(DISTINCT user_id) AS users, count(DISTINCT ip) AS addresses, sum(DISTINCT region) AS regions
FROM hits GROUP BY status ORDER BY status
