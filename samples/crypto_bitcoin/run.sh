#!/bin/sh
# The Bitcoin blockchain: partitioned tables, and views over their repeated fields.
# Further flags, such as --dry-run or --model none, are passed on.
exec reference-agent enrich --source bq --dataset bigquery-public-data.crypto_bitcoin \
  --billing-project "${BILLING_PROJECT:?Set BILLING_PROJECT to the project that pays for queries}" \
  --web-seed-file "$(dirname "$0")/seeds.txt" --web-max-pages 10 --web-allowed-path-prefix /blockchain-etl/bitcoin-etl \
  --out "${OUT:-bundles/crypto_bitcoin}" "$@"
