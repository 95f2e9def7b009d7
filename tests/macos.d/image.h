/* A Mach-O file, as the parts of the loader see it. */

#include "stand_in.h"

#define MH_MAGIC_64 0xfeedfacf
#define MH_WEAK_DEFINES 0x8000
#define MH_PIE 0x200000
#define MH_HAS_TLV_DESCRIPTORS 0x800000
#define MH_EXECUTE 2
#define LC_LOAD_DYLIB 0xc
#define LC_SEGMENT_64 0x19
#define LC_ROUTINES_64 0x1a
#define LC_LOAD_WEAK_DYLIB 0x80000018
#define LC_RPATH 0x8000001c
#define LC_REEXPORT_DYLIB 0x8000001f
#define LC_DYLD_INFO_ONLY 0x80000022
#define LC_LOAD_UPWARD_DYLIB 0x80000023
#define LC_MAIN 0x80000028
#define LC_DYLD_EXPORTS_TRIE 0x80000033
#define LC_DYLD_CHAINED_FIXUPS 0x80000034
#define SG_READ_ONLY 0x10
#define SECTION_TYPE 0xff
#define S_MOD_INIT_FUNC_POINTERS 0x9
#define S_MOD_TERM_FUNC_POINTERS 0xa
#define S_THREAD_LOCAL_REGULAR 0x11
#define S_THREAD_LOCAL_ZEROFILL 0x12
#define S_THREAD_LOCAL_VARIABLES 0x13
#define S_INIT_FUNC_OFFSETS 0x16
#define MOST_SEGMENTS 32
#define MOST_SECTIONS 255
#define MOST_IMAGES 512

/* The ordinals that name no dylib. */
#define ORDINAL_SELF 0
#define ORDINAL_PROGRAM (-1)
#define ORDINAL_ANY (-2)
#define ORDINAL_WEAK (-3)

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
  Table table;
} TableCommand;

/* A dylib or a run path. */
typedef struct {
  Command command;
  uint32_t name_offset;
} NameCommand;

typedef struct Image {
  char *path;
  const uint8_t *file;
  /* The image that first asked for it, whose run paths it shares. */
  const struct Image *parent;
  const Segment *segments[MOST_SEGMENTS];
  int segment_count;
  const Section *sections[MOST_SECTIONS];
  int section_count;
  /* By ordinal, from 1. A weak one that is missing is NULL. */
  struct Image *dylibs[MOST_IMAGES];
  bool is_reexported[MOST_IMAGES];
  int dylib_count;
  Table exports;
  /* What is added to each address of the file. */
  uint64_t slide;
  uint8_t *start, *end;
  bool is_initialized;
} Image;

/* images.c */
extern Image *images[MOST_IMAGES];
extern int image_count;
extern Image lib_system;
Image *load_image(const char *name, const Image *parent);
const Command *next_command(const Image *image, const Command *previous, uint32_t kind);
void *in_memory(const Image *image, uint64_t address);
Image *image_at(const void *address);

/* symbols.c */
uint64_t read_leb(const uint8_t **next, bool is_signed);
uint64_t read_number(const uint8_t **next);
uint64_t find_in_image(const Image *image, const char *symbol, bool *is_weak);
uint64_t resolve(const Image *image, int ordinal, const char *symbol, bool may_be_missing);

/* opcodes.c and chains.c */
void apply_opcodes(const Image *image, const DyldInfo *info);
void apply_chains(const Image *image, Table table);
