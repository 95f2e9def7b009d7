#!/usr/bin/env bash
# held_reproducible_test. COPY is a second link of BINARY, and is not set if the link action has no held.
set -euo pipefail
if [[ -z ${COPY-} ]] || ! grep --quiet --text 'Linker: held ' "$BINARY"; then
  echo "$BINARY was not linked by held"
  exit 1
fi
echo "This checks the link alone. To check every action of the build, run: held audit -- bazel build //..."
exec "$HELD" diff "$BINARY" "$COPY"
