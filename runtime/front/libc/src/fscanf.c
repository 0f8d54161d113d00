/* Formatted input from streams. */
#include <stdio.h>

#define CHAR char
typedef FILE *input;
static int get(input *file) { return fgetc(*file); }
static void unget(input *file, int byte) { ungetc(byte, *file); }
#include "scan.h"

int vfscanf(FILE *file, const char *format, va_list arguments) { return scan(file, format, arguments); }
int vscanf(const char *format, va_list arguments) { return vfscanf(stdin, format, arguments); }
int fscanf(FILE *file, const char *format, ...) { FORWARD(vfscanf, file, format); }
int scanf(const char *format, ...) { FORWARD(vscanf, format); }
