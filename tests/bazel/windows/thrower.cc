__declspec(dllexport) void fail() { throw 42; }
