int main(int argc, char **argv) {
  int nested(void) { return argc - 1; }
  int (*volatile trampoline)(void) = nested;
  return trampoline();
}
