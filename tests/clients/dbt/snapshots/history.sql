{% snapshot history %}
{# dbt-hive puts temporary tables in the current database, and looks for them in the snapshot's. #}
{{ config(strategy='timestamp', unique_key='customer', updated_at='seen', file_format='orc',
          tbl_properties={'transactional': 'true'}, pre_hook='use {{ this.schema }}') }}
select customer, last_order, seen from {{ ref('latest') }}
{% endsnapshot %}
