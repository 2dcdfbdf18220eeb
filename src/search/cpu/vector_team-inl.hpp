// The CPU's team (see "src/search/walk.hpp"). Highway includes this file once for each instruction set.
#if defined(KITH_VECTOR_TEAM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KITH_VECTOR_TEAM_INL
#undef KITH_VECTOR_TEAM_INL
#else
#define KITH_VECTOR_TEAM_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <type_traits>

#include "src/search/cpu/lane_copy.hpp"
#include "src/search/cpu/sort_entries.hpp"
#include "src/search/tasks.hpp"

HWY_BEFORE_NAMESPACE();
namespace kith::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
class VectorTeam {
 public:
  using Value = Real;
  static constexpr u32 kCheapToSort = 24;
  static constexpr bool kTellsRemote = true;  ///< See `NearestSearch`.

  struct alignas(64) Lanes {
    Real at[kWidth];
  };

  /// A table for each byte of a mask.
  class SubsetSums {
   public:
    void set(const i64* values) {
      for (auto& table : tables_) {
        table[0] = 0;
        KITH_UNROLL
        for (int size = 1; size < 256; size *= 2) {
          const i64 value = *values++;
          for (int i = 0; i < size; ++i) table[size + i] = table[i] + value;
        }
      }
    }

    i64 of(u32 mask) const {
      return tables_[0][mask & 255] + tables_[1][mask >> 8 & 255] + tables_[2][mask >> 16 & 255] +
             tables_[3][mask >> 24];
    }

   private:
    alignas(64) i64 tables_[4][256];
  };

  explicit VectorTeam(const Space<Real>& space) : space_(space) {}

  void setQuery(const Bounds<Real>& box, Real limit) {
    box_ = box;
    wraps_ = limit >= clearanceSquared(box, space_, space_.dimensions);
  }

  void squares(const Real* block, Lanes& out) const { squaresFrom<1>(box_.low.at, block, out); }

  /// Squares from a point in or within reach of the query's box. The point's coordinates lie `Stride` apart.
  template <int Stride = kWidth>
  void squaresFrom(const Real* point, const Real* block, Lanes& out) const {
    sumSquares(out, [&](int axis, std::size_t at, auto wrap) HWY_ATTR {
      const auto direct = hn::Sub(hn::LoadU(Tag(), block + at), hn::Set(Tag(), point[axis * Stride]));
      return wrap ? hn::Min(hn::Abs(direct), hn::Sub(period(axis), hn::Abs(direct))) : direct;
    });
  }

  void gaps(const Real* lows, const Real* highs, Lanes& out) const {
    gapsFrom<1>(box_.low.at, box_.high.at, lows, highs, out);
  }

  void boxGaps(const Real* lows, const Real* highs, Lanes& out) const { gaps(lows, highs, out); }

  /// Gaps from a box whose coordinates lie `Stride` apart. Either it or the lanes' boxes must lie in the query's box.
  template <int Stride = kWidth>
  void gapsFrom(const Real* low, const Real* high, const Real* lows, const Real* highs, Lanes& out) const {
    sumSquares(out, [&](int axis, std::size_t at, auto wrap) HWY_ATTR {
      const auto above = hn::Sub(hn::LoadU(Tag(), lows + at), hn::Set(Tag(), high[axis * Stride]));
      const auto below = hn::Sub(hn::Set(Tag(), low[axis * Stride]), hn::LoadU(Tag(), highs + at));
      const auto direct = hn::Max(hn::Max(above, below), hn::Zero(Tag()));
      return wrap ? hn::Min(direct, hn::Add(period(axis), hn::Min(above, below))) : direct;
    });
  }

  void spans(const Real* lows, const Real* highs, Lanes& out) const {
    sumSquares(out, [&](int axis, std::size_t at, auto wrap) HWY_ATTR {
      return span(hn::Set(Tag(), box_.low[axis]), hn::LoadU(Tag(), lows + at), hn::LoadU(Tag(), highs + at), axis,
                  wrap);
    });
  }

  void spansFrom(const Real* low, const Real* high, const Real* block, Lanes& out) const {
    sumSquares(out, [&](int axis, std::size_t at, auto wrap) HWY_ATTR {
      return span(hn::LoadU(Tag(), block + at), hn::Set(Tag(), low[axis * kWidth]), hn::Set(Tag(), high[axis * kWidth]),
                  axis, wrap);
    });
  }

