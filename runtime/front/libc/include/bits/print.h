/* Read before a file that calls print or printLn without declaring them. */
void __print_int(int), __print_unsigned(unsigned), __print_double(double);
void __print_long(long long), __print_unsigned_long(unsigned long long);
void __printLn_int(int), __printLn_unsigned(unsigned), __printLn_double(double);
void __printLn_long(long long), __printLn_unsigned_long(unsigned long long);

/* Every floating type counts as double. They are not listed, since clangs differ in which they have. */
#define __print_by_type(name, x)                                                                   \
  _Generic(__builtin_choose_expr(__builtin_classify_type(x) == __builtin_classify_type(0.0), 0.0, (x) + 0), \
      unsigned: name##_unsigned,                                                                   \
      unsigned long: name##_unsigned,                                                              \
      long long: name##_long,                                                                      \
      unsigned long long: name##_unsigned_long,                                                    \
      double: name##_double,                                                                       \
      default: name##_int)(x)
