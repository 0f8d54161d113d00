/* The counterparts of string.h for wide strings. */
#include <string.h>
#include <wchar.h>

size_t wcslen(const wchar_t *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

wchar_t *wmemcpy(wchar_t *to, const wchar_t *from, size_t count) { return memcpy(to, from, count * sizeof *to); }
wchar_t *wmemmove(wchar_t *to, const wchar_t *from, size_t count) { return memmove(to, from, count * sizeof *to); }

wchar_t *wmemset(wchar_t *to, wchar_t value, size_t count) {
  for (size_t i = 0; i < count; i++) to[i] = value;
  return to;
}

wchar_t *wmemchr(const wchar_t *text, wchar_t value, size_t count) {
  for (; count; count--, text++)
    if (*text == value) return (wchar_t *)text;
  return NULL;
}

int wmemcmp(const wchar_t *a, const wchar_t *b, size_t count) {
  for (; count; count--, a++, b++)
    if (*a != *b) return *a < *b ? -1 : 1;
  return 0;
}

int wcsncmp(const wchar_t *a, const wchar_t *b, size_t limit) {
  for (; limit; limit--, a++, b++)
    if (*a != *b || !*a) return (*a > *b) - (*a < *b);
  return 0;
}

int wcscmp(const wchar_t *a, const wchar_t *b) { return wcsncmp(a, b, SIZE_MAX); }
int wcscoll(const wchar_t *a, const wchar_t *b) { return wcscmp(a, b); }
wchar_t *wcscpy(wchar_t *to, const wchar_t *from) { return wmemcpy(to, from, wcslen(from) + 1); }
wchar_t *wcscat(wchar_t *to, const wchar_t *from) { return wcsncat(to, from, SIZE_MAX); }
wchar_t *wcschr(const wchar_t *text, wchar_t value) { return wmemchr(text, value, wcslen(text) + 1); }

wchar_t *wcsncpy(wchar_t *to, const wchar_t *from, size_t count) {
  for (size_t i = 0; i < count; i++) from += (to[i] = *from) != 0;
  return to;
}

wchar_t *wcsncat(wchar_t *to, const wchar_t *from, size_t limit) {
  wchar_t *end = to + wcslen(to);
  while (limit-- && *from) *end++ = *from++;
  *end = 0;
  return to;
}

size_t wcsxfrm(wchar_t *to, const wchar_t *from, size_t room) {
  size_t length = wcslen(from);
  if (length < room) wcscpy(to, from);
  return length;
}

wchar_t *wcsrchr(const wchar_t *text, wchar_t value) {
  for (size_t i = wcslen(text) + 1; i--;)
    if (text[i] == value) return (wchar_t *)text + i;
  return NULL;
}

size_t wcsspn(const wchar_t *text, const wchar_t *set) {
  size_t length = 0;
  while (text[length] && wcschr(set, text[length])) length++;
  return length;
}

size_t wcscspn(const wchar_t *text, const wchar_t *set) {
  size_t length = 0;
  while (!wcschr(set, text[length])) length++;
  return length;
}

wchar_t *wcspbrk(const wchar_t *text, const wchar_t *set) {
  text += wcscspn(text, set);
  return *text ? (wchar_t *)text : NULL;
}

wchar_t *wcsstr(const wchar_t *text, const wchar_t *part) {
  for (size_t length = wcslen(part); wcsncmp(text, part, length); text++)
    if (!*text) return NULL;
  return (wchar_t *)text;
}

wchar_t *wcstok(wchar_t *text, const wchar_t *separators, wchar_t **rest) {
  if (!text && !(text = *rest)) return NULL;
  text += wcsspn(text, separators);
  *rest = text + wcscspn(text, separators);
  if (**rest) *(*rest)++ = 0;
  return *text ? text : NULL;
}
