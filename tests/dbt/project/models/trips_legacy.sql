{{ config(materialized="view") }}
select trip_id, minutes * 60 as seconds from {{ ref("fct_trips") }}
