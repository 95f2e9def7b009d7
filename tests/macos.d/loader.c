/* Maps a Mach-O program, fixes its pointers up, and calls its `main`. Usage: loader PROGRAM [ARGUMENT...] */

#include "stand_in.h"

#include <fcntl.h>
#include <sys/mman.h>

#ifdef __aarch64__
#define OWN_CPU 0x100000c
#else
#define OWN_CPU 0x1000007
#endif

#define MH_MAGIC_64 0xfeedfacf
#define LC_LOAD_DYLIB 0xc
#define LC_SEGMENT_64 0x19
#define LC_DYLD_INFO_ONLY 0x80000022
#define LC_MAIN 0x80000028
#define SG_READ_ONLY 0x10
#define SECTION_TYPE 0xff
#define S_MOD_INIT_FUNC_POINTERS 0x9
#define S_THREAD_LOCAL_REGULAR 0x11
#define S_THREAD_LOCAL_ZEROFILL 0x12
#define S_THREAD_LOCAL_VARIABLES 0x13
#define S_INIT_FUNC_OFFSETS 0x16
#define MOST_SEGMENTS 16

typedef struct {
  uint32_t magic, cpu, subtype, file_type, command_count, commands_size, flags, reserved;
} Header;

typedef struct {
  uint32_t kind, size;
} Command;

typedef struct {
  char name[16], segment_name[16];
  uint64_t address, size;
  uint32_t offset, alignment, relocations, relocation_count, flags, reserved[3];
} Section;

typedef struct {
  Command command;
  char name[16];
  uint64_t address, size, offset, file_size;
  uint32_t most_protection, protection, section_count, flags;
  Section sections[];
} Segment;

typedef struct {
  uint32_t offset, size;
} Table;

typedef struct {
  Command command;
  Table rebases, binds, weak_binds, lazy_binds, exports;
} DyldInfo;

typedef struct {
  Command command;
  uint64_t offset;
} EntryPoint;

typedef struct {
  Command command;
  uint32_t name_offset;
} Dylib;

typedef struct {
  const char *path;
  int descriptor;
  const uint8_t *file;
  const Segment *segments[MOST_SEGMENTS];
  int segment_count;
  const DyldInfo *info;
  const EntryPoint *entry;
  /* What is added to each address of the file. */
  uint64_t slide;
} Image;

Program program;

void die(const char *cause, const char *subject) {
  fprintf(stderr, "macos: %s: %s\n", subject, cause);
  _exit(126);
}

static void read_commands(Image *image) {
  const Header *header = (const Header *)image->file;
  if (header->magic != MH_MAGIC_64 || header->cpu != OWN_CPU) {
    die("not a Mach-O program for this processor", image->path);
  }
  const uint8_t *next = (const uint8_t *)(header + 1);
  for (uint32_t index = 0; index < header->command_count; index++) {
    const Command *command = (const Command *)next;
    if (command->kind == LC_SEGMENT_64 && image->segment_count < MOST_SEGMENTS) {
      image->segments[image->segment_count++] = (const Segment *)command;
    } else if (command->kind == LC_DYLD_INFO_ONLY) {
      image->info = (const DyldInfo *)command;
    } else if (command->kind == LC_MAIN) {
      image->entry = (const EntryPoint *)command;
    } else if (command->kind == LC_LOAD_DYLIB) {
      const char *name = (const char *)next + ((const Dylib *)command)->name_offset;
      if (strcmp(name, "/usr/lib/libSystem.B.dylib") != 0) {
        die("the stand-in has no such library", name);
      }
    }
    next += command->size;
  }
  if (image->info == NULL || image->entry == NULL) {
    die("it lacks LC_DYLD_INFO_ONLY or LC_MAIN", image->path);
  }
}

static void *in_memory(const Image *image, uint64_t address) { return (void *)(image->slide + address); }

