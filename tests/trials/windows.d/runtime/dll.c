/* The entry of a DLL for Microsoft's ABI. */
#pragma comment(linker, "/alternatename:DllMain=default_dll_main")
enum { PROCESS_ATTACH = 1 };
void run_constructors(void);
int DllMain(void *, unsigned, void *);

int default_dll_main(void *module, unsigned reason, void *reserved) { return 1; }

int _DllMainCRTStartup(void *module, unsigned reason, void *reserved) {
  if (reason == PROCESS_ATTACH) run_constructors();
  return DllMain(module, reason, reserved);
}
