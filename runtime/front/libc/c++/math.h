#pragma once
// In C++, this header has the overloads too: `sqrt(2.0f)` is a `float`.
#include <cmath>

using std::abs, std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atanh, std::cbrt, std::ceil,
    std::cos, std::cosh, std::erf, std::erfc, std::exp, std::exp2, std::expm1, std::fabs, std::floor,
    std::ilogb, std::lgamma, std::llrint, std::llround, std::log, std::log10, std::log1p, std::log2,
    std::logb, std::lrint, std::lround, std::nearbyint, std::rint, std::round, std::sin, std::sinh, std::sqrt,
    std::tan, std::tanh, std::tgamma, std::trunc, std::atan2, std::copysign, std::fdim, std::fmax, std::fmin,
    std::fmod, std::hypot, std::nextafter, std::pow, std::remainder, std::fma, std::frexp, std::ldexp,
    std::modf, std::nexttoward, std::remquo, std::scalbln, std::scalbn;
