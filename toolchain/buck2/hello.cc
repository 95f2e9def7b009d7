#include <iostream>

int main() { std::cout << "Hello, held!\n"; }
