{{ config(materialized='incremental', incremental_strategy='insert_overwrite', partition_by='period', file_format='orc') }}
select sum(amount) as total, period from {{ ref('known') }}
{% if is_incremental() %} where period >= (select max(period) from {{ this }}) {% endif %}
group by period
