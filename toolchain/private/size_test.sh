#!/usr/bin/env bash
# held_size_test. SIZES is BINARY, or what `held report --json` says of it.
set -euo pipefail
if [[ -v MAX_BYTES ]]; then
  size=$(wc -c <"$BINARY")
  echo "$BINARY has $size bytes, and its budget is $MAX_BYTES"
  ((size <= MAX_BYTES)) || { "$HELD" report "$SIZES"; exit 1; }
fi
[[ ! -v BASE ]] || exec "$HELD" report "$SIZES" --base "$BASE" --max-growth "$MAX_GROWTH"
