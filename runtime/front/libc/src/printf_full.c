/* printf's formats with all their features. */
#define CHAR char
#define FULL 1
#include "format.h"

int __write_format(struct sink *sink, const char *format, va_list given) { return write_format(sink, format, given); }
