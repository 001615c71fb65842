{{ config(materialized='incremental', incremental_strategy='merge', unique_key='customer', file_format='orc',
          tbl_properties={'transactional': 'true'}) }}
select customer, max(id) as last_order, max(seen) as seen from {{ ref('known') }}
{% if is_incremental() %} where batch = {{ var('batch') }} {% endif %}
group by customer
