/* Files and folders. */

#include "stand_in.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define APPLE_AT_FDCWD (-2)
#define APPLE_AT_SYMLINK_NOFOLLOW 0x20
#define APPLE_AT_SYMLINK_FOLLOW 0x40
#define APPLE_AT_REMOVEDIR 0x80
#define APPLE_F_DUPFD_CLOEXEC 67
#define APPLE_O_NONBLOCK 0x4
#define APPLE_FIOCLEX 0x20006601
#define APPLE_FIONBIO 0x8004667e
#define APPLE_RENAME_SWAP 2
#define APPLE_ATTR_CMN_MODTIME 0x400

/* The result lasts to the end of the statement. */
#define STORED(path) stored_path(AT_FDCWD, path).text

EXPORT_GLIBC(close);
EXPORT_GLIBC(closedir);
EXPORT_GLIBC(dirfd);
EXPORT_GLIBC(dup);
EXPORT_GLIBC(dup2);
EXPORT_GLIBC(fchmod);
EXPORT_GLIBC(fchown);
EXPORT_GLIBC(fdopendir);
EXPORT_GLIBC(ftruncate);
EXPORT_GLIBC(getcwd);
EXPORT_GLIBC(isatty);
EXPORT_GLIBC(lseek);
EXPORT_GLIBC(pipe);
EXPORT_GLIBC(poll);
EXPORT_GLIBC(pwrite);
EXPORT_GLIBC(read);
EXPORT_GLIBC(readv);
EXPORT_GLIBC(write);
EXPORT_GLIBC(writev);

static int linux_folder(int folder) { return folder == APPLE_AT_FDCWD ? AT_FDCWD : folder; }

static int linux_open_flags(int flags) {
  static const int FLAGS[][2] = {
      {0x4, O_NONBLOCK}, {0x8, O_APPEND},   {0x100, O_NOFOLLOW},     {0x200, O_CREAT},
      {0x400, O_TRUNC},  {0x800, O_EXCL},   {0x100000, O_DIRECTORY}, {0x1000000, O_CLOEXEC},
  };
  int result = flags & O_ACCMODE;
  for (size_t index = 0; index < sizeof FLAGS / sizeof FLAGS[0]; index++) {
    if (flags & FLAGS[index][0]) {
      result |= FLAGS[index][1];
    }
  }
  return result;
}

