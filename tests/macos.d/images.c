/* Finds and maps a program and its dylibs. An absolute install name is first looked for under $HELD_TEST_SDK. */

#include "image.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>

#ifdef __aarch64__
#define OWN_CPU 0x100000c
#else
#define OWN_CPU 0x1000007
#endif

/* A universal file's numbers are big-endian. */
#define UNIVERSAL_MAGIC 0xbebafeca

Image *images[MOST_IMAGES];
int image_count;
Image lib_system = {.path = "libSystem", .is_initialized = true};

/* With a `kind` of 0, any will do. Gives NULL after the last. */
const Command *next_command(const Image *image, const Command *previous, uint32_t kind) {
  const Header *header = (const Header *)image->file;
  const uint8_t *next = previous == NULL ? (const uint8_t *)(header + 1) : (const uint8_t *)previous + previous->size;
  for (; next < (const uint8_t *)(header + 1) + header->commands_size; next += ((const Command *)next)->size) {
    if (kind == 0 || ((const Command *)next)->kind == kind) {
      return (const Command *)next;
    }
  }
  return NULL;
}

void *in_memory(const Image *image, uint64_t address) { return (void *)(image->slide + address); }

Image *image_at(const void *address) {
  for (int index = 0; index < image_count; index++) {
    if ((const uint8_t *)address >= images[index]->start && (const uint8_t *)address < images[index]->end) {
      return images[index];
    }
  }
  return NULL;
}

static const char *name_in(const Command *command) {
  return (const char *)command + ((const NameCommand *)command)->name_offset;
}

static char *join(const char *start, const char *rest) {
  char *path = malloc(strlen(start) + strlen(rest) + 1);
  return strcat(strcpy(path, start), rest);
}

static const char *after(const char *prefix, const char *name) {
  return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

/* The real path of the file that `name` means to `client`, or NULL. */
static char *find_file(const char *name, const Image *client) {
  const char *rest;
  if ((rest = after("@rpath", name))) {
    for (; client != NULL; client = client->parent) {
      for (const Command *command = NULL; (command = next_command(client, command, LC_RPATH));) {
        char *path = find_file(join(name_in(command), rest), client);
        if (path != NULL) {
          return path;
        }
      }
    }
    return NULL;
  }
  if ((rest = after("@loader_path", name))) {
    return realpath(join(dirname(strdup(client->path)), rest), NULL);
  }
  if ((rest = after("@executable_path", name))) {
    return realpath(join(dirname(strdup(images[0]->path)), rest), NULL);
  }
  const char *sdk = getenv("HELD_TEST_SDK");
  char *path = name[0] == '/' && sdk != NULL ? realpath(join(sdk, name), NULL) : NULL;
  return path != NULL ? path : realpath(name, NULL);
}

/* Where this processor's part starts in a file, which may be universal. */
static uint32_t find_slice(const uint32_t *words) {
  for (uint32_t index = 0; words[0] == UNIVERSAL_MAGIC && index < __builtin_bswap32(words[1]); index++) {
    const uint32_t *slice = &words[2 + 5 * index];
    if (__builtin_bswap32(slice[0]) == OWN_CPU) {
      return __builtin_bswap32(slice[2]);
    }
  }
  return 0;
}

/* An image that may move never lies at the address that it asks for, so a missing rebase shows. */
static void map_segments(Image *image, int descriptor, uint32_t slice) {
  const Segment *first = image->segments[image->segments[0]->protection == 0 ? 1 : 0];
  const Segment *last = image->segments[image->segment_count - 1];
  const Header *header = (const Header *)image->file;
  void *wanted = header->file_type == MH_EXECUTE && !(header->flags & MH_PIE) ? (void *)first->address : NULL;
  uint64_t size = last->address + last->size - first->address;
  uint64_t room = (uint64_t)mmap(wanted, size + PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  image->slide = (room + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES - first->address;
  image->start = in_memory(image, first->address);
  image->end = image->start + size;
  for (int index = 0; index < image->segment_count; index++) {
    const Segment *segment = image->segments[index];
    void *start = in_memory(image, segment->address);
    if (segment->address < first->address) {
      continue;
    }
    if (segment->address % PAGE_BYTES != 0 || mprotect(start, segment->size, segment->protection) != 0) {
      die("a segment is not aligned to a page", image->path);
    }
    int flags = MAP_PRIVATE | MAP_FIXED;
    if (segment->file_size > 0 &&
        mmap(start, segment->file_size, segment->protection, flags, descriptor, slice + segment->offset) != start) {
      die(strerror(errno), image->path);
    }
  }
}

static void map_file(Image *image) {
  int descriptor = open(image->path, O_RDONLY);
  const uint8_t *whole = mmap(NULL, lseek(descriptor, 0, SEEK_END), PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (whole == MAP_FAILED) {
    die("cannot read it", image->path);
  }
  uint32_t slice = find_slice((const uint32_t *)whole);
  image->file = whole + slice;
  const Header *header = (const Header *)image->file;
  if (header->magic != MH_MAGIC_64 || header->cpu != OWN_CPU) {
    die("not a Mach-O file for this processor", image->path);
  }
  for (const Command *command = NULL; (command = next_command(image, command, 0));) {
    if (command->kind == LC_SEGMENT_64 && image->segment_count < MOST_SEGMENTS) {
      const Segment *segment = (const Segment *)command;
      image->segments[image->segment_count++] = segment;
      for (uint32_t index = 0; index < segment->section_count; index++) {
        image->sections[image->section_count++] = &segment->sections[index];
      }
    } else if (command->kind == LC_DYLD_INFO_ONLY) {
      image->exports = ((const DyldInfo *)command)->exports;
    } else if (command->kind == LC_DYLD_EXPORTS_TRIE) {
      image->exports = ((const TableCommand *)command)->table;
    }
  }
  map_segments(image, descriptor, slice);
  close(descriptor);
}

/* Also loads the dylibs that it needs. Gives NULL if there is no such file. */
Image *load_image(const char *name, const Image *parent) {
  if (strcmp(name, "/usr/lib/libSystem.B.dylib") == 0) {
    return &lib_system;
  }
  char *path = find_file(name, parent);
  if (path == NULL) {
    return NULL;
  }
  for (int index = 0; index < image_count; index++) {
    if (strcmp(images[index]->path, path) == 0) {
      return images[index];
    }
  }
  Image *image = images[image_count++] = calloc(1, sizeof *image);
  image->path = path;
  image->parent = parent;
  map_file(image);
  for (const Command *command = NULL; (command = next_command(image, command, 0));) {
    uint32_t kind = command->kind;
    if (kind == LC_LOAD_DYLIB || kind == LC_LOAD_WEAK_DYLIB || kind == LC_REEXPORT_DYLIB || kind == LC_LOAD_UPWARD_DYLIB) {
      int ordinal = ++image->dylib_count;
      image->is_reexported[ordinal] = kind == LC_REEXPORT_DYLIB;
      image->dylibs[ordinal] = load_image(name_in(command), image);
      if (image->dylibs[ordinal] == NULL && kind != LC_LOAD_WEAK_DYLIB) {
        die("library not found", name_in(command));
      }
    }
  }
  return image;
}
