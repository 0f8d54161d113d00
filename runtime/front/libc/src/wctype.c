/* As in the C locale, only ASCII characters belong to a class or have a case. */
#include <ctype.h>
#include <string.h>
#include <wctype.h>

int iswalnum(wint_t c) { return isalnum(c); }
int iswalpha(wint_t c) { return isalpha(c); }
int iswblank(wint_t c) { return isblank(c); }
int iswcntrl(wint_t c) { return iscntrl(c); }
int iswdigit(wint_t c) { return isdigit(c); }
int iswgraph(wint_t c) { return isgraph(c); }
int iswlower(wint_t c) { return islower(c); }
int iswprint(wint_t c) { return isprint(c); }
int iswpunct(wint_t c) { return ispunct(c); }
int iswspace(wint_t c) { return isspace(c); }
int iswupper(wint_t c) { return isupper(c); }
int iswxdigit(wint_t c) { return isxdigit(c); }
wint_t towlower(wint_t c) { return tolower(c); }
wint_t towupper(wint_t c) { return toupper(c); }

static const char CLASSES[][7] = {"alnum", "alpha", "blank", "cntrl", "digit", "graph",
                                  "lower", "print", "punct", "space", "upper", "xdigit"};

wctype_t wctype(const char *name) {
  wctype_t class = sizeof CLASSES / sizeof *CLASSES;
  while (class && strcmp(name, CLASSES[class - 1])) class--;
  return class;
}

int iswctype(wint_t c, wctype_t class) {
  const char answers[] = {0,          isalnum(c), isalpha(c), isblank(c), iscntrl(c), isdigit(c), isgraph(c),
                          islower(c), isprint(c), ispunct(c), isspace(c), isupper(c), isxdigit(c)};
  return answers[class];
}

wctrans_t wctrans(const char *name) { return !strcmp(name, "tolower") ? 1 : !strcmp(name, "toupper") ? 2 : 0; }
wint_t towctrans(wint_t c, wctrans_t mapping) { return mapping == 1 ? tolower(c) : mapping == 2 ? toupper(c) : c; }
