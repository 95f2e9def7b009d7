#include "greeting.h"

int main() { return greeting("you") != "Hello, you!"; }
