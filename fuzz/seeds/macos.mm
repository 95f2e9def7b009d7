// Something of each kind that an object for macOS holds.
__attribute__((objc_root_class))
@interface Thing
- (id)name;
@end

@implementation Thing
- (id)name {
  return @"thing";
}
@end

void fail();
thread_local int depth = 1;
template <class T> T count;
const char *const words[] = {"one", "two"};
__attribute__((constructor)) static void start() { count<int>++; }

extern "C" double f(int n, Thing *thing) {
  __asm__(".cfi_escape 0x2e, 0\n.linker_option \"-lz\"");
  try {
    fail();
  } catch (int) {
    [thing name];
  }
  return *words[n] + depth * 1.234567;
}
