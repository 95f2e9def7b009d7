extern "C" int answer() { return sizeof(G3_BUILD_TARGET) > 1 ? 42 : 0; }
