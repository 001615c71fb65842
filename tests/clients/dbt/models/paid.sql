{{ config(materialized='ephemeral') }}
select * from {{ ref('known') }} where is_paid
