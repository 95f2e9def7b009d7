/* A Mac's file system finds a name in any letter case. This does so for the letters of ASCII. */

#include "stand_in.h"

#include <dirent.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

static bool exists(int folder, const char *path) {
  struct stat status;
  return fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Gives `name`, which is the end of `path`, the letter case in which it is stored. */
static void respell(int folder, char *path, char *name) {
  Path parent;
  snprintf(parent.text, sizeof parent.text, "%.*s.", (int)(name - path), path);
  DIR *listing = fdopendir(openat(folder, parent.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (listing == NULL) {
    return;
  }
  for (struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
    if (strcasecmp(entry->d_name, name) == 0) {
      strcpy(name, entry->d_name);
      break;
    }
  }
  closedir(listing);
}

Path stored_path(int folder, const char *path) {
  Path stored;
  snprintf(stored.text, sizeof stored.text, "%s", path);
  if (exists(folder, path)) {
    return stored;
  }
  char *name = stored.text;
  while (*name != '\0') {
    char *end = strchrnul(name, '/');
    char separator = *end;
    *end = '\0';
    if (end != name && !exists(folder, stored.text)) {
      respell(folder, stored.text, name);
    }
    *end = separator;
    name = separator == '\0' ? end : end + 1;
  }
  return stored;
}
