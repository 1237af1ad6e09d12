{{ config(materialized="ephemeral") }}
select * from {{ source("app", "rentals") }} where not is_test
