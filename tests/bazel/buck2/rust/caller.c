int parse_in_rust(void);

int main(void) { return parse_in_rust() != 7; }
