#!/usr/bin/env bash
# Installs the compilers and Wine, and a stand-in for Microsoft's SDK and C runtime, in $work.
# shellcheck disable=SC2154 # tests/trials/windows sets here and work.

llvm=/usr/lib/llvm-19/bin

# import_library NAME DLL: a library of short imports, as in Microsoft's SDK, for all that Wine's DLL exports.
import_library() {
  {
    printf 'LIBRARY %s\nEXPORTS\n' "$2"
    $llvm/llvm-readobj --coff-exports "/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/$2" | sed -n 's/^ *Name: \(.\)/\1/p'
  } >"$1.def"
  $llvm/llvm-dlltool -m i386:x86-64 -d "$1.def" -l "$1.lib"
}

make_sdk() {
  local name source
  for name in advapi32 bcrypt comdlg32 dbghelp gdi32 kernel32 ntdll ole32 oleaut32 shell32 user32 userenv ws2_32; do
    import_library $name $name.dll
  done
  import_library winspool winspool.drv
  import_library ucrt ucrtbase.dll
  # Compilers and build systems name these, and nothing here needs their contents.
  for name in oldnames uuid legacy_stdio_definitions; do echo '!<arch>' >$name.lib; done
  for source in program dll support; do
    $llvm/clang --target=x86_64-pc-windows-msvc -O1 -Wall -Werror -c "$here/windows.d/runtime/$source.c" -o $source.obj
  done
  for name in msvcrt msvcrtd libcmt libcmtd; do $llvm/llvm-lib /out:$name.lib program.obj dll.obj support.obj; done
  x86_64-w64-mingw32-gcc-posix -shared -s "$here/../wine_random.c" -o bcryptprimitives.dll
}

install_sdk() {
  local recipe
  recipe=$(cat "$here"/windows.d/{install.sh,runtime/*} | sha256sum)
  [[ $(cat "$work/sdk/recipe" 2>/dev/null) == "$recipe" ]] && return
  rm -rf "$work/sdk"
  mkdir "$work/sdk"
  (cd "$work/sdk" && make_sdk)
  echo "$recipe" >"$work/sdk/recipe"
}

install_tools() {
  local micromamba lld
  install_packages autoconf automake autopoint ccache clang-19 clang-tools-19 cmake dpkg-dev g++ \
    g++-mingw-w64-x86-64-posix libltdl-dev libtool libwine-dev libz-mingw-w64-dev llvm-19 make meson ninja-build wine64
  micromamba=$("$here/../../toolchain/install-micromamba")
  PATH=$PATH:$(dirname "$micromamba")
  lld=$("$here/../../bench/peers" lld)
  ln -sf "${lld#lld=}" "$work/lld-link"
  install_sdk
}

# A program starts in a second without a server, and in 35 ms with one. Wine's services start here, since they would
# otherwise inherit some test's pipes and hold them open.
start_wine() {
  mkdir -p "$WINEPREFIX"
  trap '/usr/lib/wine/wineserver64 --kill' EXIT
  {
    /usr/lib/wine/wineserver64 --persistent || true
    "$here/windows.d/bin/wine" cmd /c exit
  } 9>&- </dev/null &>"$work/wine.log" || fail "Wine does not start; see $work/wine.log"
}
