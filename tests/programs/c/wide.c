/* Wide and multibyte text. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <uchar.h>
#include <wchar.h>
#include <wctype.h>

int main(void) {
  setlocale(LC_ALL, "C.UTF-8");
  const char *text = "a\u00e9\u20ac\U0001f600";
  wchar_t wide[40], *rest;
  char bytes[MB_LEN_MAX * 8] = "";
  printf("%zu %zu ", mbstowcs(NULL, text, 0), mbstowcs(wide, text, 40));
  printf("%zu %s|%8ls|%.5ls|%lc\n", wcstombs(bytes, wide, 5), bytes, wide, wide, wide[2]);
  printf("%d %d %d %d\n", mblen("\xc0\x80", 2), mblen("\xed\xa0\x80", 3), mblen("\xe2\x82", 2), mblen("", 1));
  errno = 0;
  int count = snprintf(bytes, 8, "%ls", (wchar_t[]){0xd800, 0});
  printf("%d %d\n", count, errno == EILSEQ);

  mbstate_t in = {0}, out = {0};
  for (const char *at = text; *at || !mbsinit(&in);) {
    char16_t unit = 0;
    int used = mbrtoc16(&unit, at, 1, &in);
    printf("%d:%x:%d ", used, unit, used == -2 ? 0 : (int)c16rtomb(bytes, unit, &out));
    at += used != -3;
  }

  count = swprintf(wide, 40, L"%3$s|%1$4d|%2$.2f|%4$-3ls|%5$lc%6$c\u20ac", 7, 0.125, text, L"\u00e9", 0x20ac, 'x');
  printf("\n%d %ls %d\n", count, wide, swprintf((wchar_t[3]){0}, 3, L"%d", 123));
  double real;
  count = swscanf(L"\u20ac12 2.5 \u00e9t\u00e9 ab\u20acd", L"\u20ac%d%lf%s %l[a-c\u20ac]", &(int){0}, &real, bytes, wide);
  printf("%d %g %s %ls\n", count, real, bytes, wide);
  count = sscanf(text, "%ls", wide);
  printf("%d %zu %g %d ", count, wcslen(wide), wcstod(L" 0x1p-2", NULL), (int)wcstol(L"-0x1fz", &rest, 0));
  printf("%ls %" PRIdMAX "\n", rest, wcstoimax(L"99999999999999999999", NULL, 10));

  wcsncat(wcscat(wcscpy(wide, L"one, two"), L",,three"), L" fourteen", 5);
  printf("%ls|%ls|%ls|%ls\n", wcschr(wide, 't'), wcsrchr(wide, 't'), wcsstr(wide, L"ee"), wcspbrk(wide, L"wh"));
  for (wchar_t *word = wcstok(wide, L", ", &rest); word; word = wcstok(NULL, L", ", &rest))
    printf("%lc%ls %d ", towctrans(*word, wctrans("toupper")), word + 1, wcscmp(word, L"three") > 0);
  printf("%d %d %d\n", !!iswctype('7', wctype("xdigit")), !!iswpunct('a'), !!wctype("none"));
}
