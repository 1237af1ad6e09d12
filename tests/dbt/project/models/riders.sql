select id as rider_id, handle, plan from {{ source("app", "accounts") }}
