int sign(int number);

inline int twice(int number) {
  return 2 * number;
}
