// A little of everything that an object can hold.
extern "C" int puts(const char *);
extern thread_local int elsewhere;
static thread_local int own = 1;
int zero[4];
__attribute__((weak)) extern int absent;
__attribute__((section("set"), used)) static const char *member = &"text"[1];
extern char __start_set[];

inline int shared(int n) { static int count; return count += n; }
__attribute__((constructor(200))) static void start() { zero[0] = absent + *__start_set; }

extern "C" int f(int n) { try { puts("text"); } catch (int) { return shared(n); } return own++; }
extern "C" int g(int n) { try { puts("text"); } catch (int) { return shared(n); } return own++; }
extern "C" double environ(double x) { return x * 1.5 + elsewhere; }
extern "C" void *choose() { return (void *)&shared; }
int chosen(int) __attribute__((ifunc("choose")));
int (*table[])(int) = {f, chosen};
