{{ config(materialized='incremental', incremental_strategy='append', on_schema_change='append_new_columns') }}
select id {% if var('batch') > 1 %}, customer {% endif %} from {{ ref('known') }}
{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
