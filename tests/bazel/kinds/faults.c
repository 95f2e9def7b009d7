// One fault for each sanitizer.
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

static volatile int shared = INT_MAX;
static volatile char* volatile block;

static void* race(void* unused) {
  shared = INT_MAX;
  return unused;
}

int main(int argc, char** argv) {
  pthread_t thread;
  pthread_create(&thread, NULL, race, argv);
  race(NULL);
  pthread_join(thread, NULL);
  shared += argc;
  for (int leaks = 0; leaks < 9; leaks++) block = malloc(1);
  // MemorySanitizer minds a value only once it decides something.
  if (block[0] + block[argc]) shared = 0;
  return 0;
}
