/* The kernel's first program: calls the vDSO, loads the modules that its arguments name, and powers off. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

/* The C library asks the vDSO, whose answer must lie between two of the kernel's own. */
static int vdso_tells_the_time(void) {
  struct timespec before, now, after;
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &before);
  clock_gettime(CLOCK_REALTIME, &now);
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &after);
  return getauxval(AT_SYSINFO_EHDR) && before.tv_sec <= now.tv_sec && now.tv_sec <= after.tv_sec;
}

int main(int argc, char **argv) {
  if (!vdso_tells_the_time()) {
    puts("init: the vDSO is wrong");
    return 1;
  }
  for (int i = 1; i < argc; i++) {
    int file = open(argv[i], O_RDONLY);
    if (file < 0 || syscall(SYS_finit_module, file, "", 0) != 0) {
      printf("init: cannot load %s: %m\n", argv[i]);
      return 1;
    }
    printf("init: loaded %s\n", argv[i]);
    tcdrain(STDOUT_FILENO);
  }
  puts("init: done");
  tcdrain(STDOUT_FILENO);
  return reboot(RB_POWER_OFF);
}
