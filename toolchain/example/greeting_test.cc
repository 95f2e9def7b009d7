#include "greeting.h"

#include <stdexcept>

int main() {
  try {
    greeting("");
  } catch (const std::invalid_argument&) {
    return greeting("test") == "Hello, test!" ? 0 : 1;
  }
  return 1;
}
