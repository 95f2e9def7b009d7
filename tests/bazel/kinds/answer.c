int asked;

int answer(void) { return 42 + asked++; }
