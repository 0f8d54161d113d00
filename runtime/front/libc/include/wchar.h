#ifndef _WCHAR_H
#define _WCHAR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef __WINT_TYPE__ wint_t;
#define WEOF ((wint_t)-1)

size_t wcslen(const wchar_t *);

#ifdef __cplusplus
}
#endif

#endif
