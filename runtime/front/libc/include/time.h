#ifndef _TIME_H
#define _TIME_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef long clock_t, time_t;
#define CLOCKS_PER_SEC 1000000L

/* A program cannot read the time, so both give -1, as C asks. */
clock_t clock(void);
time_t time(time_t *);
double difftime(time_t, time_t);

#ifdef __cplusplus
}
#endif

#endif
