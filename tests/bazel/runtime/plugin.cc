#include <exception>
#include <stdexcept>

extern "C" void plugin_throw() { throw std::runtime_error("from the plugin"); }

extern "C" bool plugin_sees_an_exception() { return std::current_exception() != nullptr; }
