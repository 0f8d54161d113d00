/* Conversions between UTF-8, which is the multibyte encoding, and wide characters. */
#include "internal.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uchar.h>
#include <wchar.h>

static const size_t INVALID = -1, INCOMPLETE = -2, SECOND_HALF = -3;

static size_t invalid(void) { return __set_errno(EILSEQ), INVALID; }
static int is_character(uint32_t code) { return code < 0x110000 && code >> 11 != 0xd800 >> 11; }
static int encoded_size(uint32_t code) { return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000); }

wint_t btowc(int byte) { return (unsigned)byte < 128 ? byte : WEOF; }
int wctob(wint_t character) { return (unsigned)character < 128 ? character : EOF; }
int mbsinit(const mbstate_t *state) { return !state || !(state->__missing | state->__value); }

size_t wcrtomb(char *bytes, wchar_t character, mbstate_t *state) {
  if (!bytes) return 1;
  if (!is_character(character)) return invalid();
  int size = encoded_size(character);
  for (int i = size - 1; i > 0; i--, character >>= 6) bytes[i] = 0x80 | (character & 63);
  bytes[0] = size > 1 ? 0xf00 >> size | character : character;
  return size;
}

size_t mbrtowc(wchar_t *character, const char *bytes, size_t size, mbstate_t *state) {
  static mbstate_t own;
  if (!state) state = &own;
  if (!bytes) character = NULL, bytes = "", size = 1;
  mbstate_t now = *state;
  *state = (mbstate_t){0};
  for (size_t used = 0; used < size;) {
    unsigned byte = bytes[used++] & 255;
    if (now.__missing ? byte >> 6 != 2 : byte >= 0x80 && (byte < 0xc2 || byte > 0xf4)) return invalid();
    if (now.__missing) {
      now.__value = now.__value << 6 | (byte & 63);
    } else {
      now.__missing = now.__length = 1 + (byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0);
      now.__value = byte & 0xff >> now.__length;
    }
    if (--now.__missing) continue;
    if (!is_character(now.__value) || encoded_size(now.__value) != now.__length) return invalid();
    if (character) *character = now.__value;
    return now.__value ? used : 0;
  }
  *state = now;
  return INCOMPLETE;
}

size_t mbrlen(const char *bytes, size_t size, mbstate_t *state) {
  static mbstate_t own;
  return mbrtowc(NULL, bytes, size, state ? state : &own);
}

size_t mbsrtowcs(wchar_t *to, const char **from, size_t room, mbstate_t *state) {
  mbstate_t copy = state ? *state : (mbstate_t){0};
  const char *at = *from;
  size_t count = 0, used = 1;
  for (; !to || count < room; count++, at += used) {
    used = mbrtowc(to ? to + count : NULL, at, 4, to && state ? state : &copy);
    if (!used || used == INVALID) break;
  }
  if (to) *from = used ? at : NULL;
  return used == INVALID ? INVALID : count;
}

size_t wcsrtombs(char *to, const wchar_t **from, size_t room, mbstate_t *state) {
  size_t count = 0;
  for (const wchar_t *at = *from; !to || count < room; at++) {
    char bytes[4];
    size_t size = wcrtomb(bytes, *at, state);
    if (size == INVALID) return INVALID;
    if (to && size > room - count) break;
    if (to) memcpy(to + count, bytes, size), *from = *at ? at + 1 : NULL;
    if (!*at) break;
    count += size;
  }
  return count;
}

int mbtowc(wchar_t *character, const char *bytes, size_t size) {
  size_t used = mbrtowc(character, bytes, size, &(mbstate_t){0});
  return used == INCOMPLETE ? invalid() : used;
}

int mblen(const char *bytes, size_t size) { return mbtowc(NULL, bytes, size); }
int wctomb(char *bytes, wchar_t character) { return bytes ? wcrtomb(bytes, character, NULL) : 0; }
size_t mbstowcs(wchar_t *to, const char *from, size_t room) { return mbsrtowcs(to, &from, room, NULL); }
size_t wcstombs(char *to, const wchar_t *from, size_t room) { return wcsrtombs(to, &from, room, NULL); }
size_t c32rtomb(char *bytes, char32_t character, mbstate_t *state) { return wcrtomb(bytes, character, state); }

size_t mbrtoc32(char32_t *character, const char *bytes, size_t size, mbstate_t *state) {
  static mbstate_t own;
  return mbrtowc((wchar_t *)character, bytes, size, state ? state : &own);
}

/* Between the two halves of a surrogate pair, the state holds one of them and misses no byte. */
size_t mbrtoc16(char16_t *unit, const char *bytes, size_t size, mbstate_t *state) {
  static mbstate_t own;
  if (!state) state = &own;
  wchar_t code = state->__value;
  size_t used = SECOND_HALF;
  if (code && !state->__missing) state->__value = 0;
  else if ((used = mbrtowc(&code, bytes, size, state)) >= INCOMPLETE) return used;
  if (code >= 0x10000) state->__value = 0xdc00 | (code & 1023), code = 0xd800 | (code - 0x10000) >> 10;
  if (unit && bytes) *unit = code;
  return used;
}

size_t c16rtomb(char *bytes, char16_t unit, mbstate_t *state) {
  static mbstate_t own;
  if (!state) state = &own;
  unsigned first = state->__value;
  state->__value = 0;
  if (!bytes) return 1;
  if (!first) return unit >> 10 == 0xd800 >> 10 ? state->__value = unit, 0 : wcrtomb(bytes, unit, state);
  return unit >> 10 == 0xdc00 >> 10 ? wcrtomb(bytes, 0x10000 + ((first & 1023) << 10 | (unit & 1023)), state) : invalid();
}
