#include "greeting.h"

#include <stdexcept>

static std::string address(const char* word, const std::string& name) {
  if (name.empty()) throw std::invalid_argument("no name");
  return word + (", " + name) + "!";
}

std::string greeting(const std::string& name) { return address("Hello", name); }

std::string farewell(const std::string& name) { return address("Goodbye", name); }
