/* A string of CHAR, as the source of read_integer.h and read_real.h. They see one character at a time
 * through `peek` and `advance`, and call `accept` whenever what they have passed is a whole number. */
#include "internal.h"

struct source {
  const CHAR *at, *end;
};

static inline int peek(struct source *source) { return *source->at; }
static inline void advance(struct source *source) { source->at++; }
static inline void accept(struct source *source) { source->end = source->at; }

static inline struct source open_text(const CHAR *text) {
  struct source source = {text, text};
  while (is_space(*source.at)) source.at++;
  return source;
}
