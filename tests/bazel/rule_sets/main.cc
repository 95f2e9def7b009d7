#include <iostream>

extern "C" int answer();

int main() {
  try {
    throw answer();
  } catch (int caught) {
    std::cout << caught << "\n";
  }
}
