#include <dlfcn.h>

int main(int count, char **arguments) {
  void *plugin = dlopen(arguments[count - 1], RTLD_NOW);
  if (!plugin) return 1;
  ((void (*)(void))dlsym(plugin, "print_runtime"))();
}
