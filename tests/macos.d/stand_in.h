/* A stand-in for macOS, on which a Mach-O program runs under Linux.
 *
 * The files that include image.h do the work of dyld. The others make libSystem out of glibc: each function takes Apple's
 * numbers and structures, as its headers give them, and turns them into Linux's. It has what held and the tests' programs
 * call, and it trusts its input. */

#define _GNU_SOURCE
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A name that libSystem exports, without its leading underscore. The linker gathers these into one table. */
typedef struct {
  const char *name;
  void *address;
} Export;

#define EXPORT_AS(name, address) \
  __attribute__((used, section("exports"), aligned(8))) static Export export_##name = {#name, (void *)(address)}
/* Exports the function `apple_NAME`. */
#define EXPORT(name) EXPORT_AS(name, apple_##name)
/* Exports a function that takes and gives the same in glibc. */
#define EXPORT_GLIBC(name) EXPORT_AS(name, name)

/* On arm64, Apple passes variadic arguments on the stack. These parameters use up the registers that come before it. */
#ifdef __aarch64__
#define AFTER_THREE long x3, long x4, long x5, long x6, long x7,
#define AFTER_TWO long x2, AFTER_THREE
#define PAGE_BYTES 16384
#else
#define AFTER_THREE
#define AFTER_TWO
#define PAGE_BYTES 4096
#endif

/* loader.c */
typedef struct {
  int argument_count;
  char **arguments;
  void *header;
} Program;
extern Program program;
_Noreturn void die(const char *cause, const char *subject);

/* exports.c */
void *find_export(const char *name);
void *find_export_or_trap(const char *symbol);

/* errors.c */
int apple_error(int error);

/* letter_case.c */
typedef struct {
  char text[4096];
} Path;
Path stored_path(int folder, const char *path);

/* threads.c */
typedef struct {
  void *accessor;
  intptr_t key;
  intptr_t offset;
} ThreadVariable;
/* Adds those of one image. */
void set_up_thread_variables(ThreadVariable *variables, size_t count, const void *data, size_t data_size, size_t size);
