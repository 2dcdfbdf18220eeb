// Gadget's softened gravity, in which a particle is a cubic spline. It has no branches, so that loops over it become
// vector code, and uses only operations that round alike on every back end.
#pragma once

#include "src/device/portable.hpp"

namespace kith {

/// The support of the spline, in Plummer-equivalent softening lengths.
inline constexpr double kSupportInSoftenings = 2.8;

/// Good to about 2e-7. The machines' own approximations differ, and a true root and quotient take twice as long.
KITH_HOST_DEVICE KITH_INLINE float inverseRoot(float square) {
  auto root = bitCast<float>(0x5f375a86U - (bitCast<u32>(square) >> 1));
  const float half = 0.5F * square;
  KITH_UNROLL
  for (int step = 0; step < 3; ++step) root *= fused(-half * root, root, 1.5F);
  return root;
}

/// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
KITH_HOST_DEVICE KITH_INLINE float polynomial(float x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return c0;
  } else {
    return fused(polynomial(x, rest...), x, c0);
  }
}

/// With k the `scale` and D = (1/r) d/dr: the softened 1/r is k `value`, D of it is k^3 `slope`, and D of that is
/// k^5 `curve`.
struct InverseDistance {
  float scale;
  float value = 1;
  float slope = -1;
  float curve = 3;
};

KITH_HOST_DEVICE KITH_INLINE InverseDistance either(bool first, InverseDistance a, InverseDistance b) {
  return {a.scale, first ? a.value : b.value, first ? a.slope : b.slope, first ? a.curve : b.curve};
}

/// From the support outward, `MayBeInside` makes no difference to any bit.
template <bool MayBeInside>
KITH_HOST_DEVICE KITH_INLINE InverseDistance inverseDistance(float square, float support) {
  if constexpr (!MayBeInside) {
    return {inverseRoot(square)};
  } else {
    const bool inside = square < support * support;
    const float scale = inverseRoot(inside ? support * support : square);
    const float u2 = square * scale * scale;
    const float v = inverseRoot(u2);  // 1/u, which is finite even at 0
    const float u = u2 * v;
    const float v3 = v * v * v;
    const InverseDistance core{scale, fused(polynomial(u2, -16.F / 3, fused(-6.4F, u, 9.6F)), u2, 2.8F),
                               fused(fused(-32.F, u, 38.4F), u2, -32.F / 3), fused(-96.F, u, 76.8F)};
    const InverseDistance shell{scale,
                                fused(polynomial(u, -32.F / 3, 16.F, -9.6F, 32.F / 15), u2, fused(-1.F / 15, v, 3.2F)),
                                fused(1.F / 15, v3, polynomial(u, -64.F / 3, 48.F, -38.4F, 32.F / 3)),
                                fused(fused(-0.2F * v, v3, 48.F), v, fused(32.F, u, -76.8F))};
    return either(inside, either(u < 0.5F, core, shell), {scale});
  }
}

}  // namespace kith
