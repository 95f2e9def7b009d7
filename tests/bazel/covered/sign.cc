#include "covered/sign.h"

int sign(int number) {
  if (twice(number) < 0) {
    return -1;
  }
  return 1;
}
