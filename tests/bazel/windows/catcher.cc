#include <cstdio>

__declspec(dllimport) void fail();

int main() {
  try {
    fail();
  } catch (int thrown) {
    std::printf("%d\n", thrown);
  }
}
