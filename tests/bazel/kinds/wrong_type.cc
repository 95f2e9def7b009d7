struct Apple {
  virtual int weight() { return 0; }
};

struct Pear {
  virtual int weight() { return 0; }
};

int main() {
  Apple apple;
  Pear *volatile pear = reinterpret_cast<Pear *>(&apple);
  return pear->weight();
}
