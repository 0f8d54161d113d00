/* Loops that tempt a vectoriser to narrow a value too far, or to miscount. */
#include "check.h"

static signed char bytes[80];
static short halves[80];
static unsigned words[80];

static NOINLINE int term_is_also_stored(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    int term = i * 1001;
    words[i] = term;
    sum = (short)(sum + term + halves[i]);
  }
  return sum;
}

static NOINLINE int only_term_is_also_stored(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    words[i] = i * 1001, halves[i] = i;
    sum = (short)(sum + i * 1001);
  }
  return sum;
}

static NOINLINE int term_shifts_its_sign_in(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum = (short)(sum + ((unsigned)bytes[i] >> 3) + halves[i]);
  return sum;
}

static NOINLINE short sum_is_short(int n) {
  short sum = 0;
  for (int i = 0; i < n; i++) sum += halves[i] * bytes[i];
  return sum;
}

static NOINLINE int counter_wraps_below_its_limit(unsigned first, unsigned limit) {
  int count = 0;
  for (unsigned p = first; p < limit; p += 0x05000000) words[count++] = p;
  return count;
}

static NOINLINE int counter_wraps_before_its_end(unsigned end) {
  int count = 0;
  for (unsigned p = 0; p != end; p += 0x05000001) words[count++] = p;
  return count;
}

static NOINLINE void note_words(int result) {
  note(result);
  for (int i = 0; i < 80; i++) note(words[i]);
}

int main(void) {
  for (int i = 0; i < 80; i++) bytes[i] = random32(), halves[i] = random32();
  for (int round = 0; round < 12; round++) {
    int n = random32() % 80;
    note_words(term_is_also_stored(n));
    note(term_shifts_its_sign_in(n));
    note(sum_is_short(n));
  }
  note_words(only_term_is_also_stored(60 + random32() % 20));
  report("sums");
  for (int round = 0; round < 6; round++) {
    note_words(counter_wraps_before_its_end(random32() % 80 * 0x05000001));
    /* The first lap steps over this limit and the second stops at it. */
    note_words(counter_wraps_below_its_limit(0xf1000000 + (random32() & 0xffff), 0xfd000000));
  }
  report("counters");
}
