/* What a tile lacks, answered as C allows: it has no clock and no environment. */
#include <stdlib.h>
#include <time.h>

clock_t clock(void) { return -1; }
time_t time(time_t *now) { return now ? *now = -1 : -1; }
double difftime(time_t later, time_t earlier) { return (double)later - earlier; }
char *getenv(const char *name) { return NULL; }
