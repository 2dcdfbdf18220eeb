// DBSCAN is friends-of-friends among the core points, after which each other point joins its nearest core point.
#include "domain/clusters/dbscan.hpp"

#include "domain/exchange/least_by_key.hpp"
#include "domain/exchange/query_export.hpp"
#include "src/search/kernels.hpp"

namespace kith::KITH_BACKEND {
namespace {

Buffer<TreeIndex> pointsWith(Device& device, const Buffer<Company>& company, Company wanted) {
  return select(device, company.size(), [wanted, at = company.data()] KITH_DEVICE(i64 i) { return at[i] == wanted; });
}

/// The groups of the `core` points, among `count` points of which the rest are noise.
Groups amongAllPoints(Device& device, const Groups& linked, const Buffer<TreeIndex>& core, i64 count) {
  Groups groups{sequence(device, count), Buffer<i64>::filled(device, count, 0xff),
                gather(device, core.data(), linked.shared)};
  forEach(device, core.size(),
          [at = core.data(), rootOf = linked.roots.data(), labelOf = linked.labels.data(), roots = groups.roots.data(),
           labels = groups.labels.data()] KITH_DEVICE(i64 i) {
            roots[at[i]] = at[rootOf[i]];
            if (rootOf[i] == i) labels[at[i]] = labelOf[i];
          });
  return groups;
}

template <class Real>
struct NearestCores {
  Buffer<Real> squares;
  Buffer<LocalIndex> indices;
};

/// For each query, the nearest of this rank's core points within the limit, or infinity and `kNoPoint`.
template <class Real>
NearestCores<Real> findNearestCores(const DistributedTree<Real>& cores, const PointsView<Real>& queries, Real limit,
                                    QueryLayout layout) {
  Device& device = cores.runtime.device;
  if (cores.owned() == 0) {
    return {tabulate<Real>(device, queries.count, [] KITH_DEVICE(i64) { return infinity<Real>(); }),
            Buffer<LocalIndex>::filled(device, queries.count, 0xff)};
  }
  NearestCores<Real> found{{device, queries.count}, {device, queries.count}};
  const RowSink<Real> sink{found.squares.data(), found.indices.data(), 1};
  searchNearest(device, NearestTask<Real>{cores.local.view, queries, 1, {limit}, nullptr, sink}, cores.local.curve,
                layout);
  return found;
}

/// A core point that a border point may join.
struct CoreOffer {
  double square;
  i64 id;  ///< -1 for none.
  i64 label;

  KITH_DEVICE bool beats(const CoreOffer& other) const {
    return id >= 0 && (square < other.square || (square == other.square && id < other.id));
  }
};

/// Adds the border points to the groups of the core points.
template <class Real>
class Borders {
 public:
  /// `others` are the points of `tree` that may be border points.
  Borders(const DistributedTree<Real>& tree, const DistributedTree<Real>& cores, Buffer<TreeIndex> others, Real limit,
          Groups& groups)
      : tree_(tree),
        cores_(cores),
        device_(tree.runtime.device),
        limit_(limit),
        groups_(groups),
        others_(std::move(others)),
        queries_(
            gatherBlocks<Real>(device_, tree.local.view.points, others_.data(), others_.size(), tree.dimensions())),
        nearest_(findNearestCores(cores, queries_.view(), limit, layoutOf(others_.size(), cores.owned()))) {}

  /// Collective.
  void join() {
    if (tree_.runtime.comm.size() == 1) return joinHere();
    const Phase exchanging(tree_.runtime, "halo");
    joinElsewhere();
    const Buffer<i64> coreLabels = gather(device_, groups_.labels.data(), groups_.shared);
    joinHere();
    const Buffer<i64> labels = leastOverRanks(tree_.runtime, coreLabels,
                                              gather(device_, groups_.labels.data(), groups_.shared), tree_.idBits());
    device_.copyRows({groups_.labels.data(), labels.data(), labels.size(), sizeof(i64), groups_.shared.data()});
  }

  /// Puts each point in the component of its nearest core point, and lowers its component's label to its own id.
  void joinHere() {
    forEach(device_, others_.size(),
            [at = others_.data(), nearest = nearest_.indices.data(), treeIndices = tree_.treeIndices(),
             localIndices = tree_.local.view.points.localIndices, ids = tree_.ids(), roots = groups_.roots.data(),
             labels = groups_.labels.data()] KITH_DEVICE(i64 i) {
              const TreeIndex point = at[i];
              if (nearest[i] != kNoPoint) roots[point] = roots[treeIndices[nearest[i]]];
              atomic::lower(labels + roots[point], ids(localIndices[point]));
            });
  }

