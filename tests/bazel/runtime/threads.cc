#include <pthread.h>
#include <unistd.h>

#include <iostream>
#include <mutex>
#include <thread>

static int destroyed;

struct Guard {
  ~Guard() { destroyed++; }
};

static void exits() {
  Guard guard;
  pthread_exit(nullptr);
}

static void waits() {
  Guard guard;
  for (;;) pause();
}

int main() {
  std::thread(exits).join();
  std::thread waiting(waits);
  pthread_cancel(waiting.native_handle());
  waiting.join();
  std::once_flag once;
  std::call_once(once, [] { std::cout << destroyed << " destroyed\n"; });
  return destroyed != 2;
}
