{{ config(materialized='table') }}
-- dbt's cross-database macros, as the adapter spells them.
select
    {{ dbt.dateadd('day', 2, 'seen') }} as later,
    {{ dbt.datediff('placed', "'2024-03-01'", 'day') }} as days_left,
    {{ dbt.date_trunc('month', 'placed') }} as first_day,
    {{ dbt.last_day('placed', 'month') }} as final_day,
    {{ dbt.hash('customer') }} as digest,
    {{ dbt.concat(['customer', "'!'"]) }} as called,
    {{ dbt.position("'n'", 'customer') }} as place,
    {{ dbt.right('customer', 2) }} as ending,
    {{ dbt.split_part('period', "'-'", 2) }} as part,
    {{ dbt.cast_bool_to_text('is_paid') }} as flag
from {{ ref('known') }} where id = 1
