/* Error numbers. The two systems agree on those up to 34, but for 11. */

#include "stand_in.h"

static const struct {
  int linux_number;
  int apple_number;
} NUMBERS[] = {
    {EDEADLK, 11}, {EAGAIN, 35}, {ENOTSUP, 45}, {ETIMEDOUT, 60}, {ELOOP, 62},     {ENAMETOOLONG, 63},
    {ENOTEMPTY, 66}, {EDQUOT, 69}, {ESTALE, 70}, {ENOSYS, 78},   {EOVERFLOW, 84}, {EILSEQ, 92},
};
#define NUMBER_COUNT (sizeof NUMBERS / sizeof NUMBERS[0])

int apple_error(int error) {
  for (size_t index = 0; index < NUMBER_COUNT; index++) {
    if (NUMBERS[index].linux_number == error) {
      return NUMBERS[index].apple_number;
    }
  }
  return error;
}

/* The program reads `errno` through this, so here it gets whatever glibc has set since the last time. */
static int *apple___error(void) {
  static _Thread_local int error;
  if (errno != 0) {
    error = apple_error(errno);
    errno = 0;
  }
  return &error;
}
EXPORT(__error);

static int apple_strerror_r(int error, char *text, size_t size) {
  for (size_t index = 0; index < NUMBER_COUNT; index++) {
    if (NUMBERS[index].apple_number == error) {
      error = NUMBERS[index].linux_number;
      break;
    }
  }
  snprintf(text, size, "%s", strerror(error));
  return 0;
}
EXPORT(strerror_r);
