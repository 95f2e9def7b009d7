#!/usr/bin/env bash
# What the trials share. tests/trials/run exports HELD and HELD_TRIALS.

# shellcheck disable=SC2034 # The trials read it.
jobs=${HELD_JOBS:-$(nproc)}
export LC_ALL=C

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Runs a command with its output in a log, whose end is shown if the command fails.
logged() {
  local log=$1
  shift
  "$@" &>"$log" && return
  tail -n 25 "$log" >&2
  fail "$1 failed; see $log"
}

install_packages() {
  local installed
  installed=$(dpkg-query --show --showformat='${Status}\n' "$@" 2>&1 | grep -c 'ok installed$') || true
  ((installed >= $#)) && return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "$@" >/dev/null
}

# apt-get with lists of its own, so that the system needs no deb-src line.
source_apt() {
  local state=$HELD_TRIALS/apt
  apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null \
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)" "$@"
}

# Only the point release is listed: security updates would change the sources from week to week.
update_source_lists() {
  local codename mirror
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  mirror=$(apt-get indextargets --format "\$(REPO_URI)" 'Origin: Debian' "Release: $codename" | sed -n 1p)
  [[ $mirror ]] || fail "apt knows no mirror of Debian $codename; run apt-get update"
  mkdir -p "$HELD_TRIALS/apt/lists/partial"
  echo "deb-src $mirror $codename main" >"$HELD_TRIALS/apt/sources.list"
  source_apt update
}

# Unpacks a source package, with Debian's patches, into $HELD_TRIALS/src/PACKAGE.
fetch_source() {
  local tree=$HELD_TRIALS/src/$1 downloads=$HELD_TRIALS/downloads/$1
  [[ -d $tree ]] && return
  [[ ${lists_are_fresh:-} ]] || update_source_lists
  lists_are_fresh=yes
  rm -rf "$tree.partial"
  mkdir -p "$downloads" "$HELD_TRIALS/src"
  (cd "$downloads" && source_apt source --only-source --download-only "$1" >/dev/null)
  logged "$downloads/unpack.log" dpkg-source --no-copy --extract "$downloads"/*.dsc "$tree.partial"
  mv "$tree.partial" "$tree"
}

is_linked_by_held() {
  [[ $(readelf --string-dump=.comment "$1" 2>/dev/null) == *"Linker: held"* ]]
}
