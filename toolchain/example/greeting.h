#pragma once

#include <string>

// Both throw std::invalid_argument for an empty name.
std::string greeting(const std::string& name);
std::string farewell(const std::string& name);
