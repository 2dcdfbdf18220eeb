// Query export, by which every search crosses ranks. A *boundary query* is one whose limit reaches another rank's boxes
// in the top tree. It is *exported* to each such rank, which *imports* it and searches its own points.
#pragma once

#include <variant>

#include "domain/distributed_tree.hpp"
#include "domain/runtime/rounds.hpp"
#include "src/search/tasks.hpp"

namespace kith::KITH_BACKEND {

/// Gives each point the label of its component's root.
struct PointLabels {
  const TreeIndex* roots = nullptr;
  const i64* atRoot = nullptr;

  KITH_DEVICE i64 operator()(TreeIndex point) const { return atRoot[roots[point]]; }
};

/// Which boxes of the top tree a query reaches. Arrays go by the query's tree index.
template <class Real>
struct Reach {
  Targets targets = Targets::others;
  Limits<Real> limits;
  bool owned = false;              ///< The queries are among this rank's own points, which saves looking far.
  const i64* lastIds = nullptr;    ///< A box at exactly the limit counts only if it holds a smaller id; -1 allows any.
  PointLabels labels;              ///< A box does not count if all its points have the query's label...
  const i64* boxLabels = nullptr;  ///< ...which this gives for each node of the top tree, or -1.
};

/// One round of query export, on a rank that both exports and imports. The members for imports are empty until it is
/// sent.
template <class Real>
struct ExportRound {
  i64 begin;  ///< The round covers this range of the rank's boundary queries, with all their exports.
  i64 end;
  Buffer<i64> firstExports;    ///< Of each of those queries, and then the number of exports.
  Buffer<TreeIndex> exported;  ///< The query of each export, ascending. A query occurs once for each rank it goes to.
  DirectExchange plan;         ///< From exports to imports.
  Buffer<Real> coordinates;    ///< Of the imported queries, as is all that follows.
  PointSource<Real> imported;
  Buffer<Real> limits;

  /// A value for each imported query, from an array by query on the exporting rank. Collective.
  template <class T>
  Buffer<T> forward(Device& device, const T* byQuery) const {
    return plan.forward(gather(device, byQuery, exported).data());
  }
};

/// The queries that reach some rank, ascending. This is quickest for queries in curve order, since whole leaves of them
/// are ruled out first. Limits for each query must be padded like the queries.
template <class Real>
Buffer<TreeIndex> findBoundaryQueries(const DistributedTree<Real>& tree, const PointsView<Real>& queries,
                                      const Reach<Real>& reach);

/// Plans the export of the ascending `boundary` queries from `begin` to `end`, unless some rank would export or import
/// much more than `most`. Then it says into how many parts to split them. Collective.
template <class Real>
std::variant<ExportRound<Real>, RoundResult> planExport(const DistributedTree<Real>& tree,
                                                        const PointsView<Real>& queries, const TreeIndex* boundary,
                                                        i64 begin, i64 end, const Reach<Real>& reach, i64 most);

/// Sends the queries of a planned round, and with them `more` rows, which are in the plan's send order. Collective.
template <class Real>
void sendQueries(const DistributedTree<Real>& tree, const PointsView<Real>& queries, Limits<Real> limits,
                 ExportRound<Real>& round, Cargo more = {});

/// Plans and sends the `count` `boundary` queries, in as many rounds as that takes. Calls `answer` on every rank for
/// each round, which it may split as for `inRounds`. Collective.
template <class Real>
void exportQueries(const DistributedTree<Real>& tree, const PointsView<Real>& queries, const TreeIndex* boundary,
                   i64 count, const Reach<Real>& reach, i64 most,
                   const std::function<RoundResult(const ExportRound<Real>&)>& answer);

}  // namespace kith::KITH_BACKEND
