#pragma once
#include <string>

std::string inner();
