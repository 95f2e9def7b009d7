#include <stdexcept>
#include <string>

extern "C" int parse_or_zero(const char *text) {
  try {
    return std::stoi(text);
  } catch (const std::invalid_argument &) {
    return 0;
  }
}
