#pragma once

#include "domain/exchange/query_export.hpp"
#include "src/search/kernels.hpp"

namespace kith::KITH_BACKEND {

/// Radius queries, on the rank that gave them. Arrays go by their rows there.
template <class Real>
struct RadiusQueries {
  std::optional<PointSource<Real>> points;  ///< Empty if they are the owned points, by local index.
  Limits<Real> limits;
  std::optional<const i64*> excludedIds;        ///< Of a point for each query to leave out. Given on all ranks or none.
  QueryLayout ofAllRanks = QueryLayout::dense;  ///< How all ranks' queries lie among all ranks' points.
};

/// Counts and then lists the points of all ranks within the limits of this rank's queries.
///
/// A query that reaches no other rank is answered where it is, straight into the result. Any other is exported to every
/// rank that it reaches, its own included, and the lists that come back are merged. Every member is collective.
template <class Real>
class RadiusSearch {
 public:
  RadiusSearch(const DistributedTree<Real>& tree, const RadiusQueries<Real>& queries);

  /// A count for each row, and one more entry for `scanCounts`. `forLists` prepares for `list`.
  Buffer<i64> count(bool forLists);

  /// Writes the lists, which hold `entries` in all, from their `offsets` on. Sorting needs `sink.distances`.
  void list(const i64* offsets, i64 entries, RowSink<Real> sink, bool sorts) const;

 private:
  using Answer = std::function<RoundResult(const ExportRound<Real>&, i64 bytesToSpend)>;

  void exportBoundary(const Answer& answer) const;
  Limits<Real> innerLimits() const { return boundary_.empty() ? queries_.limits : Limits<Real>{0, skipping_.data()}; }
  Reach<Real> reach(Targets targets) const {
    return {targets, {queries_.limits.all, limitsInOrder_.data()}, layout_ == QueryLayout::own};
  }

  const DistributedTree<Real>& tree_;
  RadiusQueries<Real> queries_;
  PointBlocks<Real> sorted_;
  PointsView<Real> view_;  ///< The queries in order along the curve. Their local indices are their rows.
  QueryLayout layout_;
  Buffer<TreeIndex> excluded_;  ///< By row.
  Buffer<Real> limitsInOrder_;  ///< Only on several ranks, if each query has its own.
  Buffer<TreeIndex> boundary_;
  Buffer<Real> skipping_;  ///< The limits by row, but negative for the boundary queries.
  Buffer<u32> lengths_;    ///< What each export finds. Exports have the same order however they are split.
};

}  // namespace kith::KITH_BACKEND
