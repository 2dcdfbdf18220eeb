#include "domain/clusters/crossings.hpp"

#include <array>
#include <limits>

#include "domain/exchange/least_by_key.hpp"
#include "src/search/fof/union_find.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr i64 kBytesPerCrossing = 512;

/// If more than one in so many of a rank's points would be exported, a sample of them goes first to lower the bounds.
constexpr i64 kPointsPerCrossing = 4;
constexpr i64 kSampleStride = 256;

/// What a point brings along when it is exported.
struct EdgeQuery {
  Component component;
  i64 id;
  double floor;
};

}  // namespace

template <class Real>
Crossings<Real>::Crossings(const DistributedTree<Real>& tree, Forest<Real>& forest)
    : tree_(tree),
      device_(tree.runtime.device),
      forest_(forest),
      graph_(tree.runtime.comm),
      labels_(sequenceFrom(device_, i64{tree.runtime.comm.rank()} << 32, tree.owned())),
      own_{forest.view().components, labels_.data(), static_cast<u32>(tree.runtime.comm.rank())},
      chosen_(device_, 0) {}

template <class Real>
bool Crossings<Real>::spansAllPoints() const {
  const Buffer<TreeIndex>& roots = forest_.roots();
  constexpr i64 kMost = std::numeric_limits<i64>::max();
  std::array<i64, 2> maxima{kMost, 0};  // of the labels and of their negatives
  if (roots.empty()) maxima = {-1, -kMost};
  if (roots.size() == 1) maxima = {labels_.read(roots.read(0)), -labels_.read(roots.read(0))};
  tree_.runtime.comm.vote({maxima});
  return maxima[0] <= -maxima[1];
}

/// The bound of each point's component, or -1 if the point can have no edge so short.
template <class Real>
Buffer<Real> Crossings<Real>::limitsOfPoints() const {
  const ForestView<Real> forest = forest_.view();
  return tabulate<Real>(device_, roundUp(tree_.owned(), kWidth), [=] KITH_DEVICE(i64 i) -> Real {
    const Real bound = bitCast<Real>(forest.bounds[forest.components[i]]);
    return forest.floorOf(i) <= bound ? bound : -1;
  });
}

/// Searches this rank's points for the imports of a round, and returns what each export found.
template <class Real>
Buffer<Crossing> Crossings<Real>::answer(const ExportRound<Real>& round) const {
  const ForestView<Real> forest = forest_.view();
  const OwnComponents own = own_;
  const auto describe = [=, points = round.exported.data()] KITH_DEVICE(i64 i) -> EdgeQuery {
    return {own[own.roots[points[i]]], forest.idOf(points[i]), forest.floorOf(points[i])};
  };
  const Buffer<EdgeQuery> arrived =
      round.plan.forward(tabulate<EdgeQuery>(device_, round.exported.size(), describe).data());
  const EdgeQuery* const queries = arrived.data();
  const i64 count = arrived.size();
  const i64 padded = roundUp(count, kWidth);
  tree_.runtime.monitor.statistics.halo_points += count;

  // A group with no points here counts as a component after all others, which is named within each leaf of imports.
  const Buffer<u32> components =
      tabulate<u32>(device_, padded,
                    [=, labels = sharedLabels_.data(), roots = sharedRoots_.data(), shared = sharedRoots_.size(),
                     owned = tree_.owned()] KITH_DEVICE(i64 i) -> u32 {
                      const i64 label = queries[lesser(i, count - 1)].component.label;
                      if (const u32 at = findSorted(labels, shared, label); at != kNone) return roots[at];
                      i64 lane = 0;
                      while (queries[i / kWidth * kWidth + lane].component.label != label) ++lane;
                      return owned + lane;
                    });
  Buffer<Real> squares = tabulate<Real>(
      device_, padded, [=] KITH_DEVICE(i64 i) { return static_cast<Real>(queries[lesser(i, count - 1)].floor); });
  auto targets = Buffer<TreeIndex>::filled(device_, padded, 0xff);
  const auto imported = gatherBlocks<Real>(device_, round.imported, nullptr, count, tree_.dimensions());
  EdgeTask<Real> task = forest_.task();
  task.queries = imported.view();
  task.queryComponents = components.data();
  task.bounds = nullptr;
  task.limits = round.limits.data();
  task.squares = squares.data();
  task.targets = targets.data();
  searchEdges(device_, task);

  const auto crossing = [=, square = squares.data(), target = targets.data()] KITH_DEVICE(i64 i) -> Crossing {
    if (target[i] == kNone) return {Edge::none(), {}};
    return {Edge::between(queries[i].id, forest.idOf(target[i]), square[i]),
            {queries[i].component, own[own.roots[target[i]]]}};
  };
  return round.plan.backward(tabulate<Crossing>(device_, count, crossing).data());
}

