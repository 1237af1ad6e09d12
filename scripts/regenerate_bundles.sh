#!/bin/sh
# Writes the named bundles (default: all) afresh into $BUNDLES (default: bundles/), the same bytes each time.
set -eu
export SOURCE_DATE_EPOCH=1798156800
samples="$(dirname "$0")/../samples"

for name in ${*:-demo flights}; do
  export OUT="${BUNDLES:-bundles}/$name"
  rm -rf "$OUT"
  "$samples/$name/run.sh" --model none
  reference-agent visualize --bundle "$OUT" --libraries cdn
done
