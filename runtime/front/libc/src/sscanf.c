/* Formatted input from strings. */
#define CHAR char
#include "string_input.h"

#include "scan.h"

int vsscanf(const char *text, const char *format, va_list arguments) { return scan((struct input){text}, format, arguments); }
int sscanf(const char *text, const char *format, ...) { FORWARD(vsscanf, text, format); }
