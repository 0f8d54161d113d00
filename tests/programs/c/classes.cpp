// Inheritance, member pointers, templates, lambdas, and the lives of objects.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <new>

static volatile int three = 3;

struct Trace {
  const char *name;
  Trace(const char *name = "element") : name(name) { std::printf("+%s ", name); }
  ~Trace() { std::printf("-%s ", name); }
};
Trace first("first"), pair[2];
Trace early __attribute__((init_priority(101))) ("early");
thread_local Trace own("thread");
template <class T> struct Counted { static inline int value = three * int(sizeof(T)); };

static const char *local() {
  static Trace once("local");
  return once.name;
}

// More objects than `atexit` has room for.
template <int n> struct Many { ~Many() { std::printf("%d,", n); } };
template <int n> void many() {
  static Many<n> one;
  if constexpr (n > 0) many<n - 1>();
}

struct Base {
  int base = three;
  virtual ~Base() { std::printf("~Base "); }
  virtual int area() const = 0;
  virtual Base *self() { return this; }
  int plain(int x) const { return base * x; }
};
struct Left : virtual Base {
  int left = 10;
  Left() { std::printf("[%d] ", side()); }
  virtual int side() { return left; }
  int area() const override { return left + base; }
};
struct Right : virtual Base {
  double right = 2.5;
  virtual double scale(double by, long long shift) { return right * by + shift; }
};
struct Both final : Left, Right {
  ~Both() { std::printf("~Both "); }
  int side() override { return -1; }
  int area() const override { return Left::area() * 100; }
  double scale(double by, long long shift) override { return Right::scale(by, shift) + left; }
  Both *self() override { return this; }
};

template <class T, int n> struct Vector {
  T at[n];
  Vector operator+(const Vector &other) const {
    Vector sum;
    for (int i = 0; i < n; i++) sum.at[i] = at[i] + other.at[i];
    return sum;
  }
};
template <class... T> auto total(T... x) { return (x + ...); }
static int weigh(std::initializer_list<int> all) {
  int sum = 0;
  for (int x : all) sum = 10 * sum + x;
  return sum;
}

struct alignas(64) Aligned { char byte = 7; };
struct Pooled {
  static void *operator new(std::size_t size) { return std::printf("pool "), ::operator new(size); }
  static void operator delete(void *place, std::size_t size) { std::printf("back %d ", int(size)), ::operator delete(place); }
  std::int32_t word[3];
};

int main() {
  std::printf("\n%s ", local());
  std::atexit([] { std::printf("handler "); });
  std::printf("%s %s %d\n", local(), own.name, Counted<short>::value);
  many<40>();

  Both *both = new Both;
  Right *volatile right = both;
  Base *volatile base = both;
  std::printf("%d %d %g %d\n", base->area(), right->area(), right->scale(2, 1ll << 33), base->self() == base);

  int (Base::*volatile call)() const = &Base::area;
  int (Both::*volatile direct)(int) const = static_cast<int (Both::*)(int) const>(nullptr);
  int (Base::*volatile plain)(int) const = &Base::plain;
  double (Both::*volatile adjusted)(double, long long) = &Right::scale;
  double Both::*volatile field = &Right::right;
  std::printf("%d %d %d %g %g\n", (right->*call)(), !direct, (both->*plain)(5), (both->*adjusted)(4, 1), both->*field);
  delete right;

  Vector<short, 3> v{{1, 2, short(three)}};
  auto [x, y, z] = (v + v).at;
  int captured = 0;
  auto add = [&captured, z = z](auto step) mutable { return captured += step * z++; };
  add(2), add(1.5);
  int (*volatile pointer)(int) = [](int n) { return n * n; };
  std::printf("\n%d %d %d %g %d\n", x + y, captured, pointer(9), total(1, 2.5f, 3ll), weigh({1, three, 5}));

  delete[] new Trace[three];
  int *zeros = new int[three]();
  Aligned *aligned = new Aligned, *several = new (std::nothrow) Aligned[three];
  std::printf("%d %d %d ", zeros[2], int((std::uintptr_t(aligned) | std::uintptr_t(several)) % 64), several[2].byte);
  delete[] zeros, delete aligned, delete[] several;
  Pooled *volatile pooled = new Pooled;
  delete pooled;
  alignas(Trace) char room[sizeof(Trace)];
  (new (room) Trace("placed"))->~Trace();
  volatile std::size_t vast = PTRDIFF_MAX / 2;
  void *volatile none = operator new[](vast, std::nothrow);
  std::printf("%d\n", !none);
}
