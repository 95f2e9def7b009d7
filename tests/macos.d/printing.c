/* Streams, and formatted text. */

#include "stand_in.h"

#include <stdarg.h>

#ifdef __aarch64__
/* Apple passes every variadic argument on the stack, where glibc looks once no register is left. */
#define START(list, last) \
  va_start(list, last);   \
  list.__gr_offs = list.__vr_offs = 0
#else
#define START(list, last) va_start(list, last)
#endif

EXPORT_AS(__stderrp, &stderr);
EXPORT_AS(__stdoutp, &stdout);
EXPORT_GLIBC(fflush);
EXPORT_GLIBC(fputc);
EXPORT_GLIBC(fputs);
EXPORT_GLIBC(fwrite);
EXPORT_GLIBC(putchar);
EXPORT_GLIBC(puts);

static int apple_printf(const char *format, ...) {
  va_list list;
  START(list, format);
  return vprintf(format, list);
}
EXPORT(printf);

static int apple_fprintf(FILE *stream, const char *format, ...) {
  va_list list;
  START(list, format);
  return vfprintf(stream, format, list);
}
EXPORT(fprintf);
