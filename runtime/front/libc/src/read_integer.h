/* Reads an integer from a source such as that of text_source.h. */

/* A number out of range gives `most`, or for a negative one of a signed type the least. */
static uint64_t read_integer(struct source *source, unsigned base, uint64_t most, int is_signed) {
  int negative = peek(source) == '-', overflow = 0;
  if (negative || peek(source) == '+') advance(source);
  if ((base == 0 || base == 16) && peek(source) == '0') {
    advance(source), accept(source);
    if ((peek(source) | 32) == 'x') advance(source), base = 16;
    if (base == 0) base = 8;
  }
  if (base == 0) base = 10;
  if (base < 2 || base > 36) __set_errno(EINVAL), base = 0;
  uint64_t value = 0;
  for (unsigned digit; (digit = digit_value(peek(source))) < base; advance(source), accept(source)) {
    uint64_t low = (uint64_t)(uint32_t)value * base + digit, high = (value >> 32) * base + (low >> 32);
    overflow |= high >> 32 != 0;
    value = high << 32 | (uint32_t)low;
  }
  most += is_signed && negative;
  if (overflow || value > most) return __set_errno(ERANGE), most;
  return negative ? -value : value;
}
