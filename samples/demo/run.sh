#!/bin/sh
# An invented tea shop. With --model, it also serves and reads its own handbook, so it needs no seeds.
exec reference-agent demo --out "${OUT:-bundles/demo}" "$@"
