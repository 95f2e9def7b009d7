#!/usr/bin/env bash
# Usage: link.sh RULE_SET SOURCE ARCHIVE OUTPUT, with the toolchain's tools and flags in the environment.
set -euo pipefail
source=$2 archive=$3 output=$4
read -ra compile <<<"$COMPILE_TOOL $COMPILE_FLAGS"
read -ra linking <<<"$LINK_FLAGS $USER_FLAGS"

# The tests' own folders lie in /tmp, which the link must not be allowed as a whole.
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -r "$TMPDIR"' EXIT

# CMake and make compile and link in one command, in a folder of their own. The rule makes paths absolute.
rules_foreign_cc() {
  local root=$PWD
  local words=("${compile[@]}" "${linking[@]}")
  mkdir "$output.build"
  cd "$output.build"
  "${words[@]/external\//$root/external/}" "$root/$source" "$root/$archive" -o "$root/$output" "-Wl,-rpath,$PWD"
}

# Go's linker hands a temporary object to the link action's tool. First it tries -no-pie, with few of the flags.
rules_go() {
  local flag kept=()
  for flag in "${linking[@]}"; do
    [[ $flag =~ ^(-[fmp]|-Wl,|--sysroot) ]] && kept+=("$flag")
  done
  echo 'int main() {}' >"$TMPDIR/trivial.c"
  "$LINK_TOOL" "${kept[@]}" -no-pie "$TMPDIR/trivial.c" -o "$TMPDIR/trivial"
  "${compile[@]}" -c "$source" -o "$TMPDIR/go.o"
  "$LINK_TOOL" -m64 -o "$output" -rdynamic "$TMPDIR/go.o" "$archive" "${linking[@]}" -lpthread
}

# rustc runs the link action's tool, names the default libraries itself, and resolves symbolic links.
rules_rust() {
  "${compile[@]}" -c "$source" -o "$output.o"
  "$LINK_TOOL" -m64 "$output.o" -Wl,--as-needed -Wl,-Bstatic "$(realpath "$archive")" -Wl,-Bdynamic \
    -lgcc_s -lutil -lrt -lpthread -lm -ldl -lc -fuse-ld=lld -o "$output" -pie -nodefaultlibs "${linking[@]}"
}

"$1"
