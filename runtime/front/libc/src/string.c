#include "internal.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef unsigned char byte;

static int word_aligned(const void *a, const void *b) { return (((uintptr_t)a | (uintptr_t)b) & 3) == 0; }

static void copy_forwards(byte *to, const byte *from, size_t size) {
  size_t i = 0;
  if (word_aligned(to, from))
    for (; i < (size & ~3u); i += 4) *(uint32_t *)(to + i) = *(const uint32_t *)(from + i);
  for (; i < size; i++) to[i] = from[i];
}

void *memcpy(void *restrict to, const void *restrict from, size_t size) {
  copy_forwards(to, from, size);
  return to;
}

void *memmove(void *to, const void *from, size_t size) {
  if ((uintptr_t)to - (uintptr_t)from >= size)
    copy_forwards(to, from, size);
  else
    while (size--) ((byte *)to)[size] = ((const byte *)from)[size];
  return to;
}

void *memset(void *to, int value, size_t size) {
  size_t i = 0;
  if (word_aligned(to, to))
    for (; i < (size & ~3u); i += 4) *(uint32_t *)((byte *)to + i) = (byte)value * 0x01010101u;
  for (; i < size; i++) ((byte *)to)[i] = value;
  return to;
}

int memcmp(const void *left, const void *right, size_t size) {
  for (const byte *a = left, *b = right; size; size--, a++, b++)
    if (*a != *b) return *a - *b;
  return 0;
}

void *memchr(const void *start, int value, size_t size) {
  for (const byte *at = start; size; size--, at++)
    if (*at == (byte)value) return (void *)at;
  return NULL;
}

int bcmp(const void *a, const void *b, size_t size) { return memcmp(a, b, size); }
void bcopy(const void *from, void *to, size_t size) { memmove(to, from, size); }
void *mempcpy(void *restrict to, const void *restrict from, size_t size) { return (byte *)memcpy(to, from, size) + size; }
int ffs(int x) { return __builtin_ffs(x); }
void bzero(void *to, size_t size) { memset(to, 0, size); }

size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

size_t strnlen(const char *text, size_t limit) {
  size_t length = 0;
  while (length < limit && text[length]) length++;
  return length;
}

char *stpcpy(char *restrict to, const char *restrict from) {
  size_t i = 0;
  while ((to[i] = from[i])) i++;
  return to + i;
}

char *strcpy(char *restrict to, const char *restrict from) {
  stpcpy(to, from);
  return to;
}

char *strncpy(char *restrict to, const char *restrict from, size_t size) {
  for (size_t i = 0; i < size; i++) from += (to[i] = *from) != 0;
  return to;
}

char *strcat(char *restrict to, const char *restrict from) {
  strcpy(to + strlen(to), from);
  return to;
}

char *strncat(char *restrict to, const char *restrict from, size_t limit) {
  char *end = to + strlen(to);
  while (limit-- && *from) *end++ = *from++;
  *end = 0;
  return to;
}

char *strndup(const char *text, size_t limit) {
  size_t length = strnlen(text, limit);
  char *copy = malloc(length + 1);
  if (!copy) return NULL;
  copy[length] = 0;
  return memcpy(copy, text, length);
}

char *strdup(const char *text) { return strndup(text, SIZE_MAX); }

int strcmp(const char *a, const char *b) {
  while (*a && *a == *b) a++, b++;
  return (byte)*a - (byte)*b;
}

int strcoll(const char *a, const char *b) { return strcmp(a, b); }

int strncmp(const char *a, const char *b, size_t limit) {
  for (; limit; limit--, a++, b++)
    if (*a != *b || !*a) return (byte)*a - (byte)*b;
  return 0;
}

int strncasecmp(const char *a, const char *b, size_t limit) {
  for (; limit; limit--, a++, b++) {
    int difference = tolower((byte)*a) - tolower((byte)*b);
    if (difference || !*a) return difference;
  }
  return 0;
}

int strcasecmp(const char *a, const char *b) { return strncasecmp(a, b, SIZE_MAX); }

char *strchr(const char *text, int value) {
  for (; *text != (char)value; text++)
    if (!*text) return NULL;
  return (char *)text;
}

char *strrchr(const char *text, int value) {
  const char *last = NULL;
  do {
    if (*text == (char)value) last = text;
  } while (*text++);
  return (char *)last;
}

size_t strspn(const char *text, const char *set) {
  size_t length = 0;
  while (text[length] && strchr(set, text[length])) length++;
  return length;
}

size_t strcspn(const char *text, const char *set) {
  size_t length = 0;
  while (!strchr(set, text[length])) length++;
  return length;
}

char *strpbrk(const char *text, const char *set) {
  text += strcspn(text, set);
  return *text ? (char *)text : NULL;
}

char *strstr(const char *text, const char *part) {
  for (size_t length = strlen(part); strncmp(text, part, length); text++)
    if (!*text) return NULL;
  return (char *)text;
}

char *strtok_r(char *restrict text, const char *restrict separators, char **restrict rest) {
  if (!text && !(text = *rest)) return NULL;
  text += strspn(text, separators);
  *rest = text + strcspn(text, separators);
  if (**rest) *(*rest)++ = 0;
  return *text ? text : NULL;
}

char *strtok(char *restrict text, const char *restrict separators) {
  static char *rest;
  return strtok_r(text, separators, &rest);
}

size_t strxfrm(char *restrict to, const char *restrict from, size_t size) {
  size_t length = strlen(from);
  if (length < size) strcpy(to, from);
  return length;
}
