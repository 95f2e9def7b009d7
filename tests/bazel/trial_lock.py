"""Further kinds of lock under Bazel. Each unpacks a toolchain, so they are run by hand:

cd tests/bazel && python3 -m unittest trial_lock
"""

from harness import Project, pin, run
from test_lock import CLANG, GCC, LOAD, LockCase, add_zip_test

THROWS = """\
#include <stdexcept>
#include <thread>

int main() {
  int status = 1;
  std::thread([&] {
    try {
      throw std::runtime_error("thrown");
    } catch (const std::exception &) {
      status = _LIBCPP_VERSION == 0;
    }
  }).join();
  return status;
}
"""


class Locks(LockCase):
    project: Project

    @classmethod
    def setUpClass(cls) -> None:
        cls.project = Project().use_static_held()
        cls.addClassCleanup(cls.project.stop)
        add_zip_test(cls.project)

    def add_test(self, name: str, source: str, linkopts: list[str]) -> None:
        self.project.write(f"{name}/main.cc", source)
        rule = f'cc_test(name = "{name}", srcs = ["main.cc"], linkopts = {linkopts})'
        self.project.write(f"{name}/BUILD.bazel", LOAD + rule)

    def needed(self, program: str) -> str:
        return run("readelf", "--dynamic", self.project.output(program))

    def test_gcc_with_libraries_that_need_others(self) -> None:
        self.project.use_lock(pin(*GCC, "--package=zlib", "--package=spdlog"))
        source = (
            '#define SPDLOG_COMPILED_LIB\n#include <spdlog/spdlog.h>\nint main() { spdlog::info("{}", 1); }'
        )
        self.add_test("logs", source, ["-lspdlog", "-lfmt"])
        self.project.bazel("test", "//zip", "//logs")
        self.assertIn("libspdlog.so", self.needed("logs/logs"))
        self.assert_gdb_prints(self.project)

    def test_a_library_for_another_processor(self) -> None:
        lock = pin("--compiler-version=14", "--glibc=2.17", "--target=aarch64", "--package=zlib")
        # Bazel tries toolchains in the order of their names, and the example has one called "arm".
        self.project.use_lock(lock, 'name = "aarch64"')
        self.project.bazel("build", "--platforms=//:arm", "//zip")
        self.assertIn("libz.so.1", self.needed("zip/zip"))
        run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", self.project.output("zip/zip"))

    def test_libcxx_is_shared_or_static_and_unwinds_with_libgcc(self) -> None:
        self.project.use_lock(pin(*CLANG, "--stdlib=libc++"))
        self.add_test("throws", THROWS, [])
        self.project.bazel("test", "//throws", "//zip")
        self.assertRegex(self.needed("throws/throws"), r"(?s)libc\+\+\.so\.1.*libgcc_s\.so\.1")
        self.assertNotRegex(self.needed("throws/throws"), r"libstdc|libunwind")
        self.project.bazel("test", "--features=static_runtime_libraries", "--dynamic_mode=off", "//throws")
        self.assertNotRegex(self.needed("throws/throws"), r"libc\+\+|libstdc|libunwind")
