/* The compiler does the rest: see llvm/link/long_jump.rs. */

struct jump {
  void *token;
  int value;
};

struct jump __pending_jump = {0};

int setjmp(void **buffer) { return 0; }
void longjmp(void **buffer, int value) { __pending_jump = (struct jump){*buffer, value + !value}; }
