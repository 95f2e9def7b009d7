// The static part of a C runtime for Microsoft's ABI: entry points, constructors, TLS and delay loading.
#pragma comment(linker, "/merge:.CRT=.rdata")
#define PLACED(name) __attribute__((section(name), used))

extern "C" {
using Initializer = void (*)();
void _initterm(const Initializer *, const Initializer *), exit(int);
void *LoadLibraryA(const char *), *GetProcAddress(void *, const char *);
extern char __ImageBase[];

PLACED(".CRT$XCA") const Initializer first_initializer = nullptr;
PLACED(".CRT$XCZ") const Initializer last_initializer = nullptr;
PLACED(".tls") char first_tls_byte;
PLACED(".tls$ZZZ") char last_tls_byte;
unsigned _tls_index;
int _fltused;
extern const void *const _tls_used[5] = {&first_tls_byte, &last_tls_byte, &_tls_index};
extern const void *const type_info_vftable asm("??_7type_info@@6B@") = nullptr;

int _DllMainCRTStartup(void *, unsigned reason) {
  if (reason == 1) _initterm(&first_initializer, &last_initializer);
  return 1;
}

// A DLL has no `main`.
#pragma comment(linker, "/alternatename:main=_DllMainCRTStartup")
int program_main() asm("main");
void mainCRTStartup() {
  _DllMainCRTStartup(nullptr, 1);
  exit(program_main());
}

struct DelayDescriptor {
  unsigned attributes, name, module, slots, lookups;
};
void *__delayLoadHelper2(const DelayDescriptor *dll, void **slot) {
  auto lookup = ((long long *)(__ImageBase + dll->lookups))[slot - (void **)(__ImageBase + dll->slots)];
  const char *name = lookup < 0 ? (const char *)(lookup & 0xffff) : __ImageBase + lookup + 2;
  // As any real helper may, this changes the registers that hold the call's arguments.
  asm volatile("xorps %%xmm0, %%xmm0; xorps %%xmm3, %%xmm3; xor %%r9d, %%r9d" ::: "xmm0", "xmm3", "r9");
  return *slot = GetProcAddress(LoadLibraryA(__ImageBase + dll->name), name);
}
}
