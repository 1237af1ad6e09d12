name: cycles
version: "1.0"
profile: cycles
flags:
  send_anonymous_usage_stats: false
seeds:
  +schema: raw
models:
  cycles:
    +schema: marts
    +materialized: table
