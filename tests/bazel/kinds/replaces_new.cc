#include <cstddef>

static int storage;

// The program has to export this, though only a library calls it, and its stub does not say so.
void* operator new(std::size_t) { return &storage; }

int* allocate();

int main() { return allocate() != &storage; }
