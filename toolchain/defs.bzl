"""held's rules. docs/bazel.md describes them."""

load("//toolchain/private:checks.bzl", _held_reproducible_test = "held_reproducible_test", _held_size_test = "held_size_test")
load("//toolchain/private:link_options.bzl", _held_call_graph = "held_call_graph")
load("//toolchain/private:records.bzl", _held_link_record = "held_link_record", _held_report = "held_report")
load("//toolchain/private:release.bzl", _held_attestation = "held_attestation", _held_debug_files = "held_debug_files")

held_attestation = _held_attestation
held_call_graph = _held_call_graph
held_debug_files = _held_debug_files
held_link_record = _held_link_record
held_report = _held_report
held_reproducible_test = _held_reproducible_test
held_size_test = _held_size_test
