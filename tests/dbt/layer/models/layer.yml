models:
  - name: calendar
    time_spine: {standard_granularity_column: day}
    columns: [{name: day, granularity: day}]

semantic_models:
  - name: ports
    model: ref('ports')
    entities: [{name: origin, type: primary, expr: port_id}]
    dimensions: [{name: coast, type: categorical}]
  - name: sailings
    model: ref('sailings')
    defaults: {agg_time_dimension: sailed_at}
    entities:
      - {name: sailing, type: primary, expr: sailing_id}
      - {name: origin, type: foreign, expr: from_port}
    dimensions:
      - {name: sailed_at, type: time, type_params: {time_granularity: day}}
      - {name: vessel_kind, type: categorical}
      - {name: is_dear, type: categorical, expr: fuel_cost > 450}
    measures:
      - {name: fuel_cost, agg: sum}
      - {name: sailings, agg: sum, expr: "1"}
      - {name: late_sailings, agg: sum_boolean, expr: was_late}
  - name: tickets
    model: ref('tickets')
    defaults: {agg_time_dimension: sold}
    entities:
      - {name: ticket, type: primary, expr: ticket_id}
      - {name: sailing, type: foreign, expr: sailing_id}
    dimensions:
      - {name: sold, type: time, expr: "cast(sold_at as date)", type_params: {time_granularity: day}}
      - {name: paid_on, type: time, type_params: {time_granularity: day}}
      - {name: fare_class, type: categorical}
    measures:
      - {name: fare, agg: sum}
      - {name: paid_fare, agg: sum, expr: fare, agg_time_dimension: paid_on}
      - {name: priced, agg: count, expr: fare}
      - {name: sold_sailings, agg: count_distinct, expr: sailing_id}
      - {name: mean_fare, agg: average, expr: fare / seats}
      - {name: top_fare, agg: max, expr: fare}
      - {name: median_fare, agg: median, expr: fare}
      - {name: high_seats, agg: percentile, expr: seats, agg_params: {percentile: 0.7, use_discrete_percentile: true}}
      - {name: seats, agg: sum, create_metric: true}

metrics:
  - {name: takings, label: Money taken, type: simple, type_params: {measure: fare}}
  - {name: cash_in, label: Cash, type: simple, type_params: {measure: paid_fare}}
  - {name: priced, label: Priced, type: simple, type_params: {measure: priced}}
  - {name: sold_sailings, label: Sold, type: simple, type_params: {measure: sold_sailings}}
  - {name: mean_fare, label: Mean, type: simple, type_params: {measure: mean_fare}}
  - {name: top_fare, label: Top, type: simple, type_params: {measure: top_fare}}
  - {name: median_fare, label: Median, type: simple, type_params: {measure: median_fare}}
  - {name: high_seats, label: High, type: simple, type_params: {measure: high_seats}}
  - {name: fuel, label: Fuel, type: simple, type_params: {measure: {name: fuel_cost, fill_nulls_with: 0}}}
  - {name: sailings, label: Sailings, type: simple, type_params: {measure: sailings}}
  - {name: late, label: Late, type: simple, type_params: {measure: late_sailings}}
  - name: vehicle_takings
    label: Two filters
    type: simple
    type_params:
      measure: {name: fare, filter: "{{ Dimension('ticket__fare_class') }} = 'car' or {{ Dimension('ticket__fare_class') }} = 'van'"}
    filter: "{{ Entity('sailing') }} > 100"
  - name: dear_takings
    label: An expression of a parent
    type: simple
    type_params: {measure: fare}
    filter: "not {{ Dimension('sailing__is_dear') }}"
  - name: northern_takings
    label: Two joins, of which one has a twin
    type: simple
    type_params: {measure: fare}
    filter: "{{ Dimension('origin__coast', entity_path=['sailing']) }} = 'north'"
  - name: spring_takings
    label: Its own time
    type: simple
    type_params: {measure: fare}
    filter: "{{ TimeDimension('metric_time', 'month') }} between '2025-03-01' and '2025-05-01'"
  - name: early_takings
    label: A parent's time
    type: simple
    type_params: {measure: fare}
    filter: "{{ TimeDimension('sailing__sailed_at', 'day') }} <= '2025-06-15'"
  - {name: late_share, label: Of whole numbers, type: ratio, type_params: {numerator: late, denominator: sailings}}
  - {name: takings_a_sailing, label: Of two tables, type: ratio, type_params: {numerator: takings, denominator: sailings}}
  - name: car_share
    label: Of a filtered part
    type: ratio
    type_params:
      numerator: {name: takings, filter: "{{ Dimension('ticket__fare_class') }} = 'car'", alias: by_car}
      denominator: takings
  - name: margin
    label: With an alias
    type: derived
    type_params: {expr: gross - fuel, metrics: [{name: takings, alias: gross}, {name: fuel}]}
  - name: fast_margin
    label: Nested and filtered
    type: derived
    type_params: {expr: 100 * margin / takings, metrics: [{name: margin}, {name: takings}]}
    filter: "{{ Dimension('sailing__vessel_kind') }} = 'fast'"
  - {name: takings_so_far, label: So far, type: cumulative, type_params: {measure: fare}}
  - name: growth
    label: Growth
    type: derived
    type_params:
      expr: takings - before
      metrics: [{name: takings}, {name: takings, alias: before, offset_window: 1 month}]
