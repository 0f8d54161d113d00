#include "check.h"
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

static int by_value(const void *a, const void *b) { return *(const short *)a - *(const short *)b; }
static int sign(int x) { return (x > 0) - (x < 0); }

static void strings(void) {
  char text[40], *end;
  strcat(strcpy(text, "one,two"), ";;three");
  strncat(text, " and more", 4);
  printf("%s %d %s %s %s\n", text, (int)strlen(text), strchr(text, 't'), strrchr(text, 't'), strstr(text, "ee"));
  printf("%d %d %d\n", sign(strcmp(text, "one\377")), sign(strncmp(text, "onf", 2)), sign(memcmp(text, "ond", 3)));
  for (char *word = strtok(text, ",; "); word; word = strtok(NULL, ",; ")) puts(word);
  strncpy(text, "ab", 6);
  memmove(text + 1, text, seed % 2 + 3);
  for (int i = 0; i < 8; i++) note(text[i]);
  for (int c = -1; c < 256; c++) note(!isalnum(c) + 2 * !isspace(c) + 4 * !ispunct(c) + 8 * !isxdigit(c) + 16 * toupper(c));
  note(strtoll(" -0x1fz", &end, 0)), note(*end), note(atoi("+12x")), note(strtoull("777", NULL, 8));
  note(strtoll("99999999999999999999", NULL, 10)), note(errno == ERANGE), note(div(-7, 2).rem), note(abs(-3));
  report("strings");
}

/* Far more is allocated in all than the heap holds, so freed blocks must be merged and reused. */
static void heap(void) {
  unsigned char *blocks[8] = {0};
  for (int round = 0; round < 300; round++) {
    unsigned char **block = &blocks[random32() % 8];
    if (*block) note(**block);
    free(*block);
    size_t size = 1 + random32() % 20000;
    *block = malloc(size);
    assert(*block && (uintptr_t)*block % 16 == 0);
    (*block)[size - 1] = 0xff;
    **block = round;
  }
  int *grown = realloc(calloc(3, sizeof(int)), 400);
  note(grown[2]);
  report("heap");
}

int main(void) {
  strings();
  heap();
  short numbers[37];
  for (int i = 0; i < 37; i++) numbers[i] = random32() % 100;
  short key = numbers[5];
  qsort(numbers, 37, sizeof *numbers, by_value);
  for (int i = 0; i < 37; i++) note(numbers[i]);
  note(*(short *)bsearch(&key, numbers, 37, sizeof *numbers, by_value));
  report("sorting");
}
