#include <pthread.h>
#include <unistd.h>

namespace {

int destroyed = 0;

struct Counted {
  ~Counted() { destroyed++; }
};

void *exiting(void *) {
  Counted counted;
  pthread_exit(nullptr);
}

void *waiting(void *) {
  Counted counted;
  for (;;) pause();
}

}  // namespace

int destructors_run_by_two_threads() {
  pthread_t thread;
  pthread_create(&thread, nullptr, exiting, nullptr);
  pthread_join(thread, nullptr);
  pthread_create(&thread, nullptr, waiting, nullptr);
  pthread_cancel(thread);
  pthread_join(thread, nullptr);
  return destroyed;
}
