/* A string of CHAR, as the input of scan.h. */
#include <stdio.h>

struct input {
  const CHAR *text;
};

static int look(struct input *input, size_t position) {
  CHAR character = input->text[position];
  return !character ? EOF : sizeof character > 1 ? character : (unsigned char)character;
}

static void take(struct input *input) {}
static void finish(struct input *input) {}
