#!/usr/bin/env bash
# `bazel run` of a held_link_record: compares its MANIFEST with the one that the first argument names.
set -euo pipefail
if (($# == 0)); then
  echo "usage: bazel run RECORD -- OTHER_MANIFEST [--json]" >&2
  exit 2
fi
runfiles=$PWD
cd "$BUILD_WORKING_DIRECTORY"
exec "$runfiles/$HELD" diff "$runfiles/$MANIFEST" "$@"
