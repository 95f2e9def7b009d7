#include <crypt.h>
#include <dlfcn.h>
#include <pty.h>
#include <resolv.h>
#include <string.h>

int main(int count, char **words) {
  if (count > 9) return openpty(0, 0, 0, 0, 0) + dn_expand(0, 0, 0, 0, 0) + !dlopen(words[1], RTLD_NOW);
  return strcmp(crypt("word", "$1$salt$"), "$1$salt$WnpH56LdXTU22S4H.kuWD/") != 0;
}
