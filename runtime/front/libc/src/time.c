/* The calendar. Local time is UTC. */
#include "internal.h"
#include <stdio.h>
#include <time.h>
#include <wchar.h>

enum { DAY = 24 * 60 * 60 };

static const char DAYS[][10] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
static const char MONTHS[][10] = {"January", "February", "March",     "April",   "May",      "June",
                                  "July",    "August",   "September", "October", "November", "December"};

static int floor_divide(int a, int b) { return a / b - (a % b < 0); }
static int modulo(int a, int b) { return a - floor_divide(a, b) * b; }

/* The days from 1970 to the start of a month, which is counted from January 1900. */
static NOINLINE int days_before(int month) {
  /* In a year that starts in March the leap day comes last, and every five months have 153 days. */
  int year = 1900 + floor_divide(month - 2, 12), from_march = modulo(month - 2, 12);
  int leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
  return 365 * year + leap_days + (153 * from_march + 2) / 5 - 719468;
}

static struct tm break_down(time_t time) {
  int day = floor_divide(time, DAY), second = modulo(time, DAY), month = 70 * 12 + day / 30;
  while (days_before(month) > day) month--;
  while (days_before(month + 1) <= day) month++;
  return (struct tm){.tm_sec = second % 60, .tm_min = second / 60 % 60, .tm_hour = second / 3600,
                     .tm_mday = day - days_before(month) + 1, .tm_mon = month % 12, .tm_year = month / 12,
                     .tm_wday = modulo(day + 4, 7), .tm_yday = day - days_before(month / 12 * 12)};
}

time_t mktime(struct tm *date) {
  int64_t month = date->tm_year * 12ll + date->tm_mon, days = (int64_t)days_before(month) + date->tm_mday - 1;
  int64_t time = days * DAY + date->tm_hour * 3600ll + date->tm_min * 60ll + date->tm_sec;
  if (month < -60000000 || month > 60000000 || time != (time_t)time) return __set_errno(EOVERFLOW), -1;
  *date = break_down(time);
  return time;
}

struct tm *gmtime(const time_t *time) {
  static struct tm date;
  date = break_down(*time);
  return &date;
}

struct tm *localtime(const time_t *time) { return gmtime(time); }
char *ctime(const time_t *time) { return asctime(gmtime(time)); }

char *asctime(const struct tm *date) {
  static char text[32];
  return strftime(text, sizeof text, "%c\n", date) ? text : NULL;
}

/* ISO 8601 gives a week to the year that has its Thursday. */
static int iso_week(const struct tm *date, int *year) {
  int january = date->tm_year * 12, thursday = days_before(january) + date->tm_yday + 3 - (date->tm_wday + 6) % 7;
  january += thursday < days_before(january) ? -12 : thursday >= days_before(january + 12) ? 12 : 0;
  *year = 1900 + january / 12;
  return (thursday - days_before(january)) / 7 + 1;
}

/* The format that a conversion stands for, if it is an abbreviation. */
static const char *expansion(int letter) {
  switch (letter) {
  case 'c': return "%a %b %e %T %Y";
  case 'D': case 'x': return "%m/%d/%y";
  case 'F': return "%Y-%m-%d";
  case 'r': return "%I:%M:%S %p";
  case 'R': return "%H:%M";
  case 'T': case 'X': return "%H:%M:%S";
  case 'n': return "\n";
  case 't': return "\t";
  case 'z': return "+0000";
  case 'Z': return "UTC";
  default: return NULL;
  }
}

enum { LONGEST_CONVERSION = 80 };

/* Writes one conversion, and gives its length. An invalid one is copied as it stands. */
static int convert(char text[LONGEST_CONVERSION], int letter, const struct tm *date) {
  if (expansion(letter)) return strftime(text, LONGEST_CONVERSION, expansion(letter), date);
  int year = 1900 + date->tm_year, number, digits = 2, longest = letter < 'a' ? 9 : 3;
  switch (letter) {
  case 'a': case 'A': return sprintf(text, "%.*s", longest, date->tm_wday + 0u < 7 ? DAYS[date->tm_wday] : "?");
  case 'b': case 'B': case 'h': return sprintf(text, "%.*s", longest, date->tm_mon + 0u < 12 ? MONTHS[date->tm_mon] : "?");
  case 'e': return sprintf(text, "%2d", date->tm_mday);
  case 'p': return sprintf(text, "%cM", date->tm_hour < 12 ? 'A' : 'P');
  case 'C': number = floor_divide(year, 100); break;
  case 'd': number = date->tm_mday; break;
  case 'g': iso_week(date, &year), number = modulo(year, 100); break;
  case 'G': iso_week(date, &year), number = year, digits = 1; break;
  case 'H': number = date->tm_hour; break;
  case 'I': number = (date->tm_hour + 11) % 12 + 1; break;
  case 'j': number = date->tm_yday + 1, digits = 3; break;
  case 'm': number = date->tm_mon + 1; break;
  case 'M': number = date->tm_min; break;
  case 'S': number = date->tm_sec; break;
  case 'u': number = (date->tm_wday + 6) % 7 + 1, digits = 1; break;
  case 'U': number = (date->tm_yday + 7 - date->tm_wday) / 7; break;
  case 'V': number = iso_week(date, &year); break;
  case 'w': number = date->tm_wday, digits = 1; break;
  case 'W': number = (date->tm_yday + 7 - (date->tm_wday + 6) % 7) / 7; break;
  case 'y': number = modulo(year, 100); break;
  case 'Y': number = year, digits = 1; break;
  default: return text[0] = '%', text[1] = letter, letter == '%' ? 1 : 2;
  }
  return sprintf(text, "%0*d", digits, number);
}

/* The body of strftime and wcsftime, which differ only in the type of their characters. */
#define FORMAT_TIME                                                                                \
  size_t count = 0;                                                                                \
  for (; count < room; format++) {                                                                 \
    if (*format != '%' || !format[1]) {                                                            \
      if (!(to[count] = *format)) return count;                                                    \
      count++;                                                                                     \
      continue;                                                                                    \
    }                                                                                              \
    char text[LONGEST_CONVERSION];                                                                 \
    format += 1 + ((format[1] == 'E' || format[1] == 'O') && format[2]);                           \
    for (int i = 0, length = convert(text, *format, date); i < length && count < room; i++)        \
      to[count++] = text[i];                                                                       \
  }                                                                                                \
  return 0

size_t strftime(char *to, size_t room, const char *format, const struct tm *date) { FORMAT_TIME; }
size_t wcsftime(wchar_t *to, size_t room, const wchar_t *format, const struct tm *date) { FORMAT_TIME; }
