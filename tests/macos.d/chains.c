/* Chained fixups. */

#include "image.h"

#define POINTERS_BY_ADDRESS 2
#define POINTERS_BY_OFFSET 6
#define NO_FIXUPS_IN_PAGE 0xffff

typedef struct {
  uint32_t version, starts, imports, names, import_count, import_format, name_format;
} Fixups;

typedef struct {
  uint32_t size;
  uint16_t page_size, pointer_format;
  uint64_t offset;
  uint32_t greatest_pointer;
  uint16_t page_count, firsts[];
} SegmentStarts;

typedef struct {
  int32_t ordinal : 8;
  uint32_t is_weak : 1, name : 23;
} Import;

typedef struct {
  Import import;
  int32_t addend;
} ImportWithAddend;

typedef struct {
  int16_t ordinal;
  uint16_t is_weak;
  uint32_t name;
  uint64_t addend;
} WideImport;

typedef union {
  struct {
    uint64_t address : 36, top_byte : 8, : 7, next : 12, is_bind : 1;
  };
  struct {
    uint64_t import : 24, addend : 8;
  };
} Pointer;

static WideImport widen(Import import, int32_t addend) {
  /* Only the last few values of the byte are negative. */
  int ordinal = import.ordinal < -15 ? import.ordinal + 256 : import.ordinal;
  return (WideImport){ordinal, import.is_weak, import.name, addend};
}

static uint64_t resolve_import(const Image *image, const Fixups *fixups, uint32_t index) {
  const void *imports = (const uint8_t *)fixups + fixups->imports;
  WideImport import;
  if (fixups->import_format == 1) {
    import = widen(((const Import *)imports)[index], 0);
  } else if (fixups->import_format == 2) {
    ImportWithAddend entry = ((const ImportWithAddend *)imports)[index];
    import = widen(entry.import, entry.addend);
  } else {
    import = ((const WideImport *)imports)[index];
  }
  const char *name = (const char *)fixups + fixups->names + import.name;
  return resolve(image, import.ordinal, name, import.is_weak) + import.addend;
}

static void follow_chain(const Image *image, const uint64_t *targets, int format, uint8_t *place) {
  uint64_t origin = format == POINTERS_BY_OFFSET ? (uint64_t)image->start : image->slide;
  Pointer pointer;
  do {
    memcpy(&pointer, place, sizeof pointer);
    uint64_t rebased = (origin + pointer.address) | (uint64_t)pointer.top_byte << 56;
    uint64_t value = pointer.is_bind ? targets[pointer.import] + pointer.addend : rebased;
    memcpy(place, &value, sizeof value);
    place += 4 * pointer.next;
  } while (pointer.next != 0);
}

void apply_chains(const Image *image, Table table) {
  const Fixups *fixups = (const Fixups *)(image->file + table.offset);
  uint64_t *targets = calloc(fixups->import_count, sizeof *targets);
  for (uint32_t index = 0; index < fixups->import_count; index++) {
    targets[index] = resolve_import(image, fixups, index);
  }
  /* The number of segments comes first, and then the offset of each one's starts. */
  const uint32_t *offsets = (const uint32_t *)((const uint8_t *)fixups + fixups->starts);
  for (uint32_t index = 1; index <= offsets[0]; index++) {
    if (offsets[index] == 0) {
      continue;
    }
    const SegmentStarts *starts = (const SegmentStarts *)((const uint8_t *)offsets + offsets[index]);
    if (starts->pointer_format != POINTERS_BY_ADDRESS && starts->pointer_format != POINTERS_BY_OFFSET) {
      die("its chains are of an unknown format", image->path);
    }
    for (uint64_t page = 0; page < starts->page_count; page++) {
      if (starts->firsts[page] != NO_FIXUPS_IN_PAGE) {
        uint8_t *first = image->start + starts->offset + page * starts->page_size + starts->firsts[page];
        follow_chain(image, targets, starts->pointer_format, first);
      }
    }
  }
  free(targets);
}