/// Adds the best crossing of each of the `points` to those `found`, and lowers the bounds of their components.
template <class Real>
void Crossings<Real>::exportPoints(const Buffer<TreeIndex>& points, const Reach<Real>& reach,
                                   Buffer<Crossing>& found) const {
  SquareBits<Real>* const bounds = forest_.view().bounds;
  const auto keepBest = [&](const ExportRound<Real>& round) {
    const Buffer<Crossing> offers = answer(round);
    const Crossing* const offered = offers.data();
    const i64* const firsts = round.firstExports.data();
    const Buffer<u32> best = tabulate<u32>(device_, round.end - round.begin, [=] KITH_DEVICE(i64 i) -> u32 {
      i64 least = firsts[i];
      for (i64 item = least + 1; item < firsts[i + 1]; ++item) least = offered[item] < offered[least] ? item : least;
      if (!offered[least].edge.exists()) return kNone;
      atomic::lower(bounds + offered[least].link.a.root, static_cast<SquareBits<Real>>(offered[least].edge.square));
      return least;
    });
    const u32* const at = best.data();
    const Buffer<u32> useful = select(device_, best.size(), [=] KITH_DEVICE(i64 i) -> bool {
      return at[i] != kNone && offered[at[i]].edge.square == static_cast<u64>(bounds[offered[at[i]].link.a.root]);
    });
    found = concatenate(device_, found, gather(device_, offered, gather(device_, at, useful)));
    return RoundResult::done();
  };
  exportQueries<Real>(tree_, tree_.local.view.points, points.data(), points.size(), reach,
                      tree_.runtime.batchBytes(tree_.owned()) / kBytesPerCrossing, keepBest);
}

/// Crossings among which is each group's best, if that is no longer than the group's edges within ranks.
template <class Real>
Buffer<Crossing> Crossings<Real>::findCrossings() const {
  const PointLabels labels{own_.roots, own_.labels};
  const Buffer<i64> boxLabels = tree_.topTree.commonLabels(tree_.runtime, labelBoxes(tree_, labels));
  Buffer<Crossing> found;
  for (bool isSampled = false;; isSampled = true) {
    const Buffer<Real> limits = limitsOfPoints();
    const Reach<Real> reach{Targets::others, {0, limits.data()}, true, nullptr, labels, boxLabels.data()};
    const Buffer<TreeIndex> boundary = findBoundaryQueries(tree_, tree_.local.view.points, reach);
    if (isSampled || !tree_.runtime.comm.any(boundary.size() > tree_.owned() / kPointsPerCrossing + kSampleStride)) {
      exportPoints(boundary, reach, found);
      return found;
    }
    const auto sampled = [at = boundary.data()] KITH_DEVICE(i64 i) { return at[i * kSampleStride]; };
    exportPoints(tabulate<TreeIndex>(device_, divideUp(boundary.size(), kSampleStride), sampled), reach, found);
  }
}

template <class Real>
void Crossings<Real>::chooseEdges() {
  const Phase exchanging(tree_.runtime, "halo");
  const ForestView<Real> forest = forest_.view();
  const Buffer<Crossing> found = findCrossings();
  const auto rootOf = [at = found.data()] KITH_DEVICE(i64 i) -> i64 { return at[i].link.a.root; };
  LeastByKey<Crossing> best = leastByKey(device_, tabulate<i64>(device_, found.size(), rootOf), found, 31);
  Crossing* const crossings = best.values.data();
  const i64* const roots = best.keys.data();
  const i64 count = best.keys.size();

  // Each component first chooses between its two best edges, and a shared one then gives way to any better elsewhere.
  forEach(device_, count, [=] KITH_DEVICE(i64 i) {
    if (crossings[i].edge < forest.edgeOf(forest.chosen[roots[i]])) {
      forest.chosen[roots[i]] = kNone;
    } else {
      crossings[i].edge = Edge::none();
    }
  });
  const TreeIndex* const shared = sharedRoots_.data();
  const Buffer<Edge> mine = tabulate<Edge>(device_, sharedRoots_.size(), [=] KITH_DEVICE(i64 i) -> Edge {
    const u32 at = findSorted(roots, count, i64{shared[i]});
    return lesser(forest.edgeOf(forest.chosen[shared[i]]), at != kNone ? crossings[at].edge : Edge::none());
  });
  const Buffer<Edge> ofGroups = leastOverRanks(tree_.runtime, sharedLabels_, mine, labelBits());
  forEach(device_, mine.size(), [=, here = mine.data(), anywhere = ofGroups.data()] KITH_DEVICE(i64 i) {
    if (!(anywhere[i] < here[i])) return;
    forest.chosen[shared[i]] = kNone;
    if (const u32 at = findSorted(roots, count, i64{shared[i]}); at != kNone) crossings[at].edge = Edge::none();
  });

  const Buffer<u32> taken = select(device_, count, [=] KITH_DEVICE(i64 i) { return crossings[i].edge.exists(); });
  const auto take = [=, at = taken.data(), out = chosen_.extend(taken.size())] KITH_DEVICE(i64 i) -> Link {
    out[i] = crossings[at[i]].edge;
    return crossings[at[i]].link;
  };
  graph_.add(tabulate<Link>(device_, taken.size(), take).download());
}

