select start_dock as dock, cast(started_at as date) as day, count(*) as trips
from {{ ref("fct_trips") }} group by 1, 2
