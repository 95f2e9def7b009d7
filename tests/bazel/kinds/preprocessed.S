#define SEVEN 7
.data
.globl seven
seven: .long SEVEN
.section .note.GNU-stack, "", %progbits