/* On macOS, /dev/stdout and its kind are links into /dev/fd, and opening an entry of that copies a descriptor. */
static int standard_stream_at(const char *path) {
  static const char *const PATHS[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
  for (int descriptor = 0; descriptor < 3; descriptor++) {
    if (strcmp(path, PATHS[descriptor]) == 0) {
      return descriptor;
    }
  }
  return -1;
}

static int open_in(int folder, const char *path, int flags, int mode) {
  int descriptor = standard_stream_at(path);
  if (descriptor >= 0 || sscanf(path, "/dev/fd/%d", &descriptor) == 1) {
    return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  }
  return openat(folder, stored_path(folder, path).text, linux_open_flags(flags), mode);
}

static int apple_open(const char *path, int flags, AFTER_TWO int mode) { return open_in(AT_FDCWD, path, flags, mode); }
EXPORT(open);

static int apple_openat(int folder, const char *path, int flags, AFTER_THREE int mode) {
  return open_in(linux_folder(folder), path, flags, mode);
}
EXPORT(openat);

static ssize_t apple_readlink(const char *path, char *target, size_t size) {
  int descriptor = standard_stream_at(path);
  if (descriptor >= 0) {
    return snprintf(target, size, "fd/%d", descriptor);
  }
  if (sscanf(path, "/dev/fd/%d", &descriptor) == 1) {
    errno = EINVAL;
    return -1;
  }
  return readlink(STORED(path), target, size);
}
EXPORT(readlink);

static int apple_fcntl(int descriptor, int command, AFTER_TWO int value) {
  if (command == APPLE_F_DUPFD_CLOEXEC) {
    return fcntl(descriptor, F_DUPFD_CLOEXEC, value);
  }
  /* Of a file's flags, Rust asks only for the one that makes a pipe's reads return at once. */
  if (command == F_GETFL) {
    int flags = fcntl(descriptor, F_GETFL);
    return flags < 0 ? flags : (flags & O_NONBLOCK ? APPLE_O_NONBLOCK : 0);
  }
  if (command == F_SETFL) {
    return fcntl(descriptor, F_SETFL, value & APPLE_O_NONBLOCK ? O_NONBLOCK : 0);
  }
  if (command != F_GETFD && command != F_SETFD) {
    die("the stand-in lacks this command", "fcntl");
  }
  return fcntl(descriptor, command, value);
}
EXPORT(fcntl);

static int apple_ioctl(int descriptor, unsigned long request, AFTER_TWO void *value) {
  if (request != APPLE_FIOCLEX && request != APPLE_FIONBIO) {
    die("the stand-in lacks this request", "ioctl");
  }
  return ioctl(descriptor, request == APPLE_FIOCLEX ? FIOCLEX : FIONBIO, value);
}
EXPORT(ioctl);

typedef struct {
  int32_t device;
  uint16_t mode, link_count;
  uint64_t inode;
  uint32_t user, group;
  int32_t special_device;
  struct timespec accessed, modified, changed, created;
  int64_t size, block_count;
  int32_t block_size;
  uint32_t flags, generation, spare;
  int64_t more_spare[2];
} Status;

static int describe(int folder, const char *path, int flags, Status *status) {
  struct stat found;
  if (fstatat(folder, path, &found, flags) != 0) {
    return -1;
  }
  *status = (Status){
      .device = found.st_dev,
      .mode = found.st_mode,
      .link_count = found.st_nlink,
      .inode = found.st_ino,
      .user = found.st_uid,
      .group = found.st_gid,
      .special_device = found.st_rdev,
      .accessed = found.st_atim,
      .modified = found.st_mtim,
      .changed = found.st_ctim,
      .size = found.st_size,
      .block_count = found.st_blocks,
      .block_size = found.st_blksize,
  };
  return 0;
}

static int apple_fstatat(int folder, const char *path, Status *status, int flags) {
  folder = linux_folder(folder);
  flags = flags & APPLE_AT_SYMLINK_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0;
  return describe(folder, stored_path(folder, path).text, flags, status);
}
EXPORT(fstatat);

static int apple_fstat(int descriptor, Status *status) { return describe(descriptor, "", AT_EMPTY_PATH, status); }
EXPORT(fstat);

static int apple_stat(const char *path, Status *status) { return describe(AT_FDCWD, STORED(path), 0, status); }
EXPORT(stat);

static int apple_lstat(const char *path, Status *status) {
  return describe(AT_FDCWD, STORED(path), AT_SYMLINK_NOFOLLOW, status);
}
EXPORT(lstat);

typedef struct {
  uint64_t inode, position;
  uint16_t size, name_length;
  uint8_t type;
  char name[1024];
} Entry;

static DIR *apple_opendir(const char *path) { return opendir(STORED(path)); }
EXPORT(opendir);

static int apple_readdir_r(DIR *listing, Entry *entry, Entry **result) {
  struct dirent *found = readdir(listing);
  *result = NULL;
  if (found != NULL) {
    *entry = (Entry){.inode = found->d_ino, .size = sizeof *entry, .type = found->d_type};
    entry->name_length = stpcpy(entry->name, found->d_name) - entry->name;
    *result = entry;
  }
  return 0;
}
EXPORT(readdir_r);

static int apple_chdir(const char *path) { return chdir(STORED(path)); }
EXPORT(chdir);

static int apple_chmod(const char *path, uint16_t mode) { return chmod(STORED(path), mode); }
EXPORT(chmod);

static int apple_mkdir(const char *path, uint16_t mode) { return mkdir(STORED(path), mode); }
EXPORT(mkdir);

static int apple_rmdir(const char *path) { return rmdir(STORED(path)); }
EXPORT(rmdir);

static char *apple_realpath(const char *path, char *real) { return realpath(STORED(path), real); }
EXPORT(realpath);

static int apple_symlink(const char *target, const char *path) { return symlink(target, STORED(path)); }
EXPORT(symlink);

static int apple_linkat(int folder, const char *path, int new_folder, const char *new_path, int flags) {
  flags = flags & APPLE_AT_SYMLINK_FOLLOW ? AT_SYMLINK_FOLLOW : 0;
  return linkat(linux_folder(folder), STORED(path), linux_folder(new_folder), STORED(new_path), flags);
}
EXPORT(linkat);

static int apple_unlink(const char *path) { return unlink(STORED(path)); }
EXPORT(unlink);

static int apple_unlinkat(int folder, const char *path, int flags) {
  folder = linux_folder(folder);
  return unlinkat(folder, stored_path(folder, path).text, flags & APPLE_AT_REMOVEDIR ? AT_REMOVEDIR : 0);
}
EXPORT(unlinkat);

static int apple_rename(const char *path, const char *new_path) { return rename(STORED(path), STORED(new_path)); }
EXPORT(rename);

static int apple_renameatx_np(int folder, const char *path, int new_folder, const char *new_path, unsigned flags) {
  if (flags != APPLE_RENAME_SWAP) {
    die("the stand-in lacks these flags", "renameatx_np");
  }
  return renameat2(linux_folder(folder), STORED(path), linux_folder(new_folder), STORED(new_path), RENAME_EXCHANGE);
}
EXPORT(renameatx_np);

typedef struct {
  uint16_t group_count, reserved;
  uint32_t common;
} Attributes;

static int apple_fsetattrlist(int descriptor, const Attributes *attributes, const struct timespec *modified) {
  if (attributes->common != APPLE_ATTR_CMN_MODTIME) {
    die("the stand-in lacks these attributes", "fsetattrlist");
  }
  return futimens(descriptor, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, *modified});
}
EXPORT(fsetattrlist);
