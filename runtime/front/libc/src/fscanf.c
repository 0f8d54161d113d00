/* Formatted input from streams. */
#define CHAR char
#define GET fgetc
#define UNGET ungetc
#include "stream_input.h"

#include "scan.h"

int vfscanf(FILE *file, const char *format, va_list arguments) { return scan((struct input){file}, format, arguments); }
int vscanf(const char *format, va_list arguments) { return vfscanf(stdin, format, arguments); }
int fscanf(FILE *file, const char *format, ...) { FORWARD(vfscanf, file, format); }
int scanf(const char *format, ...) { FORWARD(vscanf, format); }
