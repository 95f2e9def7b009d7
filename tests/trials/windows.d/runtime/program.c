/* The entry of a program for Microsoft's ABI. */
__declspec(dllimport) int _configure_narrow_argv(int), _initialize_narrow_environment(void), *__p___argc(void);
__declspec(dllimport) char ***__p___argv(void);
__declspec(dllimport) _Noreturn void exit(int);
void run_constructors(void);
int main(int, char **);

void mainCRTStartup(void) {
  _configure_narrow_argv(1);
  _initialize_narrow_environment();
  run_constructors();
  exit(main(*__p___argc(), *__p___argv()));
}
