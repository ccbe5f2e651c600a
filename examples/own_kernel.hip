// Needs no HIP header, so it builds with any compiler that trihip itself does.
#include "range.hpp"

using trihip::Index;

extern "C" __attribute__((global)) void number(unsigned* out, Index width, Index height) {
  trihip::for_each_index(width, height, [&](Index x, Index y) { out[y * width + x] += y + x; });
}
