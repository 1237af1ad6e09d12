select
  range + 1 as sailing_id,
  (hash(range, 'from') % 9 + 1)::int as from_port,
  (hash(range, 'to') % 9 + 1)::int as to_port,
  timestamp '2024-11-20' + interval (hash(range, 'when') % 12000) hour as sailed_at,
  ['fast', 'slow', 'freight'][(hash(range, 'kind') % 3 + 1)::int] as vessel_kind,
  (hash(range, 'fuel') % 9000 / 10)::decimal(8, 1) as fuel_cost,
  hash(range, 'late') % 4 = 0 as was_late
from range(300)
