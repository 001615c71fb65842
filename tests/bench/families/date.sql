SELECT date_format(ts, 'yyyy-MM-dd HH') AS period, sum(minute(ts)) AS minutes, max(weekofyear(ts)) AS week,
    sum(datediff(last_day(dt), dt)) AS days_left
FROM hits GROUP BY date_format(ts, 'yyyy-MM-dd HH') ORDER BY period
