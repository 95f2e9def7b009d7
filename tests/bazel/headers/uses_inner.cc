#include <cstdio>

#include "headers/inner.h"

void print() { std::puts(inner().c_str()); }
