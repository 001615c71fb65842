{# dbt-hive takes snapshots only in Delta Lake's format, which Hive lacks too. These hand the job back to dbt. #}
{% materialization snapshot, adapter='hive' %}
    {{ return(dbt.materialization_snapshot_default()) }}
{% endmaterialization %}

{% macro hive__snapshot_merge_sql(target, source, insert_cols) %}
    {{ dbt.default__snapshot_merge_sql(target, source, insert_cols) }}
{% endmacro %}

{% macro hive__get_or_create_relation(database, schema, identifier, type) %}
    {{ return(dbt.default__get_or_create_relation(none, schema, identifier, type)) }}
{% endmacro %}