  /// A point whose nearest core point is on another rank becomes a shared component, with that point's label.
  void joinElsewhere() {
    auto flags = Buffer<u8>::filled(device_, roundUp(tree_.owned(), 8), 0);
    u8* const isShared = flags.data();
    forEach(device_, groups_.shared.size(),
            [=, at = groups_.shared.data()] KITH_DEVICE(i64 i) { isShared[at[i]] = 1; });
    const Reach<Real> reach{Targets::others, {limit_}};
    const Buffer<TreeIndex> boundary = findBoundaryQueries(cores_, queries_.view(), reach);
    const auto answer = [&](const ExportRound<Real>& round) {
      takeOffers(round, boundary.data() + round.begin, round.plan.backward(offer(round, isShared).data()), isShared);
      return RoundResult::done();
    };
    exportQueries<Real>(cores_, queries_.view(), boundary.data(), boundary.size(), reach,
                        tree_.runtime.batchBytes(tree_.owned()) / kBytesPerExport, answer);
    groups_.shared = selectFlagged(device_, flags);
  }

  /// The nearest core point to each import. Its component may gain a member on another rank, and so is shared.
  Buffer<CoreOffer> offer(const ExportRound<Real>& round, u8* isShared) const {
    const i64 count = round.imported.count;
    const auto imported = gatherBlocks<Real>(device_, round.imported, nullptr, count, tree_.dimensions());
    const NearestCores<Real> found = findNearestCores(cores_, imported.view(), limit_, QueryLayout::sparse);
    tree_.runtime.monitor.statistics.halo_points += count;
    return tabulate<CoreOffer>(device_, count,
                               [isShared, squares = found.squares.data(), indices = found.indices.data(),
                                treeIndices = tree_.treeIndices(), ids = tree_.ids(), roots = groups_.roots.data(),
                                labels = groups_.labels.data()] KITH_DEVICE(i64 i) -> CoreOffer {
                                 if (indices[i] == kNoPoint) return {0, -1, -1};
                                 const TreeIndex root = roots[treeIndices[indices[i]]];
                                 isShared[root] = 1;
                                 return {squares[i], ids(indices[i]), labels[root]};
                               });
  }

  void takeOffers(const ExportRound<Real>& round, const TreeIndex* queries, const Buffer<CoreOffer>& offers,
                  u8* isShared) {
    forEach(device_, round.end - round.begin,
            [queries, isShared, offered = offers.data(), firsts = round.firstExports.data(), at = others_.data(),
             squares = nearest_.squares.data(), nearest = nearest_.indices.data(), ids = tree_.ids(),
             labels = groups_.labels.data()] KITH_DEVICE(i64 i) {
              const TreeIndex query = queries[i];
              CoreOffer best{squares[query], nearest[query] != kNoPoint ? ids(nearest[query]) : -1, -1};
              for (i64 item = firsts[i]; item < firsts[i + 1]; ++item) {
                if (offered[item].beats(best)) best = offered[item];
              }
              if (best.label < 0) return;
              nearest[query] = kNoPoint;
              labels[at[query]] = best.label;
              isShared[at[query]] = 1;
            });
  }

 private:
  static constexpr i64 kBytesPerExport = 256;

  const DistributedTree<Real>& tree_;
  const DistributedTree<Real>& cores_;
  Device& device_;
  Real limit_;
  Groups& groups_;
  Buffer<TreeIndex> others_;
  PointBlocks<Real> queries_;
  NearestCores<Real> nearest_;
};

}  // namespace

template <class Real>
DenseGroups findClusters(const DistributedTree<Real>& tree, double eps, i64 minSamples) {
  Device& device = tree.runtime.device;
  const Phase searching(tree.runtime, "search");
  DenseGroups found{{}, findCompany(tree, limitOf<Real>(eps), minSamples)};
  if (minSamples == 1) {
    found.groups = findGroups(tree, eps);
    return found;
  }
  const Buffer<TreeIndex> core = pointsWith(device, found.company, Company::enough);
  const DistributedTree<Real> cores(tree, core);
  found.groups = amongAllPoints(device, findGroups(cores, eps), core, tree.owned());
  Buffer<TreeIndex> others = pointsWith(device, found.company, Company::some);
  Borders<Real>(tree, cores, std::move(others), limitOf<Real>(eps), found.groups).join();
  return found;
}

template <class Real>
Clusters labelClusters(const DistributedTree<Real>& tree, const DbscanOptions& options, const Clusters& into) {
  const Runtime& runtime = tree.runtime;
  Clusters result{makeResult(runtime, into.labels, tree.facts.given, 1, Scalar::int64, tree.memory, "labels")};
  if (options.return_core) {
    result.core = makeResult(runtime, into.core, tree.facts.given, 1, Scalar::int32, tree.memory, "core flags");
  }
  const DenseGroups found = findClusters(tree, options.eps, options.min_samples);

  const Phase returning(runtime, "return");
  deliverFromRoots(tree, result.labels, found.groups, found.groups.labels, Usually::minusOne);
  if (options.return_core) {
    const auto byLocalIndex = [company = found.company.data(), treeIndices = tree.treeIndices()]
        KITH_DEVICE(i64 i) -> int { return company[treeIndices[i]] == Company::enough; };
    tree.deliver(result.core, tabulate<int>(runtime.device, tree.owned(), byLocalIndex).data());
  }
  return result;
}

KITH_INSTANTIATE(findClusters);
KITH_INSTANTIATE(labelClusters);

}  // namespace kith::KITH_BACKEND
