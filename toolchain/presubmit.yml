# What the Bazel Central Registry runs before it takes a version. toolchain/release copies this into the entry.
matrix:
  platform: [debian11, ubuntu2404]
  bazel: [7.x, 8.x, 9.x]
tasks:
  fetch_held:
    name: Fetch the released held
    platform: ${{ platform }}
    bazel: ${{ bazel }}
    build_targets:
      - "@held//:held"
bcr_test_module:
  module_path: toolchain/example
  matrix:
    platform: [debian11, ubuntu2404]
    bazel: [7.x, 8.x, 9.x]
  tasks:
    link_the_example:
      name: Link and test the example
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      build_targets:
        - "//..."
      test_targets:
        - "//..."
