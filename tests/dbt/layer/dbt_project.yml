name: ferries
version: "1.0"
profile: ferries
flags:
  send_anonymous_usage_stats: false
models:
  +materialized: table
