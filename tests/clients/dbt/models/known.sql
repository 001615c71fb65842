{{ config(materialized='view') }}
-- The orders that have come in by this run.
select id, customer, amount, is_paid, placed, seen, batch, date_format(placed, 'yyyy-MM') as period
from {{ ref('orders') }} where batch <= {{ var('batch') }}
