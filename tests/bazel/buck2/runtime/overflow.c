#include <stdio.h>
#include <string.h>

int main(int count, char **arguments) {
  char buffer[8];
  strcpy(buffer, arguments[count - 1]);
  printf("%s %s %s\n", buffer, __DATE__, __TIME__);
}
