/* The `message` callback of a plugin. It is variadic, which stable Rust cannot define. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef int Receiver(int level, const char *text);
typedef int Callback(int level, const char *format, ...);

static Receiver *receiver;

static int message(int level, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);

  char *text = length < 0 ? NULL : malloc((size_t)length + 1);
  if (text == NULL) {
    /* The bare format says more than nothing. */
    return receiver(level, format);
  }
  va_start(arguments, format);
  vsnprintf(text, (size_t)length + 1, format, arguments);
  va_end(arguments);

  int status = receiver(level, text);
  free(text);
  return status;
}

/* Gives the callback, which formats each message and hands it to `new_receiver`. */
Callback *held_message_callback(Receiver *new_receiver) {
  receiver = new_receiver;
  return message;
}
