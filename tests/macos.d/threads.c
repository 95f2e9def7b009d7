/* Threads, their variables and their locks. */

#include "stand_in.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#define DISPATCH_TIME_FOREVER UINT64_MAX

/* Each thread's copy of all images' variables. It lies at the same distance from every thread's pointer. */
static _Thread_local _Alignas(64) uint8_t own_variables[16384];
static uint8_t initial_values[sizeof own_variables];
static size_t used_size;

/* Code reaches a variable by calling the accessor of its ThreadVariable, which must keep almost every register. The key
 * is the loader's to use, and here holds the distance of the image's part of `own_variables`. */
void access_thread_variable(void);
#ifdef __aarch64__
__asm__(".text\n"
        "access_thread_variable:\n"
        "  ldr x16, [x0, 8]\n"
        "  ldr x17, [x0, 16]\n"
        "  add x16, x16, x17\n"
        "  mrs x17, tpidr_el0\n"
        "  add x0, x16, x17\n"
        "  ret\n");
#else
__asm__(".text\n"
        "access_thread_variable:\n"
        "  movq 8(%rdi), %rax\n"
        "  addq 16(%rdi), %rax\n"
        "  addq %fs:0, %rax\n"
        "  ret\n");
#endif
EXPORT_AS(_tlv_bootstrap, access_thread_variable);

void set_up_thread_variables(ThreadVariable *variables, size_t count, const void *data, size_t data_size, size_t size) {
  size_t start = (used_size + 63) / 64 * 64;
  used_size = start + size;
  if (used_size > sizeof own_variables) {
    die("they are too large for the stand-in", "thread-local variables");
  }
  for (size_t index = 0; index < count; index++) {
    variables[index].key = (intptr_t)&own_variables[start] - (intptr_t)__builtin_thread_pointer();
  }
  memcpy(&initial_values[start], data, data_size);
  memcpy(&own_variables[start], data, data_size);
}

static void apple__tlv_atexit(void (*destroy)(void *), void *variable) {
  extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);
  __cxa_thread_atexit_impl(destroy, variable, &program);
}
EXPORT(_tlv_atexit);

typedef struct {
  void *(*function)(void *);
  void *argument;
} Job;

static void *run_job(void *allocated) {
  Job job = *(Job *)allocated;
  free(allocated);
  memcpy(own_variables, initial_values, used_size);
  return job.function(job.argument);
}

/* glibc's attributes of a thread are no larger than Apple's. */
static int apple_pthread_create(pthread_t *thread, pthread_attr_t *attributes, void *(*function)(void *), void *argument) {
  Job *job = malloc(sizeof *job);
  *job = (Job){function, argument};
  return apple_error(pthread_create(thread, attributes, run_job, job));
}
EXPORT(pthread_create);

EXPORT_GLIBC(pthread_attr_destroy);
EXPORT_GLIBC(pthread_attr_init);
EXPORT_GLIBC(pthread_attr_setstacksize);
EXPORT_GLIBC(pthread_detach);
EXPORT_GLIBC(pthread_getspecific);
EXPORT_GLIBC(pthread_setspecific);
EXPORT_GLIBC(pthread_join);
EXPORT_GLIBC(pthread_self);
EXPORT_GLIBC(sched_yield);

static int apple_pthread_threadid_np(pthread_t thread, uint64_t *id) {
  *id = gettid();
  return 0;
}
EXPORT(pthread_threadid_np);
EXPORT_AS(pthread_mach_thread_np, gettid);

/* Rust asks for the main thread's stack only to report an overflow, so these are near enough. */
static void *apple_pthread_get_stackaddr_np(void) { return program.arguments; }
EXPORT(pthread_get_stackaddr_np);

static size_t apple_pthread_get_stacksize_np(void) { return 8 << 20; }
EXPORT(pthread_get_stacksize_np);

/* Apple's locks start with a signature, and are zero after it until they are used. So are glibc's. */
typedef struct {
  long signature;
  pthread_mutex_t inner;
} Mutex;

static int apple_pthread_mutex_init(Mutex *mutex) { return pthread_mutex_init(&mutex->inner, NULL); }
EXPORT(pthread_mutex_init);

