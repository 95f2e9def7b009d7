#include <dlfcn.h>

#include <stdexcept>

int destructors_run_by_two_threads();

int main(int, char **arguments) {
  if (destructors_run_by_two_threads() != 2) return 1;
  void *plugin = dlopen(arguments[1], RTLD_NOW);
  if (!plugin) return 2;
  reinterpret_cast<void (*)()>(dlsym(plugin, "print_runtime"))();
  try {
    reinterpret_cast<void (*)()>(dlsym(plugin, "throw_error"))();
  } catch (const std::runtime_error &) {
    return 0;
  }
  return 3;
}
