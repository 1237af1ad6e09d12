select
  range + 1 as ticket_id,
  case when range % 50 > 0 then (hash(range, 'on') % 300 + 1)::int end as sailing_id,
  timestamp '2024-10-01' + interval (hash(range, 'when') % 12000) hour as sold_at,
  date '2024-12-01' + (hash(range, 'paid') % 400)::int as paid_on,
  ['foot', 'car', 'van', null][(hash(range, 'class') % 4 + 1)::int] as fare_class,
  (hash(range, 'seats') % 5 + 1)::int as seats,
  case when range % 17 > 0 then (hash(range, 'fare') % 20000 / 100)::decimal(8, 2) end as fare
from range(2000)
