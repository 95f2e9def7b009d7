/* Finds libSystem's names. A program may import a function that is not here, and ends with its name if it calls it. */

#include "stand_in.h"

#include <signal.h>
#include <sys/mman.h>

#define MOST_TRAPS 1024
#define TRAP_SIZE 4

extern Export __start_exports[], __stop_exports[];

/* Each missing function has an address in this page, which cannot be run. */
static uint8_t *traps;
static const char *trapped_symbols[MOST_TRAPS];
static size_t trap_count;

/* A name may end in a variant such as `$INODE64`. */
void *find_export(const char *name) {
  size_t length = strcspn(name, "$");
  for (Export *export = __start_exports; export < __stop_exports; export++) {
    if (strncmp(export->name, name, length) == 0 && export->name[length] == '\0') {
      return export->address;
    }
  }
  return NULL;
}

static void on_fault(int number, siginfo_t *info, void *context) {
  size_t index = ((uintptr_t)info->si_addr - (uintptr_t)traps) / TRAP_SIZE;
  if (index < trap_count) {
    die("the stand-in lacks this function", trapped_symbols[index]);
  }
  signal(number, SIG_DFL);
}

void *find_export_or_trap(const char *symbol) {
  void *address = find_export(symbol + 1);
  if (address != NULL) {
    return address;
  }
  if (traps == NULL) {
    traps = mmap(NULL, MOST_TRAPS * TRAP_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
  }
  if (trap_count == MOST_TRAPS) {
    die("the stand-in lacks too many functions", symbol);
  }
  trapped_symbols[trap_count] = symbol;
  return traps + TRAP_SIZE * trap_count++;
}
