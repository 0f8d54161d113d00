/* What the files of the printf family share. */
#pragma once
#include "internal.h"

/* Where formatted text goes: to a stream, or else to as much of a buffer as there is room. */
struct sink {
  struct __file *file;
  char *buffer;
  size_t room, count;
};

/* The `file` of a sink that takes wide characters: see wide_output.c. */
#define WIDE_SINK ((struct __file *)4)

/* One conversion of a format. */
struct field {
  int left, zeros, alternate;
  int width, precision; /* A negative precision stands for none. */
  int letter;
  char prefix[4];
};

void __put_text(struct sink *, const char *text, int length);
void __put_copies(struct sink *, int character, int count);
/* Writes what precedes a body of `length` characters, and returns how many spaces must follow it. */
int __open_field(struct sink *, const struct field *, int length);
