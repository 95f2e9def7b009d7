import words;

int main() { return length() != 4; }