static int apple_pthread_mutex_lock(Mutex *mutex) { return pthread_mutex_lock(&mutex->inner); }
EXPORT(pthread_mutex_lock);

static int apple_pthread_mutex_trylock(Mutex *mutex) { return pthread_mutex_trylock(&mutex->inner); }
EXPORT(pthread_mutex_trylock);

static int apple_pthread_mutex_unlock(Mutex *mutex) { return pthread_mutex_unlock(&mutex->inner); }
EXPORT(pthread_mutex_unlock);

typedef struct {
  long signature;
  pthread_once_t inner;
} Once;

static int apple_pthread_once(Once *once, void (*function)(void)) { return pthread_once(&once->inner, function); }
EXPORT(pthread_once);

/* Apple's key is wider than glibc's. */
static int apple_pthread_key_create(uint64_t *key, void (*destroy)(void *)) {
  *key = 0;
  return pthread_key_create((pthread_key_t *)key, destroy);
}
EXPORT(pthread_key_create);

typedef struct {
  long signature;
  pthread_rwlock_t inner;
} SharedLock;

static int apple_pthread_rwlock_rdlock(SharedLock *lock) { return pthread_rwlock_rdlock(&lock->inner); }
EXPORT(pthread_rwlock_rdlock);

static int apple_pthread_rwlock_wrlock(SharedLock *lock) { return pthread_rwlock_wrlock(&lock->inner); }
EXPORT(pthread_rwlock_wrlock);

static int apple_pthread_rwlock_unlock(SharedLock *lock) { return pthread_rwlock_unlock(&lock->inner); }
EXPORT(pthread_rwlock_unlock);

/* glibc's condition variable does not fit behind the signature, so it is made on first use. */
typedef struct {
  long signature;
  pthread_cond_t *_Atomic inner;
} Condition;

static pthread_cond_t *inner_condition(Condition *condition) {
  if (condition->inner == NULL) {
    pthread_cond_t *none = NULL;
    pthread_cond_t *made = calloc(1, sizeof *made);
    if (!atomic_compare_exchange_strong(&condition->inner, &none, made)) {
      free(made);
    }
  }
  return condition->inner;
}

static int apple_pthread_cond_wait(Condition *condition, Mutex *mutex) {
  return pthread_cond_wait(inner_condition(condition), &mutex->inner);
}
EXPORT(pthread_cond_wait);

static int apple_pthread_cond_signal(Condition *condition) { return pthread_cond_signal(inner_condition(condition)); }
EXPORT(pthread_cond_signal);

static int apple_pthread_cond_broadcast(Condition *condition) { return pthread_cond_broadcast(inner_condition(condition)); }
EXPORT(pthread_cond_broadcast);

static int apple_pthread_cond_destroy(Condition *condition) {
  free(condition->inner);
  return 0;
}
EXPORT(pthread_cond_destroy);

/* Rust asks only for the plain kind of mutex, which needs no attributes and no cleaning up. */
static int succeed(void) { return 0; }
EXPORT_AS(pthread_mutex_destroy, succeed);
EXPORT_AS(pthread_mutexattr_destroy, succeed);
EXPORT_AS(pthread_mutexattr_init, succeed);
EXPORT_AS(pthread_mutexattr_settype, succeed);
EXPORT_AS(pthread_setname_np, succeed);

static sem_t *apple_dispatch_semaphore_create(long count) {
  sem_t *semaphore = malloc(sizeof *semaphore);
  sem_init(semaphore, 0, count);
  return semaphore;
}
EXPORT(dispatch_semaphore_create);

static long apple_dispatch_semaphore_wait(sem_t *semaphore, uint64_t deadline) {
  if (deadline != DISPATCH_TIME_FOREVER) {
    die("the stand-in has no deadlines", "dispatch_semaphore_wait");
  }
  return sem_wait(semaphore);
}
EXPORT(dispatch_semaphore_wait);
EXPORT_AS(dispatch_semaphore_signal, sem_post);
EXPORT_AS(dispatch_release, free);
