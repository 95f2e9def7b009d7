/* Loads a Mach-O program, fixes its pointers up, and calls its `main`. Usage: loader PROGRAM [ARGUMENT...] */

#include "image.h"

#include <sys/mman.h>

#define APPLE_RTLD_DEFAULT ((void *)-2)

typedef int Start(int, char **, char **);

Program program;

void die(const char *cause, const char *subject) {
  fprintf(stderr, "macos: %s: %s\n", subject, cause);
  _exit(126);
}

/* An empty section if the image has none of `type`. */
static Section section_of_type(const Image *image, uint32_t type) {
  for (int index = 0; index < image->section_count; index++) {
    if ((image->sections[index]->flags & SECTION_TYPE) == type) {
      return *image->sections[index];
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

static void fix_up(const Image *image) {
  const Command *info = next_command(image, NULL, LC_DYLD_INFO_ONLY);
  const Command *chains = next_command(image, NULL, LC_DYLD_CHAINED_FIXUPS);
  if (info != NULL) {
    apply_opcodes(image, (const DyldInfo *)info);
  } else if (chains != NULL) {
    apply_chains(image, ((const TableCommand *)chains)->table);
  }
  if (((const Header *)image->file)->flags & MH_HAS_TLV_DESCRIPTORS) {
    prepare_threads(image);
  }
  for (int index = 0; index < image->segment_count; index++) {
    const Segment *segment = image->segments[index];
    if (segment->flags & SG_READ_ONLY) {
      mprotect(in_memory(image, segment->address), segment->size, PROT_READ);
    }
  }
}

static int call(void *function) { return ((Start *)function)(program.argument_count, program.arguments, environ); }

/* An image's dylibs come before it. */
static void initialize(Image *image) {
  if (image == NULL || image->is_initialized) {
    return;
  }
  image->is_initialized = true;
  for (int ordinal = 1; ordinal <= image->dylib_count; ordinal++) {
    initialize(image->dylibs[ordinal]);
  }
  const Command *routine = next_command(image, NULL, LC_ROUTINES_64);
  if (routine != NULL) {
    call(in_memory(image, ((const EntryPoint *)routine)->offset));
  }
  Section pointers = section_of_type(image, S_MOD_INIT_FUNC_POINTERS);
  for (uint64_t offset = 0; offset < pointers.size; offset += sizeof(void *)) {
    call(*(void **)in_memory(image, pointers.address + offset));
  }
  Section offsets = section_of_type(image, S_INIT_FUNC_OFFSETS);
  for (uint64_t offset = 0; offset < offsets.size; offset += sizeof(uint32_t)) {
    call(image->start + *(uint32_t *)in_memory(image, offsets.address + offset));
  }
  Section terminators = section_of_type(image, S_MOD_TERM_FUNC_POINTERS);
  for (uint64_t offset = 0; offset < terminators.size; offset += sizeof(void *)) {
    atexit(*(void **)in_memory(image, terminators.address + offset));
  }
}

/* Gives NULL if there is no such file. */
static Image *load_and_fix_up(const char *name) {
  int known_count = image_count;
  Image *image = load_image(name, images[0]);
  for (int index = known_count; index < image_count; index++) {
    fix_up(images[index]);
  }
  return image;
}

static Image *apple_dlopen(const char *name) {
  Image *image = name == NULL ? images[0] : load_and_fix_up(name);
  initialize(image);
  return image;
}
EXPORT(dlopen);

static uint64_t apple_dlsym(const Image *image, const char *name) {
  char symbol[strlen(name) + 2];
  bool is_weak;
  strcat(strcpy(symbol, "_"), name);
  return image == APPLE_RTLD_DEFAULT ? resolve(NULL, ORDINAL_ANY, symbol, true) : find_in_image(image, symbol, &is_weak);
}
EXPORT(dlsym);

typedef struct {
  const void *header, *frames;
  size_t frames_size;
  const void *unwind_info;
  size_t unwind_info_size;
} UnwindSections;

/* LLVM's unwinder asks this, and then reads the tables that the linker has written. */
static bool apple__dyld_find_unwind_sections(const void *address, UnwindSections *found) {
  const Image *image = image_at(address);
  if (image == NULL) {
    return false;
  }
  *found = (UnwindSections){.header = image->start};
  for (int index = 0; index < image->section_count; index++) {
    const Section *section = image->sections[index];
    if (strncmp(section->name, "__eh_frame", sizeof section->name) == 0) {
      found->frames = in_memory(image, section->address);
      found->frames_size = section->size;
    } else if (strncmp(section->name, "__unwind_info", sizeof section->name) == 0) {
      found->unwind_info = in_memory(image, section->address);
      found->unwind_info_size = section->size;
    }
  }
  return true;
}
EXPORT(_dyld_find_unwind_sections);

/* No image is ever unloaded. */
static void apple__dyld_register_func_for_remove_image(void) {}
EXPORT(_dyld_register_func_for_remove_image);

int main(int count, char **arguments) {
  if (count < 2) {
    die("loader PROGRAM [ARGUMENT...]", "usage");
  }
  program.argument_count = count - 1;
  program.arguments = arguments + 1;
  Image *image = load_and_fix_up(arguments[1]);
  const Command *entry = image == NULL ? NULL : next_command(image, NULL, LC_MAIN);
  if (entry == NULL) {
    die("it is missing, or is no program", arguments[1]);
  }
  program.header = image->start;
  initialize(image);
  exit(call(image->start + ((const EntryPoint *)entry)->offset));
}
