/* The calendar, signals, atomic objects and the ways to end. */
#include "check.h"
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <wchar.h>

static void last(void) { puts("quick"), fflush(stdout); }
static void never(void) { puts("never"); }

static void handle(int number) {
  printf("signal %d\n", number);
  if (number == SIGABRT) quick_exit(0);
}

int main(void) {
  char text[200];
  /* Some are near a new year, where ISO weeks differ from the calendar's. */
  static const time_t times[] = {0, -1, 951782400, 1104580800, 1230552000, 1609459199, -2000000000, 2147483647};
  for (unsigned i = 0; i < sizeof times / sizeof *times; i++) {
    size_t length = strftime(text, sizeof text, "%A %B %c|%C %D %F %g %G %j %r %R %u %U %V %w %W %Ey %z%%", gmtime(&times[i]));
    printf("%zu %s %s", length, text, asctime(gmtime(&times[i])));
  }
  struct tm date = {.tm_year = 100, .tm_mon = -11, .tm_mday = 400, .tm_hour = 36, .tm_sec = -1, .tm_isdst = -1};
  wchar_t wide[20];
  mktime(&date), wcsftime(wide, 20, L"%F %T", &date);
  printf("%ls %d %d %zu\n", wide, date.tm_wday, date.tm_yday, strftime(text, 4, "%Y", &date));

  atomic_llong counter = 1ll << 40;
  atomic_flag flag = ATOMIC_FLAG_INIT;
  long long expected = 0;
  atomic_fetch_add(&counter, 5), atomic_compare_exchange_strong(&counter, &expected, 1), atomic_flag_test_and_set(&flag);
  printf("%lld %d\n", expected, atomic_flag_test_and_set(&flag));

  errno = 0;
  void *volatile huge = malloc(-100 - (size_t)(seed & 1));
  printf("%d %s\n", !huge, strerror(errno));

  atexit(never), at_quick_exit(last);
  signal(SIGINT, SIG_IGN), raise(SIGINT);
  printf("%d\n", signal(SIGINT, handle) == SIG_IGN);
  raise(SIGINT), signal(SIGABRT, handle);
  abort();
}
