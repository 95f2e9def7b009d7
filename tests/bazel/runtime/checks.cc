#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstring>
#include <stdexcept>

static int print_runtime(dl_phdr_info *library, size_t, void *) {
  if (strstr(library->dlpi_name, "c++.so") || strstr(library->dlpi_name, "libgcc_s")) {
    printf("loaded %s\n", library->dlpi_name);
  }
  return 0;
}

extern "C" int check() {
  void *plugin = dlopen("runtime/plugin.so", RTLD_NOW);
  if (!plugin) return puts(dlerror()), 1;
  dl_iterate_phdr(print_runtime, nullptr);
  try {
    reinterpret_cast<void (*)()>(dlsym(plugin, "plugin_throw"))();
  } catch (const std::runtime_error &) {
    // With a C++ library of its own, the plugin would know of no exception.
    return !reinterpret_cast<bool (*)()>(dlsym(plugin, "plugin_sees_an_exception"))();
  }
  return 1;
}
