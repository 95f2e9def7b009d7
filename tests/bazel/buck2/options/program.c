int unused(void) { return 1; }
__attribute__((noinline)) int twin(int number) { return number * 3; }
__attribute__((noinline)) int other_twin(int number) { return number * 3; }
__attribute__((noinline)) int hot(int number) { return number - 1; }

int main(int count, char **arguments) {
  (void)arguments;
  return hot(count) + twin(count) - other_twin(count);
}
