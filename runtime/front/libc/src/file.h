/* What the library keeps of a stream. The host holds its buffer and its position. */
#pragma once
#include "internal.h"
#include <stdio.h>

/* How a file is opened. The host knows these bits too. */
enum { READ = 1, WRITE = 2, CREATE = 4, TRUNCATE = 8, APPEND = 16, EXCLUSIVE = 32, TEMPORARY = 64 };

struct __file {
  uint8_t number; /* The host's name for it. */
  uint8_t mode;   /* 0 while it is closed. */
  uint8_t at_end, failed;
  int8_t orientation; /* As fwide gives it. */
  uint8_t pushed_count, pushed[10];
};

extern FILE __stdout;
static inline FILE *state_of(FILE *file) { return file == stdout ? &__stdout : file; }

/* Without stream.c, standard output is the only stream, and nothing calls the host. */
#ifndef REPLACES_STREAMS
STAND_IN int __can_write(FILE *file) { return 1; }
STAND_IN void __write_byte(int byte, FILE *file) {}
STAND_IN int __flush(FILE *file) { return 0; }
#endif
