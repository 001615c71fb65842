SELECT get_json_object(props, '$.cart.coupon') AS coupon,
    sum(CAST(get_json_object(props, '$.cart.items') AS INT)) AS items
FROM hits GROUP BY get_json_object(props, '$.cart.coupon') ORDER BY coupon
