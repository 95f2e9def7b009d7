#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>

extern "C" void throw_error() { throw std::runtime_error("from the plugin"); }

extern "C" void print_runtime() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    bool is_runtime = line.find("c++") != line.npos || line.find("/libgcc_s") != line.npos;
    if (is_runtime) std::cout << line.substr(line.find('/')) << std::endl;
  }
}
