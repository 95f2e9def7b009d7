/* Memory, strings and arithmetic. */

#include "stand_in.h"

#include <math.h>
#include <strings.h>
#include <sys/mman.h>

#define APPLE_MAP_ANON 0x1000

EXPORT_GLIBC(aligned_alloc);
EXPORT_GLIBC(bzero);
EXPORT_GLIBC(calloc);
EXPORT_GLIBC(ceil);
EXPORT_GLIBC(floor);
EXPORT_GLIBC(fmod);
EXPORT_GLIBC(free);
EXPORT_GLIBC(log2);
EXPORT_GLIBC(malloc);
EXPORT_GLIBC(memchr);
EXPORT_GLIBC(memcmp);
EXPORT_GLIBC(memcpy);
EXPORT_GLIBC(memmove);
EXPORT_GLIBC(memset);
EXPORT_GLIBC(mprotect);
EXPORT_GLIBC(munmap);
EXPORT_GLIBC(posix_madvise);
EXPORT_GLIBC(posix_memalign);
EXPORT_GLIBC(realloc);
EXPORT_GLIBC(round);
EXPORT_GLIBC(strchr);
EXPORT_GLIBC(strcmp);
EXPORT_GLIBC(strcpy);
EXPORT_GLIBC(strlen);
EXPORT_GLIBC(strncmp);
EXPORT_AS(__bzero, bzero);
/* These take one more argument, a bound, which goes unchecked. */
EXPORT_AS(__memcpy_chk, memcpy);
EXPORT_AS(__memmove_chk, memmove);
EXPORT_AS(__memset_chk, memset);

static uint64_t stack_canary = 0x68656c6400;
EXPORT_AS(__stack_chk_guard, &stack_canary);

static void *apple_mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
  int linux_flags = flags & (MAP_SHARED | MAP_PRIVATE | MAP_FIXED);
  if (flags & APPLE_MAP_ANON) {
    linux_flags |= MAP_ANONYMOUS;
  }
  return mmap(address, size, protection, linux_flags, descriptor, offset);
}
EXPORT(mmap);

static void apple_memset_pattern16(uint8_t *bytes, const uint8_t *pattern, size_t size) {
  for (size_t index = 0; index < size; index++) {
    bytes[index] = pattern[index % 16];
  }
}
EXPORT(memset_pattern16);
