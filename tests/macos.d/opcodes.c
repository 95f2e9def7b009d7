/* The older fixups, and lazy binding. */

#include "image.h"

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

/* Runs up to the first BIND_DONE, and gives the last address that it has bound a pointer to. */
static uint64_t bind_symbols(const Image *image, Table table, int ordinal) {
  const uint8_t *next = image->file + table.offset;
  const uint8_t *end = next + table.size;
  const char *symbol = NULL;
  bool may_be_missing = false;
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
      return target;
    case BIND_SET_TYPE:
      break;
    case BIND_SET_DYLIB_IMMEDIATE:
      ordinal = immediate;
      break;
    case BIND_SET_SPECIAL_DYLIB:
      ordinal = immediate == 0 ? ORDINAL_SELF : immediate - 16;
      break;
    case BIND_SET_DYLIB:
      ordinal = read_number(&next);
      break;
    case BIND_SET_SYMBOL:
      symbol = (const char *)next;
      may_be_missing = immediate & 1;
      next += strlen(symbol) + 1;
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
      target = resolve(image, ordinal, symbol, may_be_missing);
      *(uint64_t *)in_memory(image, cursor) = target + addend;
      cursor += sizeof(void *) + gap;
    }
  }
  return target;
}

void apply_opcodes(const Image *image, const DyldInfo *info) {
  rebase(image, info->rebases);
  bind_symbols(image, info->binds, ORDINAL_SELF);
  bind_symbols(image, info->weak_binds, ORDINAL_WEAK);
}

/* `cache` is a word of the image that calls. */
__attribute__((used)) static uint64_t bind_lazily(void *cache, uint32_t offset) {
  const Image *image = image_at(cache);
  Table all = ((const DyldInfo *)next_command(image, NULL, LC_DYLD_INFO_ONLY))->lazy_binds;
  return bind_symbols(image, (Table){all.offset + offset, all.size - offset}, ORDINAL_SELF);
}

/* A helper has pushed the two arguments of `bind_lazily`. The function's own arguments must survive. */
void stub_binder(void);
#ifdef __aarch64__
__asm__(".text\n"
        "stub_binder:\n"
        "  sub sp, sp, 208\n"
        "  stp x0, x1, [sp]; stp x2, x3, [sp, 16]; stp x4, x5, [sp, 32]; stp x6, x7, [sp, 48]; stp x8, x30, [sp, 64]\n"
        "  stp q0, q1, [sp, 80]; stp q2, q3, [sp, 112]; stp q4, q5, [sp, 144]; stp q6, q7, [sp, 176]\n"
        "  ldp x1, x0, [sp, 208]\n"
        "  bl bind_lazily\n"
        "  mov x16, x0\n"
        "  ldp x0, x1, [sp]; ldp x2, x3, [sp, 16]; ldp x4, x5, [sp, 32]; ldp x6, x7, [sp, 48]; ldp x8, x30, [sp, 64]\n"
        "  ldp q0, q1, [sp, 80]; ldp q2, q3, [sp, 112]; ldp q4, q5, [sp, 144]; ldp q6, q7, [sp, 176]\n"
        "  add sp, sp, 224\n"
        "  br x16\n");
#else
__asm__(".text\n"
        "stub_binder:\n"
        "  push %rax; push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9\n"
        "  sub $512, %rsp; fxsave (%rsp)\n"
        "  mov 568(%rsp), %rdi; mov 576(%rsp), %rsi\n"
        "  call bind_lazily\n"
        "  mov %rax, %r11\n"
        "  fxrstor (%rsp); add $512, %rsp\n"
        "  pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi; pop %rax\n"
        "  add $16, %rsp\n"
        "  jmp *%r11\n");
#endif
/* This name alone has no leading underscore, so its first letter goes instead. */
EXPORT_AS(yld_stub_binder, stub_binder);
