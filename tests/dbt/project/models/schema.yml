sources:
  - name: app
    schema: raw
    tables:
      - name: accounts
        identifier: app_accounts
        description: The app's own table of accounts.
        columns:
          - name: handle
            description: What the rider chose to be called.
            config: {tags: [pii]}
      - name: rentals
        description: Each opening of a lock.
        columns:
          - name: account
            description: Who opened it.
            data_tests:
              - relationships:
                  arguments: {to: "source('app', 'accounts')", field: id}

groups:
  - name: operations
    owner: {name: Operations analytics}

models:
  - name: riders
    description: One row for each rider.
    config:
      contract: {enforced: true}
      meta: {owner: Growth}
    columns:
      - name: rider_id
        data_type: bigint
        description: The rider's number.
        constraints: [{type: primary_key}]
      - name: handle
        data_type: text
        description: The rider's public name.
        config:
          meta: {contains_pii: true}
      - name: plan
        data_type: text
        description: "What the rider pays: `day` | `year`."
        constraints: [{type: check, expression: "plan <> ''"}]

  - name: fct_trips
    description: '{{ doc("trips") }}'
    config:
      group: operations
      tags: [core, daily]
    data_tests:
      - expression_is_true:
          arguments: {expression: "fare > 0"}
          config: {where: "state = 'ended'"}
    columns:
      - name: trip_id
        description: The number on the receipt.
        data_tests: [unique, not_null]
      - name: taken_by
        description: The rider.
        data_tests:
          - relationships:
              arguments: {to: "ref('riders')", field: rider_id}
      - name: start_dock
        description: Where it began.
        data_tests:
          - relationships:
              arguments: {to: "ref('docks')", field: code}
      - name: MINUTES
        description: How long the lock was open.
        data_tests:
          - accepted_range:
              arguments: {min_value: 1, max_value: 600}
      - name: state
        description: How it ended.
        data_tests:
          # False on purpose: some bicycles are lost.
          - accepted_values:
              arguments: {values: [ended, refunded]}
              config: {severity: warn}

  - name: dock_days
    description: Trips by dock and day.
    data_tests:
      - unique_combination_of_columns:
          arguments: {combination_of_columns: [dock, day]}
    columns:
      - name: dock
        description: The dock.
        data_tests:
          # False on purpose.
          - unique:
              config: {severity: warn}

  - name: trips_legacy
    description: Trips as the first dashboard wanted them.
    deprecation_date: 2025-06-30

  - name: calendar
    time_spine: {standard_granularity_column: day}
    columns:
      - {name: day, granularity: day}

exposures:
  - name: morning_report
    label: Morning report
    type: dashboard
    url: https://example.com/morning
    owner: {name: Operations analytics}
    depends_on: ["ref('dock_days')"]

semantic_models:
  - name: trips
    model: ref('fct_trips')
    defaults: {agg_time_dimension: started_at}
    entities:
      - {name: trip, type: primary, expr: trip_id}
      - {name: rider, type: foreign, expr: taken_by}
    dimensions:
      - {name: started_at, type: time, type_params: {time_granularity: day}}
      - {name: state, type: categorical}
    measures:
      - {name: fare, agg: sum}
      - {name: trip_count, agg: sum, expr: "1"}
      - {name: riders_seen, agg: count_distinct, expr: taken_by}
  - name: riders
    model: ref('riders')
    entities:
      - {name: rider, type: primary, expr: rider_id}
    dimensions:
      - {name: plan, type: categorical}

metrics:
  - name: takings
    label: Takings
    description: Fares of the trips that were not refunded.
    type: simple
    type_params: {measure: fare}
    filter: "{{ Dimension('trip__state') }} <> 'refunded'"
  - name: trip_count
    label: Trips
    type: simple
    type_params: {measure: trip_count}
  - name: active_members
    label: Active members
    type: simple
    type_params: {measure: riders_seen}
    filter: "{{ Dimension('rider__plan') }} = 'year'"
  - name: takings_per_trip
    label: Takings per trip
    type: ratio
    type_params: {numerator: takings, denominator: trip_count}
  - name: takings_before_tax
    label: Takings before tax
    type: derived
    type_params:
      expr: gross / 1.25
      metrics: [{name: takings, alias: gross}]
  - name: weekly_riders
    label: Weekly riders
    type: cumulative
    type_params:
      measure: riders_seen
      cumulative_type_params: {window: 7 days}