  void load(const Real* values, Lanes& out) const { std::copy_n(values, kWidth, out.at); }
  Real pick(const Lanes& lanes, int lane) const { return lanes.at[lane]; }

  u32 atMost(const Lanes& lanes, Real bound) const {
    return maskOf(
        Tag(), [&](std::size_t at) HWY_ATTR { return hn::Le(hn::Load(Tag(), lanes.at + at), hn::Set(Tag(), bound)); });
  }

  u32 atMostEach(const Lanes& lanes, const Real* bounds) const {
    return maskOf(Tag(), [&](std::size_t at) HWY_ATTR {
      return hn::Le(hn::Load(Tag(), lanes.at + at), hn::LoadU(Tag(), bounds + at));
    });
  }

  template <class Index>
  u32 equalTo(const Index* indices, Index index) const {
    using Indices = hn::CappedTag<u32, kMostLanes>;
    return maskOf(Indices(), [&](std::size_t at) HWY_ATTR {
      return hn::Eq(hn::LoadU(Indices(), reinterpret_cast<const u32*>(indices) + at), hn::Set(Indices(), u32{index}));
    });
  }

  u32 below(const Lanes& lanes, Real bound) const {
    return maskOf(
        Tag(), [&](std::size_t at) HWY_ATTR { return hn::Lt(hn::Load(Tag(), lanes.at + at), hn::Set(Tag(), bound)); });
  }

  template <class Keep>
  u32 filter(u32 mask, const Lanes& lanes, Keep keep) const {
    return sum(mask, [&](int lane) { return keep(lane, lanes.at[lane]) ? 1U << lane : 0U; });
  }

  void raise(Lanes& lanes, Real floor) const {
    for (std::size_t at = 0; at < kWidth; at += hn::Lanes(Tag())) {
      hn::Store(hn::Max(hn::Load(Tag(), lanes.at + at), hn::Set(Tag(), floor)), Tag(), lanes.at + at);
    }
  }

  void raiseEach(Lanes& lanes, const Real* floors) const {
    for (std::size_t at = 0; at < kWidth; at += hn::Lanes(Tag())) {
      hn::Store(hn::Max(hn::Load(Tag(), lanes.at + at), hn::LoadU(Tag(), floors + at)), Tag(), lanes.at + at);
    }
  }

  Real minimum(const Lanes& lanes, u32 mask) const { return leastTimes(1, lanes, mask); }
  Real maximum(const Lanes& lanes, u32 mask) const { return -leastTimes(-1, lanes, mask); }

  int least(const Lanes& lanes, u32 mask) const { return leastIndex(lanes.at, mask); }

  template <class T>
  int leastIndex(const T* values, u32 mask) const {
    int best = lowestBit(mask);
    while ((mask &= mask - 1) != 0) best = values[lowestBit(mask)] < values[best] ? lowestBit(mask) : best;
    return best;
  }

  int append(u32 mask, const Lanes& lanes, const LocalIndex* indices, Real* toSquares, LocalIndex* toIndices) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    return compress(mask, LaneCopy{lanes.at, toSquares}, LaneCopy{indices, toIndices});
#else
    return copyEach(mask, LaneCopy{lanes.at, toSquares}, LaneCopy{indices, toIndices});  // since they are few
#endif
  }

  /// Copies the lanes of `mask`, and returns how many they are. It may write up to 32 values for each copy.
  template <class... T>
  int compress(u32 mask, LaneCopy<T>... copies) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    const std::size_t width = hn::Lanes(Tag());
    for (std::size_t at = 0; at < kWidth; at += width) {
      const u64 bits = mask >> at & lowBits(static_cast<i64>(width));
      const int before = countBits(mask & lowBits(static_cast<i64>(at)));
      (compressVector(bits, copies.from + at, copies.to + before), ...);
    }
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
    // Without an instruction for it, Highway 1.0 compresses by a table that it copies at every call.
    (compressByTable(mask, copies), ...);
#else
    copyEach(mask, copies...);
