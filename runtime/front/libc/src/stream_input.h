/* A stream with one character of lookahead, as the input of scan.h. The including file defines GET and
 * UNGET. */
#include "file.h"

struct input {
  FILE *file;
  int has_ahead, ahead;
};

static OUT_OF_LINE int get(FILE *file) { return GET(file); }

static int look(struct input *input, size_t position) {
  if (!input->has_ahead) input->ahead = get(input->file), input->has_ahead = 1;
  return input->ahead;
}

static void take(struct input *input) { input->has_ahead = 0; }

static void finish(struct input *input) {
  if (input->has_ahead) UNGET(input->ahead, input->file);
}
