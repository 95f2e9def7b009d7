/* Finds names in the export tries of the images. */

#include "image.h"

#define EXPORT_KIND 3
#define EXPORT_ABSOLUTE 2
#define EXPORT_WEAK 4
#define EXPORT_REEXPORT 8

uint64_t read_leb(const uint8_t **next, bool is_signed) {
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

uint64_t read_number(const uint8_t **next) { return read_leb(next, false); }

/* The export of `symbol` in the image's own trie, or NULL. */
static const uint8_t *find_in_trie(const Image *image, const char *symbol) {
  const uint8_t *trie = image->file + image->exports.offset;
  const uint8_t *node = image->exports.size > 0 ? trie : NULL;
  while (node != NULL) {
    uint64_t export_size = read_number(&node);
    if (*symbol == '\0') {
      return export_size > 0 ? node : NULL;
    }
    const uint8_t *edge = node + export_size;
    node = NULL;
    for (int count = *edge++; count > 0 && node == NULL; count--) {
      size_t length = strlen((const char *)edge);
      bool is_match = strncmp(symbol, (const char *)edge, length) == 0;
      edge += length + 1;
      uint64_t child = read_number(&edge);
      if (is_match) {
        symbol += length;
        node = trie + child;
      }
    }
  }
  return NULL;
}

/* Gives 0 if neither the image nor a dylib that it re-exports has it. */
uint64_t find_in_image(const Image *image, const char *symbol, bool *is_weak) {
  *is_weak = false;
  if (image == NULL || image == &lib_system) {
    return image == NULL ? 0 : (uint64_t)find_export(symbol + 1);
  }
  const uint8_t *export = find_in_trie(image, symbol);
  if (export != NULL) {
    uint64_t flags = read_number(&export);
    uint64_t value = read_number(&export);
    if (flags & EXPORT_REEXPORT) {
      return find_in_image(image->dylibs[value], *export ? (const char *)export : symbol, is_weak);
    }
    *is_weak = flags & EXPORT_WEAK;
    return (flags & EXPORT_KIND) == EXPORT_ABSOLUTE ? value : (uint64_t)image->start + value;
  }
  uint64_t address = 0;
  for (int ordinal = 1; ordinal <= image->dylib_count && address == 0; ordinal++) {
    if (image->is_reexported[ordinal]) {
      address = find_in_image(image->dylibs[ordinal], symbol, is_weak);
    }
  }
  return address;
}

/* The first strong definition wins, or else the first weak one. Only the images that say so take part. */
static uint64_t choose_among_weak(const char *symbol) {
  uint64_t first = 0;
  for (int index = 0; index < image_count; index++) {
    bool is_weak;
    bool takes_part = ((const Header *)images[index]->file)->flags & MH_WEAK_DEFINES;
    uint64_t address = takes_part ? find_in_image(images[index], symbol, &is_weak) : 0;
    if (address != 0 && !is_weak) {
      return address;
    }
    first = first != 0 ? first : address;
  }
  return first;
}

uint64_t resolve(const Image *image, int ordinal, const char *symbol, bool may_be_missing) {
  uint64_t address = 0;
  bool is_weak;
  if (ordinal == ORDINAL_WEAK) {
    address = choose_among_weak(symbol);
  } else if (ordinal == ORDINAL_ANY) {
    for (int index = 0; index <= image_count && address == 0; index++) {
      address = find_in_image(index < image_count ? images[index] : &lib_system, symbol, &is_weak);
    }
  } else if (ordinal == ORDINAL_SELF || ordinal == ORDINAL_PROGRAM) {
    address = find_in_image(ordinal == ORDINAL_SELF ? image : images[0], symbol, &is_weak);
  } else if (image->dylibs[ordinal] == &lib_system && !may_be_missing) {
    address = (uint64_t)find_export_or_trap(symbol);
  } else {
    address = find_in_image(image->dylibs[ordinal], symbol, &is_weak);
  }
  if (address == 0 && !may_be_missing) {
    die("symbol not found", symbol);
  }
  return address;
}
