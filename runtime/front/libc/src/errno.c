#define REPLACES_SET_ERRNO
#include "internal.h"

int __errno = 0;

void __set_errno(int number) { __errno = number; }
