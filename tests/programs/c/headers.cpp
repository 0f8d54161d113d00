// Every header of the C++ library.
extern "C" {
#include <math.h>
#include <stdlib.h>
}
#define N 8
#define T 8
#include <algorithm>
#include <array>
#include <cassert>
#include <cctype>
#include <cerrno>
#include <cfenv>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <clocale>
#include <cmath>
#include <csetjmp>
#include <csignal>
#include <cstdalign>
#include <cstdarg>
#include <cstdbool>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <cuchar>
#include <cwchar>
#include <cwctype>
#include <initializer_list>
#include <limits>
#include <math.h>
#include <new>
#include <numeric>
#include <stdlib.h>
#include <type_traits>
#include <utility>

#undef T
using std::printf;
template <class A, class B> constexpr bool same = std::is_same_v<A, B>;
enum class Colour : std::uint8_t { red };

static_assert(same<decltype(std::sqrt(2.f)), float> && same<decltype(sqrt(2)), double>);
static_assert(same<decltype(std::pow(2.f, 2)), double> && same<decltype(std::fma(1.f, 1.f, 1.f)), float>);
static_assert(same<std::decay_t<const int (&)[3]>, const int *> && same<std::decay_t<void(int)>, void (*)(int)>);
static_assert(same<std::make_unsigned_t<const short>, const unsigned short> && same<std::make_signed_t<unsigned long>, long>);
static_assert(same<std::common_type_t<char, unsigned, float>, float> && same<std::underlying_type_t<Colour>, std::uint8_t>);
static_assert(same<std::remove_all_extents_t<int[2][3]>, int> && std::extent_v<int[2][3], 1> == 3);
static_assert(std::conjunction_v<std::is_signed<float>, std::negation<std::is_unsigned<Colour>>, std::is_enum<Colour>>);
static_assert(std::is_trivially_copy_constructible_v<std::pair<int, char>> && !std::is_convertible_v<Colour, int>);
static_assert(std::make_index_sequence<4>::size() == 4 && std::gcd(-12, 18) == 6 && std::lcm(4, -6) == 12);

template <class T> void limits() {
  using L = std::numeric_limits<const T>;
  printf("%g %g %g %g %d %d %d %d %d\n", double(L::min()), double(L::max()), double(L::lowest()), double(L::epsilon()),
         L::digits, L::digits10, L::max_digits10, L::is_signed, L::is_modulo);
}

template <class C> void show(const C &all) {
  std::for_each(std::begin(all), std::end(all), [](int x) { printf("%d ", x); });
  std::puts("");
}

int main() {
  volatile float x = -2.75f;
  int exponent;
  printf("%g %g %g %g %g ", abs(x), std::abs(-2.5), std::floor(x), std::fmod(7, x), std::ldexp(3, 2));
  printf("%g %d %d %d\n", std::frexp(x, &exponent), std::isnan(x), std::signbit(x), std::isless(x, 0));
  limits<bool>(), limits<std::int8_t>(), limits<std::uint16_t>(), limits<int>(), limits<std::int64_t>();
  limits<std::uint64_t>(), limits<float>(), limits<double>();

  char text[16];
  std::snprintf(text, sizeof text, "%" PRId64, std::int64_t(1) << 40);
  printf("%d %ld %c %d\n", int(std::strlen(text)), std::strtol(text + 9, nullptr, 10), std::toupper('a'),
         std::to_integer<int>(~(std::byte{3} << 2 | std::byte{1})));

  std::array<int, 13> a{}, b;
  unsigned seed = 1;
  std::generate(a.begin(), a.end(), [&] { return (seed = seed * 1103515245 + 12345) >> 16 & 15; });
  std::iota(b.begin(), b.end(), -4);
  printf("%d %d %d %d\n", std::accumulate(a.begin(), a.end(), 0), std::inner_product(a.begin(), a.end(), b.begin(), 0),
         int(std::max_element(a.begin(), a.end()) - a.begin()), int(std::count(a.begin(), a.end(), a[3])));
  for (int n = 0; n <= 13; n += 1 + n / 3) {
    std::copy(a.begin(), a.end(), b.begin());
    std::sort(b.begin(), b.begin() + n, [](int x, int y) { return x > y; });
    show(b);
  }
  std::sort(a.begin(), a.end());
  for (int key : {-1, a[4], 8, 99})
    printf("%d %d %d, ", int(std::lower_bound(a.begin(), a.end(), key) - a.begin()),
           int(std::upper_bound(a.begin(), a.end(), key) - a.begin()), std::binary_search(a.begin(), a.end(), key));
  std::transform(a.begin(), a.end(), b.begin(), [](int x) { return std::clamp(x, 4, 11); });
  std::reverse(b.begin(), b.end());
  std::swap(a, b);
  std::fill_n(a.begin(), 2, std::min({5, 2, 9}));
  show(a);
  auto [low, high] = std::array{1, 2};
  auto [number, letter] = std::make_pair(std::exchange(low, 5), 'x');
  printf("%d %d %d %c %d %d %d %d\n", low, high, number, letter, a == b, a < b, std::is_sorted(b.begin(), b.end()),
         std::none_of(a.begin(), a.end(), [](int x) { return x > 11; }));
}
