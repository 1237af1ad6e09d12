#!/bin/sh
# Stack Overflow's data dump: large tables with no declared keys and no descriptions.
# Further flags, such as --dry-run or --model none, are passed on.
exec reference-agent enrich --source bq --dataset bigquery-public-data.stackoverflow \
  --billing-project "${BILLING_PROJECT:?Set BILLING_PROJECT to the project that pays for queries}" \
  --web-seed-file "$(dirname "$0")/seeds.txt" --web-max-pages 15 --web-allowed-path-prefix /questions/ \
  --out "${OUT:-bundles/stackoverflow}" "$@"
