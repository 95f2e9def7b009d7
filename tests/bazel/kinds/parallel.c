#include <omp.h>

// No instruction is this wide, so it takes libatomic.
struct wide {
  long words[4];
};
static _Atomic struct wide shared;

int main(void) {
#pragma omp parallel num_threads(2)
  shared = (struct wide){{omp_get_num_threads()}};
  struct wide copy = shared;
  return copy.words[0] != 2;
}
