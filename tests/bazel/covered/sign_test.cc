#include "covered/sign.h"

int main() { return sign(1) + sign(2) + sign(3) != 3; }
