#!/usr/bin/env bash
# held_size_test. TABLE is what `held report` says of BINARY.
set -euo pipefail
size=$(wc -c <"$BINARY")
echo "$BINARY has $size bytes, and its budget is $MAX_BYTES"
((size <= MAX_BYTES)) || { cat "$TABLE"; exit 1; }
