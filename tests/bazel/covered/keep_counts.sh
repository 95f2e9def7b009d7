#!/usr/bin/env bash
# Stands in for the merger that Bazel downloads. It keeps, as they are, the reports that the merger would read.
set -euo pipefail
for argument; do
  case $argument in
    --output_file=*) output=${argument#*=} ;;
    --coverage_dir=*) folder=${argument#*=} ;;
  esac
done
: >"$output"
[[ -v folder ]] || exit 0
find "$folder" '(' -name '*.gcov' -o -name '*.gcov.json.gz' -o -name '*.dat' ')' -exec zcat --force {} + >"$output"
