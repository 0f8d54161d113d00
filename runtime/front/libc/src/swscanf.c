/* Formatted input from wide strings. */
#include <wchar.h>

#define CHAR wchar_t
typedef const wchar_t *input;
static int get(input *text) { return **text ? *(*text)++ : WEOF; }
static void unget(input *text, int character) {}
#include "scan.h"

int vswscanf(const wchar_t *text, const wchar_t *format, va_list arguments) { return scan(text, format, arguments); }
int swscanf(const wchar_t *text, const wchar_t *format, ...) { FORWARD(vswscanf, text, format); }
