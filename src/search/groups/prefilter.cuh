#pragma once

#include "src/search/gpu/warp.cuh"

namespace kith::gpu {

/// Tells which of a leaf's 32 points may lie within the radius of any of a warp's 32 queries, on the tensor cores.
///
/// With a point u and a query v measured from the queries' centre, and scaled to suit half precision, all 1024 values
/// of |u|^2 - 2 u.v + |v|^2 - r^2 are one matrix product. Rounding its factors to 11 bits moves a value by at most
/// (7 |v|^2 + 11 r^2) / 2048 where |u - v| <= r. More than that is taken off, so a point in reach always gives a
/// negative value. So the prefilter may pass points that are too far, but never drops one in reach.
///
/// The matrices lie across lanes as the instruction wants them: lane 4g + c holds axis c of items 4g to 4g + 3. The
/// fourth column carries the terms of the query alone, so a fourth axis is ignored.
template <class Real, int Dim>
class Prefilter {
 public:
  Prefilter() = default;

  /// For the block of `queries`, whose bounds are `box`. This lane's is `query`.
  __device__ KITH_INLINE Prefilter(const Real* queries, const Point<Real>& query, const Bounds<Real>& box,
                                   const Space<Real>& space, bool mayWrap) {
    laneOffset_ = pinned((lesser(column(), kAxes - 1) * kWidth + (laneIndex() & ~3)) * sizeof(Real));
    Real side = 0x1p-58;
    forAxes(kAxes, [&](int axis) { side = greater(side, box.high[axis] - box.low[axis]); });
    scale_ = Real{0.25} / side;

    Real square = 0;
    Real farthest = kFarthest;
    forAxes(kAxes, [&](int axis) {
      const Real offset = -(box.low[axis] / 2 + box.high[axis] / 2) * scale_;
      const Real period = space.period[axis] * scale_;
      const Real own = fused(query[axis], scale_, offset);
      square = fused(own, own, square);
      const bool wraps = mayWrap && space.period[axis] < infinity<Real>();
      if (wraps) {
        // The nearest image must be the same from every query, and finding it rounds in units of the period.
        farthest = lesser(farthest, fused(period, Real{0.49}, Real{-0.36}));
        margin_ = fused(period * kImageError, period, margin_);
      }
      if (column() == axis) axis_ = {scale_, offset, wraps ? period : 0, wraps ? 1 / period : 0};
    });
    const Real usable = (farthest * farthest - margin_) / scale_ / scale_;
    usableBelow_ = warpMin(square <= Real{0.125} && farthest > 0 && usable > 0 ? leadingBits(usable) : 0);
    ownSquare_ = static_cast<float>(square) * (1 - 0x1p-8F);

    const Quad own = map<false>(queries);
#pragma unroll
    for (int i = 0; i < 4; ++i) queries_[i] = column() < kAxes ? toHalves(-2 * own.at[i], 1) : 0;
  }

  /// Whether it may be used while no squared radius has leading bits above `reach`.
  __device__ KITH_INLINE bool isUsable(u32 reach) const { return reach < usableBelow_; }

  /// Sets each lane's squared radius.
  __device__ KITH_INLINE void setRadius(Real radius) {
    const u32 terms =
        toHalves(ownSquare_, static_cast<float>(fused(radius * scale_, scale_, margin_)) * -(1 + 0x1p-7F));
    const u32 replaced = column() == 3 ? ~0U : 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      // Written as a conditional, this would make the compiler recompute the other columns each time.
      asm("lop3.b32 %0, %1, %2, %0, 0xca;"
          : "+r"(queries_[i])
          : "r"(replaced), "r"(__shfl_sync(kAllLanes, terms, i, 4)));
    }
  }

  /// A mask of the points of `block` that pass.
  template <bool Wrap>
  __device__ KITH_INLINE u32 filter(const Real* block) const {
    const Quad points = map<Wrap>(block);
    u32 signs[4]{};
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      const u32 first = toHalves(points.at[i], points.at[i] * points.at[i]);
      const u32 second = toHalves(points.at[i + 1], points.at[i + 1] * points.at[i + 1]);
#pragma unroll
      for (const u32 queries : queries_) {
        float values[4];
        asm volatile(
            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %7, %7, %7};"
            : "=f"(values[0]), "=f"(values[1]), "=f"(values[2]), "=f"(values[3])
            : "r"(first), "r"(second), "r"(queries), "f"(0.0F));
        signs[i] |= __float_as_uint(values[0]) | __float_as_uint(values[1]);
        signs[i + 1] |= __float_as_uint(values[2]) | __float_as_uint(values[3]);
      }
    }
    u32 passed = 0;
#pragma unroll
    for (int i = 3; i >= 0; --i) passed = __funnelshift_l(signs[i], passed, 1);
    return warpOr(passed << laneOffset_ / sizeof(Real) % kWidth);
  }

 private:
  static constexpr int kAxes = lesser(Dim, 3);
  static constexpr Real kFarthest = 128;  // so that squares fit in half precision
  static constexpr Real kImageError = sizeof(Real) == 4 ? 0x1p-34 : 0x1p-92;

  struct Quad {
    float at[4];
  };

  /// From a coordinate to its scaled offset from the centre. Columns that hold no axis map everything to 1.
  struct AxisMap {
    Real scale = 0;
    Real offset = 1;
    Real period = 0;
    Real perPeriod = 0;
  };

  __device__ KITH_INLINE static int column() { return laneIndex() % 4; }

  __device__ KITH_INLINE static u32 toHalves(float low, float high) {
    u32 both = 0;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(low), "f"(high));
#else
    asm("{.reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b};}"
        : "=r"(both)
        : "f"(low), "f"(high));
#endif
    return both;
  }

  template <bool Wrap>
  __device__ KITH_INLINE Quad map(const Real* block) const {
    struct alignas(16) Coordinates {
      Real at[4];
    };
    auto values = *reinterpret_cast<const Coordinates*>(reinterpret_cast<const u8*>(block) + laneOffset_);
#pragma unroll
    for (Real& value : values.at) value = fused(value, axis_.scale, axis_.offset);
    if constexpr (Wrap) {
#pragma unroll
      for (Real& value : values.at) value = fused(rint(value * axis_.perPeriod), -axis_.period, value);
    }
    return {{static_cast<float>(values.at[0]), static_cast<float>(values.at[1]), static_cast<float>(values.at[2]),
             static_cast<float>(values.at[3])}};
  }

  u32 laneOffset_;  ///< Where in a block this lane's four coordinates lie, in bytes.
  AxisMap axis_;
  Real scale_;
  Real margin_ = 0x1p-21;  ///< Added to every scaled radius. It starts at what underflow can lose.
  float ownSquare_;
  u32 usableBelow_;
  u32 queries_[4];
};

}  // namespace kith::gpu
