#!/usr/bin/env bash
# Clang's gcov, for `bazel coverage`. Bazel 7 also runs the toolchain's gcov to merge LLVM's own profiles.
if [[ $1 == merge ]]; then
  exec "$LLVM_PROFDATA" "$@"
fi
exec "$LLVM_COV" gcov "$@"
