#include <stdio.h>

#define APART __attribute__((noipa))

APART int called_a(int x) { return x * 7 + 1; }
APART int called_b(int x) { return x * 7 + 1; }
APART int taken_a(int x) { return x * 9 + 2; }
APART int taken_b(int x) { return x * 9 + 2; }
int unused(int x) { return x + 3; }

int (*volatile table[])(int) = {taken_a, taken_b};

int main(int argc, char** argv) {
  printf("%d %d %s %s\n", called_a(argc), called_b(argc), table[0] == table[1] ? "folded" : "apart", __DATE__);
}
