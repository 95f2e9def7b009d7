#include <stdio.h>

int first(void);

int main(void) { printf("%d\n", first()); }
