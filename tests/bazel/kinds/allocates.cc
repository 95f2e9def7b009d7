int* allocate() { return new int; }
