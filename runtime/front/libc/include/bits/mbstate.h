#ifndef _BITS_MBSTATE_H
#define _BITS_MBSTATE_H

/* The bits of an unfinished character, how many of its bytes are missing, and how many it has in all. */
typedef struct {
  unsigned __value;
  unsigned char __missing, __length;
} mbstate_t;

#endif
