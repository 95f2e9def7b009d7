#include <stdio.h>

void fail();

int main() {
  try {
    fail();
  } catch (int thrown) {
    printf("%d\n", thrown);
  }
}