template <class Real>
void Crossings<Real>::joinGroups() {
  const Phase merging(tree_.runtime, "merge");
  // Only now does a rank learn which of its components others have linked to. It adds what it has joined to those.
  const Buffer<Component> linked(device_, graph_.resolve());
  const auto linkToNewRoot = [own = own_, parents = forest_.view().parents, at = linked.data()]
      KITH_DEVICE(i64 i, Collector<Link> links) {
        const TreeIndex old = at[i].root;
        if (own.roots[old] != old) return;
        if (const TreeIndex root = findRoot(parents, old); root != old) links.add({own[old], own[root]});
      };
  graph_.add(collect<Link>(device_, linked.size(), linked.size(), linkToNewRoot).value_or(std::vector<Link>()));
  adoptLabels(graph_.resolve());
}

/// Unites the `linked` components that have the same label, and makes them the shared ones.
template <class Real>
void Crossings<Real>::adoptLabels(const std::vector<Component>& linked) {
  const Buffer<Component> components(device_, linked);
  const Component* const at = components.data();
  const i64 count = components.size();
  LeastByKey<u32> groups =
      leastByKey(device_, tabulate<i64>(device_, count, [=] KITH_DEVICE(i64 i) { return at[i].label; }),
                 tabulate<u32>(device_, count, [=] KITH_DEVICE(i64 i) { return at[i].root; }), labelBits());
  // A set's root is its smallest tree index, and is among those that are linked.
  forEach(device_, count,
          [at, labels = labels_.data(), parents = forest_.view().parents, roots = groups.values.data(),
           rowOf = groups.rowOfItem.data()] KITH_DEVICE(i64 i) {
            labels[at[i].root] = at[i].label;
            unite(parents, at[i].root, roots[rowOf[i]]);
          });
  sharedLabels_ = std::move(groups.keys);
  sharedRoots_ = std::move(groups.values);
}

template <class Real>
void Crossings<Real>::addTo(EdgeList& edges) {
  // A crossing that was chosen from both its ends is on two ranks. Its copies meet on a third.
  Records records = std::move(chosen_).takeRecords();
  const auto hashed = [at = edgesIn(records), ranks = tree_.runtime.comm.size()]
      KITH_DEVICE(i64 i) -> u32 { return hashBelow(at[i].i + at[i].j, ranks); };
  const ExchangePlan plan(tree_.runtime, tabulate<u32>(device_, records.count(), hashed));
  const Buffer<Edge> arrived = plan.forward(edgesIn(records));
  const Edge* const edge = arrived.data();
  Buffer<u32> order = sequence(device_, arrived.size());
  sortByKeys(device_, order, EdgeKeys{edge}, {0, tree_.idBits(), tree_.idBits()});
  const u32* const sorted = order.data();
  const Buffer<u32> firsts = select(device_, order.size(), [=] KITH_DEVICE(i64 i) -> bool {
    return i == 0 || edge[sorted[i]].i != edge[sorted[i - 1]].i || edge[sorted[i]].j != edge[sorted[i - 1]].j;
  });
  forEach(device_, firsts.size(), [=, at = firsts.data(), out = edges.extend(firsts.size())] KITH_DEVICE(i64 i) {
    out[i] = edge[sorted[at[i]]];
  });
}

template class Crossings<float>;
template class Crossings<double>;

}  // namespace kith::KITH_BACKEND