/* The program never lies at the address that it asks for, so a missing rebase shows. */
static void map_segments(Image *image) {
  /* Segment 0 is __PAGEZERO, and the others follow in the order of their addresses. */
  const Segment *first = image->segments[1];
  const Segment *last = image->segments[image->segment_count - 1];
  uint64_t size = last->address + last->size - first->address;
  uint64_t room = (uint64_t)mmap(NULL, size + PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  image->slide = (room + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES - first->address;
  for (int index = 1; index < image->segment_count; index++) {
    const Segment *segment = image->segments[index];
    void *start = in_memory(image, segment->address);
    if (segment->address % PAGE_BYTES != 0 || mprotect(start, segment->size, segment->protection) != 0) {
      die("a segment is not aligned to a page", image->path);
    }
    int flags = MAP_PRIVATE | MAP_FIXED;
    if (segment->file_size > 0 &&
        mmap(start, segment->file_size, segment->protection, flags, image->descriptor, segment->offset) != start) {
      die(strerror(errno), image->path);
    }
  }
  program.header = in_memory(image, first->address);
}

static uint64_t read_leb(const uint8_t **next, bool is_signed) {
  uint64_t value = 0;
  int shift = 0;
  uint8_t byte;
  do {
    byte = *(*next)++;
    value |= (uint64_t)(byte & 0x7f) << shift;
    shift += 7;
  } while (byte & 0x80);
  if (is_signed && shift < 64 && (byte & 0x40)) {
    value |= UINT64_MAX << shift;
  }
  return value;
}

static uint64_t read_number(const uint8_t **next) { return read_leb(next, false); }

/* Rebases and binds are each a program in a small language. An instruction's high four bits are its opcode, and the low
 * four a number. Most move a cursor, or set what the next pointers get. */
enum {
  REBASE_DONE,
  REBASE_SET_TYPE,
  REBASE_SET_SEGMENT_AND_OFFSET,
  REBASE_ADD_ADDRESS,
  REBASE_ADD_ADDRESS_SCALED,
  REBASE_IMMEDIATE_TIMES,
  REBASE_TIMES,
  REBASE_AND_ADD_ADDRESS,
  REBASE_TIMES_SKIPPING,
};

static void rebase(const Image *image, Table table) {
  const uint8_t *next = image->file + table.offset;
  const uint8_t *end = next + table.size;
  uint64_t cursor = 0;
  while (next < end) {
    int opcode = *next >> 4;
    int immediate = *next++ & 0xf;
    uint64_t count = 0;
    uint64_t gap = 0;
    switch (opcode) {
    case REBASE_DONE:
    case REBASE_SET_TYPE:
      break;
    case REBASE_SET_SEGMENT_AND_OFFSET:
      cursor = image->segments[immediate]->address + read_number(&next);
      break;
    case REBASE_ADD_ADDRESS:
      cursor += read_number(&next);
      break;
    case REBASE_ADD_ADDRESS_SCALED:
      cursor += immediate * sizeof(void *);
      break;
    case REBASE_IMMEDIATE_TIMES:
      count = immediate;
      break;
    case REBASE_TIMES:
      count = read_number(&next);
      break;
    case REBASE_AND_ADD_ADDRESS:
      count = 1;
      gap = read_number(&next);
      break;
    case REBASE_TIMES_SKIPPING:
      count = read_number(&next);
      gap = read_number(&next);
      break;
    default:
      die("it has an unknown opcode among its rebases", image->path);
    }
    for (; count > 0; count--) {
      *(uint64_t *)in_memory(image, cursor) += image->slide;
      cursor += sizeof(void *) + gap;
    }
  }
}

enum {
  BIND_DONE,
  BIND_SET_DYLIB_IMMEDIATE,
  BIND_SET_DYLIB,
  BIND_SET_SPECIAL_DYLIB,
  BIND_SET_SYMBOL,
  BIND_SET_TYPE,
  BIND_SET_ADDEND,
  BIND_SET_SEGMENT_AND_OFFSET,
  BIND_ADD_ADDRESS,
  BIND_ONCE,
  BIND_AND_ADD_ADDRESS,
  BIND_AND_ADD_ADDRESS_SCALED,
  BIND_TIMES_SKIPPING,
};

/* There is only one library, so it does not matter which one a bind names. */
static void bind_symbols(const Image *image, Table table) {
  const uint8_t *next = image->file + table.offset;
  const uint8_t *end = next + table.size;
  uint64_t cursor = 0;
  uint64_t target = 0;
  uint64_t addend = 0;
  while (next < end) {
    int opcode = *next >> 4;
    int immediate = *next++ & 0xf;
    uint64_t count = 0;
    uint64_t gap = 0;
    switch (opcode) {
    case BIND_DONE:
    case BIND_SET_DYLIB_IMMEDIATE:
    case BIND_SET_SPECIAL_DYLIB:
    case BIND_SET_TYPE:
      break;
    case BIND_SET_DYLIB:
      read_number(&next);
      break;
    case BIND_SET_SYMBOL:
      target = (uint64_t)find_export_or_trap((const char *)next);
      next += strlen((const char *)next) + 1;
      break;
    case BIND_SET_ADDEND:
      addend = read_leb(&next, true);
      break;
    case BIND_SET_SEGMENT_AND_OFFSET:
      cursor = image->segments[immediate]->address + read_number(&next);
      break;
    case BIND_ADD_ADDRESS:
      cursor += read_number(&next);
      break;
    case BIND_ONCE:
      count = 1;
      break;
    case BIND_AND_ADD_ADDRESS:
      count = 1;
      gap = read_number(&next);
      break;
    case BIND_AND_ADD_ADDRESS_SCALED:
      count = 1;
      gap = immediate * sizeof(void *);
      break;
    case BIND_TIMES_SKIPPING:
      count = read_number(&next);
      gap = read_number(&next);
      break;
    default:
      die("it has an unknown opcode among its binds", image->path);
    }
    for (; count > 0; count--) {
      *(uint64_t *)in_memory(image, cursor) = target + addend;
      cursor += sizeof(void *) + gap;
    }
  }
}

/* An empty section if the program has none of `type`. */
static Section section_of_type(const Image *image, uint32_t type) {
  for (int index = 0; index < image->segment_count; index++) {
    const Segment *segment = image->segments[index];
    for (uint32_t place = 0; place < segment->section_count; place++) {
      if ((segment->sections[place].flags & SECTION_TYPE) == type) {
        return segment->sections[place];
      }
    }
  }
  return (Section){0};
}

static void prepare_threads(const Image *image) {
  Section variables = section_of_type(image, S_THREAD_LOCAL_VARIABLES);
  Section data = section_of_type(image, S_THREAD_LOCAL_REGULAR);
  Section zeros = section_of_type(image, S_THREAD_LOCAL_ZEROFILL);
  uint64_t start = data.size > 0 ? data.address : zeros.address;
  uint64_t end = zeros.size > 0 ? zeros.address + zeros.size : data.address + data.size;
  size_t count = variables.size / sizeof(ThreadVariable);
  set_up_thread_variables(in_memory(image, variables.address), count, in_memory(image, start), data.size, end - start);
}

static void protect_constants(const Image *image) {
  for (int index = 0; index < image->segment_count; index++) {
    const Segment *segment = image->segments[index];
    if (segment->flags & SG_READ_ONLY) {
      mprotect(in_memory(image, segment->address), segment->size, PROT_READ);
    }
  }
}

int main(int count, char **arguments) {
  if (count < 2) {
    die("loader PROGRAM [ARGUMENT...]", "usage");
  }
  program.argument_count = count - 1;
  program.arguments = arguments + 1;
  Image image = {.path = arguments[1], .descriptor = open(arguments[1], O_RDONLY)};
  image.file = mmap(NULL, lseek(image.descriptor, 0, SEEK_END), PROT_READ, MAP_PRIVATE, image.descriptor, 0);
  if (image.file == MAP_FAILED) {
    die("cannot read it", image.path);
  }
  read_commands(&image);
  if (section_of_type(&image, S_MOD_INIT_FUNC_POINTERS).size + section_of_type(&image, S_INIT_FUNC_OFFSETS).size > 0) {
    die("the stand-in runs no initialisers", image.path);
  }
  map_segments(&image);
  close(image.descriptor);
  rebase(&image, image.info->rebases);
  bind_symbols(&image, image.info->binds);
  bind_symbols(&image, image.info->lazy_binds);
  prepare_threads(&image);
  protect_constants(&image);

  int (*start)(int, char **, char **) = (void *)((uint8_t *)program.header + image.entry->offset);
  exit(start(program.argument_count, program.arguments, environ));
}
