/* Formatted input from wide strings. */
#define CHAR wchar_t
#include "string_input.h"

#include "scan.h"

int vswscanf(const wchar_t *text, const wchar_t *format, va_list arguments) { return scan((struct input){text}, format, arguments); }
int swscanf(const wchar_t *text, const wchar_t *format, ...) { FORWARD(vswscanf, text, format); }
