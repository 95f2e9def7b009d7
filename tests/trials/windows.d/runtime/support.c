/* What compilers expect of the static part of Microsoft's C runtime. The rest is in Wine's ucrtbase.dll. */
#pragma comment(lib, "ucrt")
#pragma comment(lib, "kernel32")
#pragma comment(linker, "/merge:.CRT=.rdata")
#define IN(name) __attribute__((section(name)))
typedef void (*Function)(void);
__declspec(dllimport) void _initterm(const Function *, const Function *);
__declspec(dllimport) int _crt_atexit(Function);

/* The linker sorts sections by what follows the `$`, so each pair brackets what compilers add. */
IN(".CRT$XCA") const Function __xc_a = 0;
IN(".CRT$XCZ") const Function __xc_z = 0;
IN(".CRT$XLA") const Function __xl_a = 0;
IN(".CRT$XLZ") const Function __xl_z = 0;
IN(".tls") _Alignas(64) char _tls_start = 0;
IN(".tls$ZZZ") char _tls_end = 0;

unsigned _tls_index;
const struct {
  const void *start, *end, *index, *callbacks;
  unsigned zeros, flags;
} _tls_used = {&_tls_start, &_tls_end, &_tls_index, &__xl_a + 1, 0, 0};

void run_constructors(void) { _initterm(&__xc_a, &__xc_z); }
int atexit(Function function) { return _crt_atexit(function); }

int _fltused;
const void *const type_info_vftable[1] __asm__("??_7type_info@@6B@") = {0};

/* The check must keep every register but its argument. */
unsigned long long __security_cookie = 0x2b992ddfa232;
__attribute__((naked)) void __security_check_cookie(void) {
  __asm__("cmpq __security_cookie(%rip), %rcx; jne 1f; ret; 1: ud2");
}
