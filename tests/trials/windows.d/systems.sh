#!/usr/bin/env bash
# How to drive each build system, and how to read its tests' results. All of it runs in an empty folder for the build.
# shellcheck disable=SC2154 # windows.d/build sets work, current and mingw, and common.sh sets jobs.

# debian PACKAGE: sets $tree to the package's sources.
debian() {
  fetch_source "$1"
  tree=$HELD_TRIALS/src/$1
}

# conda PACKAGE VERSION [OPTION...]: sets $prefix to the folder that has conda-forge's package.
conda() {
  prefix=$work/$1-$2
  [[ -e $prefix/ready ]] && return
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$1=$2" "${@:3}"
  touch "$prefix/ready"
}

# check NAME COMMAND...: one test.
check() {
  echo "== test $1"
  local verdict=pass
  "${@:2}" || verdict=fail
  echo "$verdict $1" >>"$current/tests"
}

# Test scripts expect to be on Windows, where `./NAME` runs NAME.exe and the DLLs are on PATH.
make_runnable() {
  local program
  while read -r program; do
    [[ -e ${program%.exe} ]] && continue
    printf '#!/usr/bin/env bash\nexec wine %q "$@"\n' "$program" >"${program%.exe}"
    chmod +x "${program%.exe}"
  done < <(find "$PWD" -name '*.exe' -not -path '*/.libs/*')
  WINEPATH=$(find "$PWD" -name '*.dll' -printf '%h\n' | sort -u | tr '\n' ';')$work/sdk
  WINEPATH+=";/usr/lib/gcc/$mingw/12-posix;/usr/$mingw/lib"
  export WINEPATH
}

# cmake_configure SOURCES [OPTION...]
cmake_configure() {
  local tools=("-DCMAKE_C_COMPILER=$mingw-gcc" "-DCMAKE_CXX_COMPILER=$mingw-g++" "-DCMAKE_RC_COMPILER=$mingw-windres")
  if [[ $TRIAL_ABI == msvc ]]; then
    tools=(-DCMAKE_{C,CXX}_COMPILER=clang-cl -DCMAKE_RC_COMPILER=llvm-rc)
    tools+=("-DCMAKE_LINKER=$current/tools/lld-link" "-DCMAKE_MT=$current/tools/llvm-mt")
  fi
  cmake -G Ninja -S "$@" -B . -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 \
    -DCMAKE_CROSSCOMPILING_EMULATOR=wine "${tools[@]}"
}

ninja_build() {
  ninja -j "$jobs"
  make_runnable
}

cmake_build() {
  cmake_configure "$@"
  ninja_build
}

cmake_test() {
  ctest --output-on-failure | tee ctest.log || true
  sed -nE 's/^ *[0-9]+\/[0-9]+ Test +#[0-9]+: ([^ ]+) [. ]*(Passed|\*\*\*).*/\2 \1/p' ctest.log |
    sed 's/^Passed/pass/; s/^\*\*\*/fail/' >>"$current/tests"
}

# meson_build SOURCES [OPTION...]
meson_build() {
  {
    printf "%s\n" '[host_machine]' "system = 'windows'" "cpu_family = 'x86_64'" "cpu = 'x86_64'" "endian = 'little'"
    printf "%s\n" '[binaries]' "exe_wrapper = 'wine'"
    if [[ $TRIAL_ABI == msvc ]]; then
      printf "%s = '%s'\n" c clang-cl cpp clang-cl ar llvm-lib windres llvm-rc
    else
      printf "%s = '$mingw-%s'\n" c gcc cpp g++ ar ar strip strip windres windres
    fi
  } >"$current/cross.ini"
  if [[ $TRIAL_ABI == msvc ]]; then
    # Debian's Meson takes the help of clang-cl 19 for GCC's.
    conda meson 1.9.1
    ln -s "$prefix/bin/meson" "$current/tools"
  fi
  meson setup --cross-file "$current/cross.ini" . "$@"
  ninja_build
}

meson_test() {
  meson test --no-rebuild --num-processes 1 --timeout-multiplier 10 --print-errorlogs "$@" | tee meson.log || true
  sed -nE 's/^ *[0-9]+\/[0-9]+ +([^ ]+) +([A-Z]+) .*/\2 \1/p' meson.log |
    sed -E 's/^OK/pass/; s/^[A-Z]+/fail/' >>"$current/tests"
}

