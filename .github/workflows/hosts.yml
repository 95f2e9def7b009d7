# Runs the cases of tests/hosts on real macOS and Windows, against what Linux made. This workflow has not run yet.
name: hosts

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - name: Install the compilers
        run: |
          sudo apt-get update
          sudo apt-get install --yes clang-19 g++-aarch64-linux-gnu gcc-mingw-w64-x86-64-posix llvm-19
      - name: Build the helds that a release has
        run: |
          toolchain/build-held made/linux
          for triple in aarch64-apple-darwin x86_64-apple-darwin x86_64-pc-windows-gnu; do
            HELD_LINKER=made/linux toolchain/build-held "--host=$triple" "made/$triple/held"
          done
          mv made/x86_64-pc-windows-gnu/held{,.exe}
      - name: Make the kit
        run: python3 tests/hosts/kit.py made/linux made/kit
      # An artifact keeps no permissions.
      - run: tar --create --gzip --dereference --hard-dereference --file made.tar.gz made
      - uses: actions/upload-artifact@v4
        with:
          name: made
          path: made.tar.gz

  host:
    needs: linux
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: macos-15, triple: aarch64-apple-darwin, program: held}
          - {runner: macos-15-intel, triple: x86_64-apple-darwin, program: held}
          - {runner: windows-2025, triple: x86_64-pc-windows-gnu, program: held.exe}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      HELD_TEST_KIT: ../../made/kit
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: made
      - run: tar -xzf made.tar.gz
      - name: Test the held that Linux built
        working-directory: tests/hosts
        env:
          HELD_TEST_HELD: ../../made/${{ matrix.triple }}/${{ matrix.program }}
        run: python -m unittest --verbose test_hosts
      - name: Build held here
        run: toolchain/build-held native/${{ matrix.program }}
      - name: Test the held that was built here
        working-directory: tests/hosts
        env:
          HELD_TEST_HELD: ../../native/${{ matrix.program }}
        run: python -m unittest --verbose test_hosts
