#!/usr/bin/env bash
# held_reproducible_test. COPY is a second link of BINARY, and is not set if the link action has no held.
set -euo pipefail

# Only ELF has a place for the linker's name.
names_another_linker() { [[ $(head -c 4 "$BINARY" | tr -cd '[:upper:]') == ELF ]] && ! grep --quiet --text 'Linker: held ' "$BINARY"; }

if [[ -z ${COPY-} ]] || names_another_linker; then
  echo "$BINARY was not linked by held"
  exit 1
fi
echo "This checks the link alone. To check every action of the build, run: held audit -- bazel build //..."
exec "$HELD" diff "$BINARY" "$COPY"
