/* Formatted input from strings. */
#include <stdio.h>

#define CHAR char
typedef const char *input;
static int get(input *text) { return **text ? (unsigned char)*(*text)++ : EOF; }
static void unget(input *text, int byte) {}
#include "scan.h"

int vsscanf(const char *text, const char *format, va_list arguments) { return scan(text, format, arguments); }
int sscanf(const char *text, const char *format, ...) { FORWARD(vsscanf, text, format); }
