#pragma once
// In C++, this header has the overloads too: `abs(-2.5)` must not go through an `int`.
#include <cstdlib>

using std::abs, std::div;
