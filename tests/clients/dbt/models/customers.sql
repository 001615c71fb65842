{{ config(materialized='table', file_format='parquet') }}
with totals as (select customer, count(*) as n, sum(amount) as total from {{ ref('paid') }} group by customer)
select * from totals