# libtool_build [OPTION...]: Debian's patches leave the generated files stale, so they are made again in a copy.
libtool_build() {
  local copy=$work/src/${tree##*/}
  if [[ ! -d $copy ]]; then
    rm -rf "$copy.partial"
    mkdir -p "$work/src"
    cp -a "$tree" "$copy.partial"
    autoreconf --force --install "$copy.partial"
    mv "$copy.partial" "$copy"
  fi
  tree=$copy
  # GCC would name its built-in ld to libtool.
  "$tree/configure" --build=x86_64-linux-gnu --host="$mingw" "LD=$current/tools/$mingw-ld" "$@"
  make -j "$jobs"
  # libtool falls back to static libraries, with no error, if it does not like the linker's answers.
  [[ $(find . -path '*/.libs/*.dll') ]] || fail "error: libtool made no DLL"
}

# automake_test FOLDER [VARIABLE=VALUE...]
automake_test() {
  make -j "$jobs" -C "$1" check TESTS=
  make_runnable
  make -C "$@" check LOG_COMPILER=run-test | tee automake.log || true
  sed -nE 's/^(PASS|XFAIL): /pass /p; s/^(FAIL|XPASS|ERROR|SKIP): /fail /p' automake.log >>"$current/tests"
}

# crate NAME VERSION: sets $tree to the crate's sources.
crate() {
  local archives
  tree=$work/src/$1-$2
  [[ -d $tree ]] && return
  cargo info --quiet "$1@$2"
  archives=("${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$1-$2.crate")
  mkdir -p "$tree.partial"
  tar -xf "${archives[0]}" --strip-components=1 -C "$tree.partial"
  mv "$tree.partial" "$tree"
}

rust_target() { echo "x86_64-pc-windows-${TRIAL_ABI/mingw/gnu}"; }

# cargo_for_windows SUBCOMMAND [OPTION...]: all crates share a folder, so that the standard library is compiled once.
cargo_for_windows() {
  local version settings=("CARGO_TARGET_DIR=$work/cargo") options=(--locked --jobs "$jobs" --manifest-path "$tree/Cargo.toml")
  version=$(rustc --version | cut -d' ' -f2)
  if [[ $TRIAL_ABI == msvc ]]; then
    conda rust-std-x86_64-pc-windows-msvc "$version" --no-deps
    settings+=(CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_{LINKER=lld-link,RUNNER=wine,"RUSTFLAGS=--sysroot=$prefix"})
  else
    # conda-forge has no standard library for this target, only its source.
    conda rust-src "$version" --no-deps
    settings+=(CARGO_TARGET_X86_64_PC_WINDOWS_GNU_{"LINKER=$mingw-gcc",RUNNER=wine})
    settings+=(RUSTC_BOOTSTRAP=1 "__CARGO_TESTS_ONLY_SRC_ROOT=$prefix/lib/rustlib/src/rust/library")
    options+=(-Zbuild-std)
    [[ $TRIAL_VARIANT == held-gc ]] && settings+=(CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS=-Zfunction-sections=yes)
  fi
  env "${settings[@]}" cargo "$1" --target "$(rust_target)" "${options[@]}" "${@:2}"
}

# cargo_build SUBCOMMAND [OPTION...]: cargo does not see that the linker changed, but it replaces a missing image.
cargo_build() {
  local images=(find "$work/cargo" -path '*-pc-windows-*' -not -path '*/incremental/*' '(' -name '*.exe' -o -name '*.dll' ')')
  mkdir -p "$work/cargo"
  "${images[@]}" -delete
  cargo_for_windows "$@"
  "${images[@]}" -exec cp --target-directory=. {} \;
  make_runnable
}

# cargo_test [-- OPTION...]: the examples in the documentation are left out, since each would be compiled on every run.
cargo_test() {
  cargo_build test --tests --no-run
  cargo_for_windows test --tests --no-fail-fast "$@" |& tr -d '\r' | tee cargo.log || true
  awk '$1 == "Running" { file = $2 == "unittests" ? $3 : $2 }
    $1 == "test" && $NF ~ /^(ok|FAILED)$/ { print $NF == "ok" ? "pass" : "fail", file ":" $2 }' cargo.log >>"$current/tests"
}
