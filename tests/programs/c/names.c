/* Every function of C11's hosted headers, threads aside. */
#include <assert.h>
#include <complex.h>
#include <ctype.h>
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <iso646.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <string.h>
#include <time.h>
#include <uchar.h>
#include <wchar.h>
#include <wctype.h>

#define ALL(name) name, name##f, name##l

void *volatile functions[] = {
    ALL(acos), ALL(acosh), ALL(asin), ALL(asinh), ALL(atan), ALL(atan2), ALL(atanh), ALL(cabs), ALL(cacos),
    ALL(cacosh), ALL(carg), ALL(casin), ALL(casinh), ALL(catan), ALL(catanh), ALL(cbrt), ALL(ccos), ALL(ccosh),
    ALL(ceil), ALL(cexp), ALL(cimag), ALL(clog), ALL(conj), ALL(copysign), ALL(cos), ALL(cosh), ALL(cpow),
    ALL(cproj), ALL(creal), ALL(csin), ALL(csinh), ALL(csqrt), ALL(ctan), ALL(ctanh), ALL(erf), ALL(erfc), ALL(exp),
    ALL(exp2), ALL(expm1), ALL(fabs), ALL(fdim), ALL(floor), ALL(fma), ALL(fmax), ALL(fmin), ALL(fmod), ALL(frexp),
    ALL(hypot), ALL(ilogb), ALL(ldexp), ALL(lgamma), ALL(llrint), ALL(llround), ALL(log), ALL(log10), ALL(log1p),
    ALL(log2), ALL(logb), ALL(lrint), ALL(lround), ALL(modf), ALL(nan), ALL(nearbyint), ALL(nextafter),
    ALL(nexttoward), ALL(pow), ALL(remainder), ALL(remquo), ALL(rint), ALL(round), ALL(scalbln), ALL(scalbn),
    ALL(sin), ALL(sinh), ALL(sqrt), ALL(tan), ALL(tanh), ALL(tgamma), ALL(trunc),
    isalnum, isalpha, iscntrl, isdigit, islower, isgraph, isprint, ispunct, isspace, isupper, isxdigit, tolower,
    toupper, isblank, feclearexcept, fegetexceptflag, feraiseexcept, fesetexceptflag, fetestexcept, fegetround,
    fesetround, fegetenv, feholdexcept, fesetenv, feupdateenv, imaxabs, imaxdiv, strtoimax, strtoumax, wcstoimax,
    wcstoumax, setlocale, localeconv, setjmp, longjmp, signal, raise, atomic_thread_fence, atomic_signal_fence,
    atomic_flag_test_and_set, atomic_flag_test_and_set_explicit, atomic_flag_clear, atomic_flag_clear_explicit,
    remove, rename, fclose, tmpfile, tmpnam, fflush, fopen, freopen, setbuf, setvbuf, fprintf, printf, sprintf,
    vfprintf, vprintf, vsprintf, snprintf, vsnprintf, fscanf, scanf, sscanf, vfscanf, vscanf, vsscanf, fgetc, getc,
    getchar, fputc, putc, putchar, fgets, fputs, puts, ungetc, fread, fwrite, fseek, ftell, rewind, fgetpos,
    fsetpos, clearerr, feof, ferror, perror, atof, atoi, atol, atoll, strtod, strtof, strtold, strtol, strtoul,
    strtoll, strtoull, rand, srand, malloc, calloc, realloc, free, aligned_alloc, abort, atexit, at_quick_exit,
    exit, quick_exit, _Exit, getenv, system, bsearch, qsort, abs, labs, llabs, div, ldiv, lldiv, mblen, mbtowc,
    wctomb, mbstowcs, wcstombs, memcpy, memmove, memset, memcmp, memchr, strcpy, strncpy, strcat, strncat, strcmp,
    strncmp, strcoll, strxfrm, strchr, strrchr, strcspn, strspn, strpbrk, strstr, strtok, strlen, strerror, clock,
    time, difftime, mktime, strftime, gmtime, localtime, asctime, ctime, timespec_get, mbrtoc16, c16rtomb, mbrtoc32,
    c32rtomb, wcscpy, wcsncpy, wcscat, wcsncat, wcscmp, wcsncmp, wcscoll, wcsxfrm, wcschr, wcsrchr, wcscspn, wcsspn,
    wcspbrk, wcsstr, wcstok, wcslen, wmemchr, wmemcmp, wmemcpy, wmemmove, wmemset, btowc, wctob, mbsinit, mbrtowc,
    wcrtomb, mbrlen, mbsrtowcs, wcsrtombs, wcstod, wcstof, wcstold, wcstol, wcstoul, wcstoll, wcstoull, fwide,
    fwprintf, wprintf, swprintf, vfwprintf, vwprintf, vswprintf, fwscanf, wscanf, swscanf, vfwscanf, vwscanf,
    vswscanf, fgetwc, getwc, getwchar, fputwc, putwc, putwchar, fgetws, fputws, ungetwc, wcsftime, iswalnum,
    iswalpha, iswcntrl, iswdigit, iswgraph, iswlower, iswprint, iswpunct, iswspace, iswupper, iswxdigit, iswblank,
    wctype, iswctype, towlower, towupper, wctrans, towctrans,
};

int main(void) { return !functions[0]; }
