/* Multibyte text is UTF-8. All the other limits are clang's. */
#define MB_LEN_MAX 4
#include_next <limits.h>
