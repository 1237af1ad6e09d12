#!/bin/sh
# Google Analytics 4 events: daily shards with a deeply nested schema.
# Further flags, such as --dry-run or --model none, are passed on.
exec reference-agent enrich --source bq --dataset bigquery-public-data.ga4_obfuscated_sample_ecommerce \
  --billing-project "${BILLING_PROJECT:?Set BILLING_PROJECT to the project that pays for queries}" \
  --web-seed-file "$(dirname "$0")/seeds.txt" --web-max-pages 25 --web-allowed-path-prefix /analytics/ \
  --out "${OUT:-bundles/ga4}" "$@"
