/* The floating-point environment. Rounding is always to nearest, and arithmetic raises no flag, since
 * the compiler folds and moves it freely. */
#include <fenv.h>

const fenv_t __default_fenv = {0};
static fexcept_t flags;

int feclearexcept(int which) { return flags &= ~which, 0; }
int feraiseexcept(int which) { return flags |= which & FE_ALL_EXCEPT, 0; }
int fetestexcept(int which) { return flags & which; }
int fegetexceptflag(fexcept_t *saved, int which) { return *saved = flags & which, 0; }
int fesetexceptflag(const fexcept_t *saved, int which) { return feclearexcept(which), feraiseexcept(*saved & which); }
int fegetround(void) { return FE_TONEAREST; }
int fesetround(int direction) { return direction != FE_TONEAREST; }
int fegetenv(fenv_t *saved) { return saved->__flags = flags, 0; }
int fesetenv(const fenv_t *saved) { return flags = saved->__flags, 0; }
int feholdexcept(fenv_t *saved) { return fegetenv(saved), feclearexcept(FE_ALL_EXCEPT); }
int feupdateenv(const fenv_t *saved) { return feraiseexcept(saved->__flags); }
