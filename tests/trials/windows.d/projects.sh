#!/usr/bin/env bash
# The projects of tests/trials/windows. The build PROJECT-SYSTEM-ABI calls the function PROJECT-SYSTEM, which uses
# systems.sh. Each project has its default settings and all its tests, unless a comment says otherwise.
# shellcheck disable=SC2034,SC2154 # tests/trials/windows reads builds, and systems.sh sets tree.

builds=(
  cjson-cmake-{mingw,msvc} expat-cmake-{mingw,msvc} jansson-cmake-{mingw,msvc} lz4-cmake-mingw
  fribidi-meson-{mingw,msvc} lz4-meson-msvc tinyxml2-meson-mingw
  libffi-libtool-mingw libpng-libtool-mingw libyaml-libtool-mingw xz-libtool-mingw
  {inventory,libloading,linkme,semver,tempfile}-cargo-{mingw,msvc}
)

# Neither compiler accepts it under the project's own -Werror.
cjson-cmake() {
  local options=(-DENABLE_CUSTOM_COMPILER_FLAGS=OFF)
  # Its tests need weak functions with every compiler but Microsoft's, and do not know that clang-cl has them.
  [[ $TRIAL_ABI == msvc ]] && options+=('-DCMAKE_C_FLAGS_INIT=-DUNITY_WEAK_PRAGMA')
  debian cjson
  cmake_build "$tree" "${options[@]}"
  cmake_test
}

expat-cmake() {
  debian expat
  cmake_configure "$tree/expat"
  # One of Debian's patches needs this macro to have a value, which only the other build system gives it.
  sed -i 's/^#define XML_DTD$/& 1/' expat_config.h
  ninja_build
  # For Microsoft's ABI, ctest would start these without Wine.
  check runtests tests/runtests
  check runtestspp tests/runtestspp
}

# The DLL is not the default, but it has a .def file, and probes for version scripts. The manual needs Sphinx.
jansson-cmake() {
  local options=(-DJANSSON_BUILD_SHARED_LIBS=ON -DJANSSON_BUILD_DOCS=OFF)
  # Wine has this header, in part, and Microsoft does not.
  [[ $TRIAL_ABI == msvc ]] && options+=(-DHAVE_UNISTD_H=OFF)
  debian jansson
  cmake_build "$tree" "${options[@]}"
  cmake_test
}

lz4_round_trip() { "$1" "$2" -c "$tree/lib/lz4.c" | "$1" -dc | cmp - "$tree/lib/lz4.c"; }

# lz4_test PROGRAM FOLDER: neither build declares tests, so these are lz4's test programs, with few rounds.
lz4_test() {
  local level
  check fuzzer "$2/fuzzer" -s1 -i3
  check frametest "$2/frametest" -s1 -i10
  check roundTripTest "$2/roundTripTest" "$tree/lib/lz4.c"
  for level in -1 -9 -12 -l; do check "lz4$level" lz4_round_trip "$1" $level; done
}

# The test programs use the import library, which the link of lz4.exe is told to write too.
lz4-cmake() {
  local name
  debian lz4
  cmake_build "$tree/build/cmake"
  for name in fuzzer frametest roundTripTest; do
    "$mingw-gcc" -I"$tree/lib" -I"$tree/programs" -c "$tree/tests/$name.c"
    "$mingw-gcc" $name.o liblz4.dll.a -o $name.exe
  done
  make_runnable
  lz4_test ./lz4 .
}

lz4-meson() {
  debian lz4
  meson_build "$tree/contrib/meson" -Dprograms=true -Dtests=true
  lz4_test meson/programs/lz4 meson/tests
}

fribidi_sample() {
  local charset=${1#*/test/test_}
  bin/fribidi --test --charset "${charset%_*}" "$1" | tr -d '\r' | cmp - "${1%.input}.reference"
}

# The samples' own runner cannot start a program under Wine. The manual needs c2man, which Debian lacks.
fribidi-meson() {
  local input options=(-Ddocs=false)
  # Its headers define variables, which Microsoft's compiler makes common symbols.
  [[ $TRIAL_ABI == msvc ]] && options+=(-Dc_args=/clang:-fcommon)
  debian fribidi
  meson_build "$tree" "${options[@]}"
  meson_test BidiTest BidiCharacterTest
  for input in "$tree"/test/test_*.input; do check "${input##*/}" fribidi_sample "$input"; done
}

tinyxml2-meson() {
  debian tinyxml2
  meson_build "$tree"
  meson_test
}

# Each line of these programs' output must come twice: from a direct call, and from one through libffi.
libffi_lines_pair() { "$1" >"$1.out" && [[ -s $1.out && ! $(uniq -u "$1.out") ]]; }

# DejaGnu would compile 200 programs at several levels of optimisation. These are the two that try every signature,
# those that unwind through libffi, and a sample of the others.
libffi-libtool() {
  local source name driver
  debian libffi
  libtool_build --disable-docs
  for source in "$tree"/testsuite/libffi.{bhaible/test-*.c,call/{float,many,struct,va_}?.c,closures/{closure_*.c,*.cc}}; do
    name=$(basename "${source%.*}") driver=$mingw-gcc
    [[ $source == *.cc ]] && driver=$mingw-g++
    "$driver" -w -I. -Iinclude -c "$source"
    "$driver" "$name.o" -L.libs -lffi -o "$name.exe"
  done
  make_runnable
  for name in *.o; do
    name=${name%.o}
    if [[ $name == test-* ]]; then check "$name" libffi_lines_pair "./$name"; else check "$name" "./$name"; fi
  done
}

# The tests of pngvalid's transforms, pngstest and pngimage-full are left out, since they take minutes.
libpng-libtool() {
  local tests=(tests/png{test-all,getset,image-quick,valid-standard,unknown-{IDAT,discard,if-safe,sAPI,sTER,save,vpAg}})
  debian libpng1.6
  libtool_build
  automake_test . "TESTS=${tests[*]}"
}

libyaml-libtool() {
  debian libyaml
  libtool_build
  automake_test tests
}

xz-libtool() {
  debian xz-utils
  libtool_build
  automake_test tests
}

# It registers values from constructors that nothing refers to.
inventory-cargo() {
  crate inventory 0.3.29
  cargo_test
}

# Its tests run rustc to make the DLL that they load. Wine has no rustc, so the DLL is made first, along with a
# rustc.exe that does nothing.
libloading-cargo() {
  local helper=$work/src/libloading-helper
  crate libloading 0.8.8
  mkdir -p "$helper/src"
  cp -p "$tree/src/test_helpers.rs" "$helper/src/lib.rs"
  echo 'fn main() {}' >"$helper/src/main.rs"
  printf '%s\n' 'package = { name = "helper", edition = "2015" }' 'lib = { crate-type = ["cdylib"] }' \
    'bin = [{ name = "rustc", path = "src/main.rs" }]' >"$helper/Cargo.toml"
  cargo generate-lockfile --manifest-path "$helper/Cargo.toml"
  tree=$helper cargo_build build
  install -D helper.dll "$work/cargo/$(rust_target)/tmp/libtest_helpers.module"
  # With any linker, a Rust DLL for MinGW leaks a TLS index when it is unloaded, and this test may run out of them.
  cargo_test -- --skip manual_close_many_times
}

# It gathers slices from the sections whose names differ after the `$`.
linkme-cargo() {
  crate linkme 0.3.40
  cargo_test
}

semver-cargo() {
  crate semver 1.0.26
  cargo_test
}

# It imports from Windows through the libraries that rustc writes for raw-dylib.
tempfile-cargo() {
  crate tempfile 3.27.0
  cargo_test
}
