#pragma once

#include "domain/runtime/runtime.hpp"
#include "src/geometry/point_source.hpp"
#include "src/tree/curve_order.hpp"
#include "src/tree/indices.hpp"

namespace kith::KITH_BACKEND {

/// Splits space along the Hilbert curve so that ranks get equal shares of some points, however those lie.
///
/// A *cell* is a set of points with a histogram of their keys, summed over all ranks. The first cell holds a sample of
/// all points. A bin that a boundary between ranks falls in becomes a cell of its own. At first that follows the same
/// curve to more bits. Later it is binned by keys in its own bounding cube or, once its points coincide, by global
/// index.
class Partition {
 public:
  struct Cell {
    Cube cube;
    int depth = 0;  ///< The leading bits that the keys of its points share.
    int bits = 0;
    i64 firstBin = 0;
    GlobalIndex firstIndex = 0;  ///< These two are for coincident points.
    i64 indicesPerBin = 1;
  };

  /// Balances the ranks' `points`. Those of rank r have the global indices from `offsets[r]` on. Collective.
  template <class Real>
  Partition(const Runtime& runtime, const PointSource<Real>& points, const Curve& curve,
            const std::vector<i64>& offsets);

  /// The rank whose part of space holds each point. The points have the global indices from `first` on.
  template <class Real>
  Buffer<u32> ranksOf(Device& device, const PointSource<Real>& points, HilbertCurve hilbert, GlobalIndex first) const;

 private:
  Buffer<Cell> cells_;
  Buffer<u32> bins_;  ///< For each bin its rank or, with the top bit set, the cell that refines it.
};

}  // namespace kith::KITH_BACKEND
