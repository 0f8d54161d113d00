/* What a tile lacks, answered as C allows: a clock, an environment, a shell, and locales besides "C". */
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

clock_t clock(void) { return -1; }
time_t time(time_t *now) { return now ? *now = -1 : -1; }
int timespec_get(struct timespec *now, int base) { return 0; }
double difftime(time_t later, time_t earlier) { return (double)later - earlier; }
char *getenv(const char *name) { return NULL; }
int system(const char *command) { return command ? -1 : 0; }

char *setlocale(int category, const char *name) {
  return !name || !*name || !strcmp(name, "C") || !strcmp(name, "POSIX") || !strcmp(name, "C.UTF-8") ? "C" : NULL;
}

struct lconv *localeconv(void) {
  enum { NONE = CHAR_MAX };
  static struct lconv conventions = {".", "", "", "", "", "", "", "", "", "",
                                     NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE};
  return &conventions;
}
