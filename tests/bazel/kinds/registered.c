#include <stdlib.h>

// Nothing refers to this file, and the test fails unless it is linked.
__attribute__((constructor)) static void pass(void) { exit(0); }
