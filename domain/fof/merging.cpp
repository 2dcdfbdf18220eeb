#include "domain/fof/merging.hpp"

#include "src/search/fof/union_find.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// A boundary is wide if it makes more than one export or import for so many of a rank's points.
constexpr i64 kPointsPerExport = 4;

template <class Real>
Reach<Real> reachOfLinks(Real limit) {
  return {Targets::half, {limit}, true};
}

template <class Real>
i64 mostExports(const DistributedTree<Real>& tree) {
  return tree.runtime.batchBytes(tree.owned()) / 128;
}

template <class Real>
class GroupMerger {
 public:
  GroupMerger(const DistributedTree<Real>& tree, Real limit, Linker<Real>& linker, Groups& groups)
      : tree_(tree),
        device_(tree.runtime.device),
        reach_(reachOfLinks(limit)),
        linker_(linker),
        groups_(groups),
        own_{groups.roots.data(), groups.labels.data(), static_cast<u32>(tree.runtime.comm.rank())},
        graph_(tree.runtime.comm) {}

  /// Gives each component that is linked to another the smallest label in its group.
  void relabel() {
    const Phase merging(tree_.runtime, "merge");
    const Buffer<Component> resolved(device_, graph_.resolve());
    groups_.shared =
        tabulate<TreeIndex>(device_, resolved.size(), [own = own_, at = resolved.data()] KITH_DEVICE(i64 i) {
          own.labels[at[i].root] = at[i].label;
          return at[i].root;
        });
  }

  /// For a wide boundary, as in a dense core or at a huge link length. A first pass exports only a few points of the
  /// top-tree boxes whose points all have one label. The full pass can then skip the boxes that have a point's label.
  void passTwice(const Buffer<TreeIndex>& boundary) {
    for (const bool first : {true, false}) {
      const std::vector<i64> mine = labelBoxes(tree_, {own_.roots, own_.labels});
      const Buffer<i64> common = tree_.topTree.commonLabels(tree_.runtime, mine);
      reach_.labels = {own_.roots, own_.labels};
      reach_.boxLabels = common.data();
      linker_.findNodeRoots();
      first ? exportInRounds(representatives(mine)) : exportInRounds(boundary);
      relabel();
    }
  }

  void exportInRounds(const Buffer<TreeIndex>& points) {
    const i64 most = mostExports(tree_);
    inRounds(tree_.runtime, points.size(), [&](i64 begin, i64 end) {
      auto planned = planExport(tree_, tree_.local.view.points, points.data(), begin, end, reach_, most);
      auto* const round = std::get_if<ExportRound<Real>>(&planned);
      if (round == nullptr) return std::get<RoundResult>(planned);
      findLinks(*round);
      return RoundResult::done();
    });
  }

  /// A point from each end of every run of boxes that share a label.
  Buffer<TreeIndex> representatives(const std::vector<i64>& boxLabels) const {
    std::vector<TreeIndex> points;
    for (i64 box = 0; box < std::ssize(boxLabels); ++box) {
      const bool inside = box > 0 && box + 1 < std::ssize(boxLabels) && boxLabels[box - 1] == boxLabels[box] &&
                          boxLabels[box + 1] == boxLabels[box];
      if (boxLabels[box] >= 0 && !inside) points.push_back(tree_.topTree.boxStarts()[box]);
    }
    return {device_, points};
  }

