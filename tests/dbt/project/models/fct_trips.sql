{{ config(alias="trips") }}
-- Staff test the locks every morning; those rentals are no trips.
select id as trip_id, account as taken_by, dock as start_dock, started_at, minutes, fare, state
from {{ ref("real_rentals") }}
