#!/usr/bin/env bash
# held_size_test. SIZES is BINARY, or what `held report --json` says of it.
set -euo pipefail
if [[ -n ${MAX_BYTES-} ]]; then
  size=$(wc -c <"$BINARY")
  echo "$BINARY has $size bytes, and its budget is $MAX_BYTES"
  if ((size > MAX_BYTES)); then
    "$HELD" report "$SIZES"
    exit 1
  fi
fi
if [[ -n ${BASE-} ]]; then
  exec "$HELD" report "$SIZES" --base "$BASE" --max-growth "$MAX_GROWTH"
fi
