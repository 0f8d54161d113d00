#include "check.h"
#include <inttypes.h>
#include <math.h>

int main(void) {
  static const char *const integers[] = {"%d|", "%+5i|", "% d|", "%-6u|", "%08d|", "%.0d|", "%8.4x|", "%#X|", "%#o|", "%hhd|", "%hu|"};
  static const char *const reals[] = {"%f|", "%.0f|", "%#.0e|", "%12.3E|", "%g|", "%+.17g|", "%#g|", "%-9.2f|", "%010.1f|", "%a|", "%.2A|"};
  static const double edges[] = {0, -0.0, 0.5, 2.5, 0.05, 9.9996, 99999.95, 1e-5, 123456789, 1e40, 5e-324, -INFINITY};
  for (int i = 0; i < 12; i++) {
    uint64_t wide = i ? random64() : 0;
    for (int j = 0; j < 11; j++) printf(integers[j], (int)wide), printf(reals[j], edges[i]);
    printf("%lld %" PRIx64 " %llo %.20e\n", (long long)wide, wide, (unsigned long long)wide, (double)wide / 7);
  }
  char small[6];
  int count = snprintf(small, sizeof small, "%*s|%-*.*s|%c%%", 3, "a", 4, 2, "bcd", 'e');
  printf("%d %s %d\n", count, small, sprintf(small + 1, "%3c", 'x'));
  printf("a line of plain text, longer than what is printed in line: %u%% %s%c\n", seed, small, '!');
  fprintf(stderr, "not shown %d\n", 1);
  printf("%2$d %1$d|", 1, 2), printf("%4$s %3$*1$.*5$f %2$lld %2$llx%%|", 9, -1ll << 40, 2.5, "x", 2);
  printf("%ls|%6ls|%-4.2ls|%lc|%3lc|", L"wide", L"wide", L"wide", L'w', L'w');
  signed char before;
  printf("%y %-5% ab%hhn %#b|%n\n", &before, 5, &count), printf("%d %d\n", before, count);
  fputs("shown\n", stdout);
}