#endif
    return countBits(mask);
  }

  /// A short list is sorted with no branches, by counting the squares below each.
  void sort(Real* squares, LocalIndex* indices, i64 count) const {
    if (count > kMostRanked) return sortEntries(squares, indices, count);
    using Rank = hwy::MakeSigned<Real>;
    const hn::RebindToSigned<Tag> rankTag;
    const auto width = static_cast<i64>(hn::Lanes(Tag()));
    alignas(64) Real unsorted[kMostRanked + 2 * kMostLanes];
    alignas(64) Rank ranks[kMostRanked + 2 * kMostLanes];
    LocalIndex unsortedIndices[kMostRanked];
    for (i64 at = 0; at < count; at += 2 * width) {
      const auto first = loadUpTo(squares + at, count - at);
      const auto second = loadUpTo(squares + at + width, count - at - width);
      auto firstRanks = hn::Zero(rankTag);
      auto secondRanks = hn::Zero(rankTag);
      for (i64 i = 0; i < count; ++i) {
        const auto other = hn::Set(Tag(), squares[i]);
        firstRanks = hn::Sub(firstRanks, hn::BitCast(rankTag, hn::VecFromMask(Tag(), hn::Lt(other, first))));
        secondRanks = hn::Sub(secondRanks, hn::BitCast(rankTag, hn::VecFromMask(Tag(), hn::Lt(other, second))));
      }
      hn::Store(first, Tag(), unsorted + at);
      hn::Store(second, Tag(), unsorted + at + width);
      hn::Store(firstRanks, rankTag, ranks + at);
      hn::Store(secondRanks, rankTag, ranks + at + width);
    }
    i64 rankSum = 0;
    for (i64 i = 0; i < count; ++i) {
      unsortedIndices[i] = indices[i];
      rankSum += ranks[i];
    }
    if (rankSum != count * (count - 1) / 2) return sortEntries(squares, indices, count);  // ties
    for (i64 i = 0; i < count; ++i) {
      squares[ranks[i]] = unsorted[i];
      indices[ranks[i]] = unsortedIndices[i];
    }
  }

  template <class Body>
  void forLanes(u32 mask, const Lanes& lanes, Body body) const {
    for (; mask != 0; mask &= mask - 1) body(lowestBit(mask), lanes.at[lowestBit(mask)]);
  }

  template <class Term>
  auto sum(u32 mask, Term term) const {
    decltype(term(0)) total = 0;
    for (; mask != 0; mask &= mask - 1) total += term(lowestBit(mask));
    return total;
  }

  template <class Body>
  void each(u32 count, Body body) const {
    for (u32 i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  void once(u32 /*i*/, Body body) const {
    body();
  }

  void sync() const {}

 private:
  static constexpr int kMostLanes = 16;
  static constexpr i64 kMostRanked = 256;
  using Tag = hn::CappedTag<Real, kMostLanes>;
  using Vector = hn::Vec<Tag>;

  Vector period(int axis) const { return hn::Set(Tag(), space_.period[axis]); }

  Vector span(Vector from, Vector low, Vector high, int axis, bool wrap) const {
    const auto above = hn::Sub(high, from);
    const auto below = hn::Sub(from, low);
    const auto direct = hn::Max(above, below);
    return wrap ? hn::Min(direct, hn::Add(period(axis), hn::Min(hn::Min(above, below), hn::Zero(Tag())))) : direct;
  }

  static Real leastTimes(Real sign, const Lanes& lanes, u32 mask) {
    auto least = hn::Set(Tag(), infinity<Real>());
    for (std::size_t at = 0; at < kWidth; at += hn::Lanes(Tag())) {
      const u64 bits = mask >> at;
      const auto values = hn::Mul(hn::Load(Tag(), lanes.at + at), hn::Set(Tag(), sign));
      least =
          hn::IfThenElse(hn::LoadMaskBits(Tag(), reinterpret_cast<const u8*>(&bits)), hn::Min(least, values), least);
    }
    return hn::GetLane(hn::MinOfLanes(Tag(), least));
  }

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  /// `T` is `Real`, or an index of 32 bits.
  template <class T>
  static void compressVector(u64 bits, const T* from, T* to) {
    if constexpr (std::is_same_v<T, double>) {
      // Highway 1.0 passes over this instruction for a table, which it copies at every call.
      _mm512_storeu_pd(to, _mm512_maskz_compress_pd(static_cast<__mmask8>(bits), _mm512_loadu_pd(from)));
    } else {
      const hn::Rebind<u32, Tag> tag;
      const auto values = hn::LoadU(tag, reinterpret_cast<const u32*>(from));
      hn::StoreU(hn::CompressBits(values, reinterpret_cast<const u8*>(&bits)), tag, reinterpret_cast<u32*>(to));
    }
  }
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  template <class T>
  static void compressByTable(u32 mask, LaneCopy<T> copy) {
    constexpr int kValues = kPackedWords * sizeof(u32) / sizeof(T);
    const hn::FixedTag<u32, kPackedWords> tag;
    KITH_UNROLL
    for (int at = 0; at < kWidth; at += kValues) {
      const u32 bits = mask >> at & lowBits(kValues);
      const auto words = hn::LoadU(tag, reinterpret_cast<const u32*>(copy.from + at));
      const auto order = hn::SetTableIndices(tag, kPackings<kValues>[bits].data());
      hn::StoreU(hn::TableLookupLanes(words, order), tag, reinterpret_cast<u32*>(copy.to));
      copy.to += countBits(bits);
    }
  }
#endif

  template <class... T>
  static int copyEach(u32 mask, LaneCopy<T>... copies) {
    for (u32 left = mask; left != 0; left &= left - 1) ((*copies.to++ = copies.from[lowestBit(left)]), ...);
    return countBits(mask);
  }

  static Vector addSquare(Vector side, Vector sum) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128 || (HWY_ARCH_X86 && HWY_TARGET > HWY_AVX2)
    // MulAdd rounds twice on these targets.
    alignas(64) Real sides[kMostLanes];
    alignas(64) Real sums[kMostLanes];
    hn::Store(side, Tag(), sides);
    hn::Store(sum, Tag(), sums);
    for (std::size_t i = 0; i < hn::Lanes(Tag()); ++i) sums[i] = fused(sides[i], sides[i], sums[i]);
    return hn::Load(Tag(), sums);
#else
    return hn::MulAdd(side, side, sum);
#endif
  }

  /// Reads nothing past `count` values: the memory there may be another thread's, or nobody's.
  static Vector loadUpTo(const Real* values, i64 count) {
    if (count >= static_cast<i64>(hn::Lanes(Tag()))) return hn::LoadU(Tag(), values);
#if HWY_MEM_OPS_MIGHT_FAULT
    alignas(64) Real padded[kMostLanes]{};
    for (i64 i = 0; i < count; ++i) padded[i] = values[i];
    return hn::Load(Tag(), padded);
#else
    return hn::MaskedLoad(hn::FirstN(Tag(), greater<i64>(count, 0)), Tag(), values);
#endif
  }

  template <class Side>
  void sumSquares(Lanes& out, Side side) const {
    const auto over = [&](auto dimensions, auto wrap) HWY_ATTR {
      for (std::size_t at = 0; at < kWidth; at += hn::Lanes(Tag())) {
        const auto first = side(0, at, wrap);
        auto sum = hn::Mul(first, first);
        for (int axis = 1; axis < dimensions; ++axis) sum = addSquare(side(axis, at + axis * kWidth, wrap), sum);
        hn::Store(sum, Tag(), out.at + at);
      }
    };
    if (space_.dimensions == 3 && !wraps_) return over(std::integral_constant<int, 3>(), std::false_type());
    return wraps_ ? over(space_.dimensions, std::true_type()) : over(space_.dimensions, std::false_type());
  }

  template <class AnyTag, class Test>
  static u32 maskOf(AnyTag tag, Test test) {
    u32 mask = 0;
    for (std::size_t at = 0; at < kWidth; at += hn::Lanes(tag)) {
      u64 bits = 0;
      hn::StoreMaskBits(tag, test(at), reinterpret_cast<u8*>(&bits));
      mask |= static_cast<u32>(bits) << at;
    }
    return mask;
  }

  Space<Real> space_;
  Bounds<Real> box_{};
  bool wraps_ = true;
};

}  // namespace kith::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
