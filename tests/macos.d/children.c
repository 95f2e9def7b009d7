/* Starting other programs, which are Linux's own, and finding them again. */

#include "stand_in.h"

#include <dirent.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#define APPLE_WNOWAIT 0x20

EXPORT_GLIBC(execvp);
EXPORT_GLIBC(fork);
EXPORT_GLIBC(waitpid);

/* On macOS, both of posix_spawn's lists are pointers. */
typedef posix_spawn_file_actions_t *Actions;
typedef posix_spawnattr_t *Settings;

static int apple_posix_spawn_file_actions_init(Actions *actions) {
  *actions = malloc(sizeof **actions);
  return posix_spawn_file_actions_init(*actions);
}
EXPORT(posix_spawn_file_actions_init);

static int apple_posix_spawn_file_actions_destroy(Actions *actions) {
  posix_spawn_file_actions_destroy(*actions);
  free(*actions);
  return 0;
}
EXPORT(posix_spawn_file_actions_destroy);

static int apple_posix_spawn_file_actions_adddup2(Actions *actions, int descriptor, int new_descriptor) {
  return posix_spawn_file_actions_adddup2(*actions, descriptor, new_descriptor);
}
EXPORT(posix_spawn_file_actions_adddup2);

static int apple_posix_spawn_file_actions_addchdir_np(Actions *actions, const char *folder) {
  return posix_spawn_file_actions_addchdir_np(*actions, folder);
}
EXPORT(posix_spawn_file_actions_addchdir_np);

static int apple_posix_spawnattr_init(Settings *settings) {
  *settings = malloc(sizeof **settings);
  return posix_spawnattr_init(*settings);
}
EXPORT(posix_spawnattr_init);

static int apple_posix_spawnattr_destroy(Settings *settings) {
  free(*settings);
  return 0;
}
EXPORT(posix_spawnattr_destroy);

static int apple_posix_spawnattr_setflags(Settings *settings, short flags) {
  return posix_spawnattr_setflags(*settings, flags);
}
EXPORT(posix_spawnattr_setflags);

static int apple_posix_spawnattr_setsigdefault(Settings *settings, const uint32_t *signals) {
  sigset_t set;
  sigemptyset(&set);
  for (int number = 1; number < 32; number++) {
    if (*signals >> (number - 1) & 1) {
      sigaddset(&set, number);
    }
  }
  return posix_spawnattr_setsigdefault(*settings, &set);
}
EXPORT(posix_spawnattr_setsigdefault);

static int apple_posix_spawnp(pid_t *child, const char *name, Actions *actions, Settings *settings, char **arguments,
                              char **variables) {
  return apple_error(posix_spawnp(child, name, *actions, *settings, arguments, variables));
}
EXPORT(posix_spawnp);

/* held only asks whether it has any child, so nothing is told of that child. */
static int apple_waitid(int kind, id_t id, void *information, int flags) {
  siginfo_t found;
  return waitid(kind, id, &found, (flags & (WEXITED | WNOHANG)) | (flags & APPLE_WNOWAIT ? WNOWAIT : 0));
}
EXPORT(waitid);

static int apple_proc_listallpids(int *ids, int size) {
  DIR *listing = opendir("/proc");
  int count = 0;
  for (struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
    if (ids == NULL) {
      count++;
    } else if (atoi(entry->d_name) > 0 && count < size / (int)sizeof *ids) {
      ids[count++] = atoi(entry->d_name);
    }
  }
  closedir(listing);
  return count;
}
EXPORT(proc_listallpids);

/* The start of `struct proc_bsdinfo`. */
typedef struct {
  uint32_t flags, state, exit_status, id, parent;
} ProcessInformation;

static int apple_proc_pidinfo(int id, int flavor, uint64_t argument, ProcessInformation *information, int size) {
  char text[512];
  snprintf(text, sizeof text, "/proc/%d/stat", id);
  FILE *file = fopen(text, "re");
  if (file == NULL) {
    return 0;
  }
  /* The line reads `ID (NAME) STATE PARENT ...`. */
  const char *end_of_name = fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
  fclose(file);
  char state;
  if (end_of_name == NULL || sscanf(end_of_name, ") %c %u", &state, &information->parent) != 2 || state == 'Z') {
    return 0;
  }
  return size;
}
EXPORT(proc_pidinfo);
