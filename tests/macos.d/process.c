/* What a process asks about itself and its machine. */

#include "stand_in.h"

#include <sys/random.h>
#include <sys/time.h>
#include <time.h>

#define APPLE_SC_PAGESIZE 29
#define APPLE_SC_NPROCESSORS_ONLN 58

extern int __cxa_atexit(void (*)(void *), void *, void *);

EXPORT_GLIBC(__cxa_atexit);
EXPORT_GLIBC(_exit);
EXPORT_GLIBC(abort);
EXPORT_GLIBC(atexit);
EXPORT_GLIBC(exit);
EXPORT_GLIBC(getenv);
EXPORT_GLIBC(getpid);
EXPORT_GLIBC(getuid);
EXPORT_GLIBC(nanosleep);
EXPORT_GLIBC(setenv);

static int *apple__NSGetArgc(void) { return &program.argument_count; }
EXPORT(_NSGetArgc);

static char ***apple__NSGetArgv(void) { return &program.arguments; }
EXPORT(_NSGetArgv);

static char ***apple__NSGetEnviron(void) { return &environ; }
EXPORT(_NSGetEnviron);

static void *apple__NSGetMachExecuteHeader(void) { return program.header; }
EXPORT(_NSGetMachExecuteHeader);

static int apple__NSGetExecutablePath(char *path, uint32_t *size) {
  uint32_t needed = strlen(program.arguments[0]) + 1;
  if (*size < needed) {
    *size = needed;
    return -1;
  }
  strcpy(path, program.arguments[0]);
  return 0;
}
EXPORT(_NSGetExecutablePath);

static long apple_sysconf(int name) {
  if (name == APPLE_SC_PAGESIZE) {
    return PAGE_BYTES;
  }
  if (name == APPLE_SC_NPROCESSORS_ONLN) {
    return sysconf(_SC_NPROCESSORS_ONLN);
  }
  return -1;
}
EXPORT(sysconf);

/* Programs ask it which instructions the processor has. Without an answer, they use those that every Mac has. */
static int apple_sysctlbyname(void) {
  errno = ENOENT;
  return -1;
}
EXPORT(sysctlbyname);

/* The only string that is asked for is the user's folder for temporary files. */
static size_t apple_confstr(int name, char *text, size_t size) { return snprintf(text, size, "/tmp/") + 1; }
EXPORT(confstr);

static int apple_clock_gettime(int clock, struct timespec *time) {
  return clock_gettime(clock == CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, time);
}
EXPORT(clock_gettime);

static int apple_CCRandomGenerateBytes(void *bytes, size_t size) { return getrandom(bytes, size, 0) != (ssize_t)size; }
EXPORT(CCRandomGenerateBytes);
EXPORT_AS(arc4random_buf, apple_CCRandomGenerateBytes);
