/* Signals. Of those that held names, only SIGBUS has another number. */

#include "stand_in.h"

#include <signal.h>

#define APPLE_SIGBUS 10
#define APPLE_SA_RESTART 0x2
#define APPLE_SA_SIGINFO 0x40
#define APPLE_SIG_SETMASK 3

typedef struct {
  void *handler;
  uint32_t mask;
  int flags;
} Action;

typedef struct {
  int number, error, code, process, user, status;
  void *address;
} Information;

static void (*on_bus_error)(int, Information *, void *);

static int linux_signal(int number) { return number == APPLE_SIGBUS ? SIGBUS : number; }

static void pass_bus_error(int number, siginfo_t *info, void *context) {
  on_bus_error(APPLE_SIGBUS, &(Information){.number = APPLE_SIGBUS, .address = info->si_addr}, NULL);
}

static int apple_sigaction(int number, const Action *action, Action *old) {
  struct sigaction current;
  if (sigaction(linux_signal(number), NULL, &current) != 0) {
    return -1;
  }
  if (old != NULL) {
    *old = (Action){.handler = current.sa_handler};
  }
  /* SIGSEGV is how a call of a missing function shows. */
  if (action == NULL || number == SIGSEGV) {
    return 0;
  }
  struct sigaction wanted = {.sa_handler = action->handler, .sa_flags = action->flags & APPLE_SA_RESTART ? SA_RESTART : 0};
  if (number == APPLE_SIGBUS && (action->flags & APPLE_SA_SIGINFO)) {
    on_bus_error = action->handler;
    wanted = (struct sigaction){.sa_sigaction = pass_bus_error, .sa_flags = SA_SIGINFO};
  }
  return sigaction(linux_signal(number), &wanted, NULL);
}
EXPORT(sigaction);

static void *apple_signal(int number, void *handler) { return signal(linux_signal(number), handler); }
EXPORT(signal);

static int apple_raise(int number) { return raise(linux_signal(number)); }
EXPORT(raise);

EXPORT_GLIBC(kill);
EXPORT_GLIBC(pause);

static int apple_sigemptyset(uint32_t *set) {
  *set = 0;
  return 0;
}
EXPORT(sigemptyset);

static int apple_sigaddset(uint32_t *set, int number) {
  *set |= 1u << (number - 1);
  return 0;
}
EXPORT(sigaddset);

static int apple_pthread_sigmask(int how, const uint32_t *set, uint32_t *old) {
  if (how != APPLE_SIG_SETMASK || *set != 0 || old != NULL) {
    die("the stand-in can only empty the mask", "pthread_sigmask");
  }
  sigset_t empty;
  sigemptyset(&empty);
  return pthread_sigmask(SIG_SETMASK, &empty, NULL);
}
EXPORT(pthread_sigmask);

/* Rust wants another stack only to report an overflow of the first. */
static int apple_sigaltstack(void) { return 0; }
EXPORT(sigaltstack);