  /// Sends a round, and links what it brings to this rank's points.
  void findLinks(ExportRound<Real>& round) {
    const auto sent =
        tabulate<Component>(device_, round.plan.sent(),
                            [own = own_, order = round.plan.sendOrder().data(), points = round.exported.data()]
                            KITH_DEVICE(i64 i) { return own[own.roots[points[order[i]]]]; });
    const i64 count = round.plan.received();
    Buffer<Component> arrived(device_, count);
    sendQueries(tree_, tree_.local.view.points, reach_.limits, round, {arrived.data(), sent.data(), sizeof(Component)});
    if (count == 0) return;

    const Component* const theirs = arrived.data();
    const auto imported = gatherBlocks<Real>(device_, round.imported, nullptr, count, tree_.dimensions());
    // Imported points of one leaf that share a label are already joined.
    const auto joinedTo = tabulate<u32>(device_, count, [=] KITH_DEVICE(i64 i) {
      i64 first = i / kWidth * kWidth;
      while (theirs[first].label != theirs[i].label) ++first;
      return first;
    });
    const Buffer<TreeIndex> joined = linker_.linkImported(imported.view(), joinedTo);
    tree_.runtime.monitor.statistics.halo_points += count;

    // Imported points may also have joined some of this rank's components to each other.
    const auto findLink = [=, own = own_, first = joinedTo.data(), rootOf = joined.data(), parent = linker_.parents()]
        KITH_DEVICE(i64 item, Collector<Link> links) {
          if (item < count) {
            if (first[item] == item && rootOf[item] != kNone) links.add({theirs[item], own[rootOf[item]]});
          } else if (const TreeIndex i = item - count; (own.roots[i] == i) & (atomic::load(parent + i) != i)) {
            links.add({own[i], own[findRoot(parent, i)]});
          }
        };
    const i64 items = count + tree_.owned();
    std::optional<std::vector<Link>> links;
    for (i64 most = 1 << 16; !links; most *= 8) links = collect<Link>(device_, items, lesser(most, items), findLink);
    graph_.add(*links);
  }

 private:
  const DistributedTree<Real>& tree_;
  Device& device_;
  Reach<Real> reach_;
  Linker<Real>& linker_;
  Groups& groups_;
  OwnComponents own_;
  ComponentGraph graph_;
};

}  // namespace

template <class Real>
std::vector<i64> labelBoxes(const DistributedTree<Real>& tree, PointLabels labelOf) {
  Device& device = tree.runtime.device;
  const Buffer<i64> starts(device, tree.topTree.boxStarts());
  const i64* const start = starts.data();
  const i64 boxes = starts.size() - 1;
  const i64 count = tree.owned();
  auto common = tabulate<i64>(device, boxes, [=] KITH_DEVICE(i64 box) { return labelOf(start[box]); });
  forEach(device, divideUp(count, kWidth), [=, out = common.data()] KITH_DEVICE(i64 leaf) {
    i64 box = segmentOf(start, boxes, leaf * kWidth);
    for (i64 i = leaf * kWidth; i < lesser((leaf + 1) * kWidth, count); ++i) {
      if (i == start[box + 1]) ++box;
      const i64 label = atomic::load(out + box);
      if (label >= 0 && labelOf(i) != label) atomic::store(out + box, i64{-1});
    }
  });
  const std::vector<i64> labels = common.download();
  const std::vector<i64>& firsts = tree.topTree.boxStarts();
  i64 labelled = 0;
  for (i64 box = 0; box < boxes; ++box) labelled += labels[box] >= 0 ? firsts[box + 1] - firsts[box] : 0;
  return labelled * kPointsPerExport > count ? labels : std::vector<i64>();
}

template <class Real>
LinkBoundary<Real> findLinkBoundary(const DistributedTree<Real>& tree, Real limit) {
  const PointsView<Real> points = tree.local.view.points;
  LinkBoundary<Real> boundary;
  boundary.points = findBoundaryQueries(tree, points, reachOfLinks(limit));
  const i64 most = lesser(mostExports(tree), tree.owned() / kPointsPerExport);
  auto planned = planExport(tree, points, boundary.points.data(), 0, boundary.points.size(), reachOfLinks(limit), most);
  if (auto* const round = std::get_if<ExportRound<Real>>(&planned)) boundary.round = std::move(*round);
  return boundary;
}

template <class Real>
void mergeAcrossRanks(const DistributedTree<Real>& tree, Real limit, LinkBoundary<Real>& boundary, Linker<Real>& linker,
                      Groups& groups) {
  GroupMerger<Real> merger(tree, limit, linker, groups);
  if (!boundary.round) return merger.passTwice(boundary.points);
  merger.findLinks(*boundary.round);
  merger.relabel();
}

KITH_INSTANTIATE(labelBoxes);
KITH_INSTANTIATE(findLinkBoundary);
KITH_INSTANTIATE(mergeAcrossRanks);

}  // namespace kith::KITH_BACKEND
