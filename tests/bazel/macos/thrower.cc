void fail() { throw 42; }
