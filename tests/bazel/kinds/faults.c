// One fault for each sanitizer.
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

static volatile int shared = INT_MAX;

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
  volatile char* volatile block = malloc(1);
  return block[argc] & 0;
}
