#!/usr/bin/env bash
# Links a program in each kind of folder that genrules use, runs it there, and notes which C++ library it loads.
set -euo pipefail
compiler=$1 source=$2 made=$3 made_far_away=$4 loaded=$5
far_away=$(mktemp -d)
trap 'rm -r "$far_away" at_the_top' EXIT
"$compiler" -flto -c "$source" -o "$far_away/threads.o"
for program in "$made" ./at_the_top "$far_away/program"; do
  "$compiler" -flto "$far_away/threads.o" -lstdc++ -o "$program"
  "$program" >/dev/null
  ldd "$program" | grep 'libstdc++' || echo static
done >"$loaded"
cp "$far_away/program" "$made_far_away"
