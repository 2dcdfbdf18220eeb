#include "domain/clusters/forest.hpp"

#include "domain/exchange/least_by_key.hpp"
#include "src/search/fof/union_find.hpp"
#include "src/search/kernels.hpp"

namespace kith::KITH_BACKEND {
namespace {

struct CommonOrNone {
  KITH_DEVICE u32 operator()(u32 a, u32 b) const { return a == b ? a : kNone; }
};

Buffer<u32> paddedSequence(Device& device, i64 count) {
  return tabulate<u32>(device, roundUp(count, kWidth), [=] KITH_DEVICE(i64 i) { return lesser(i, count - 1); });
}

/// Finds the edges that are known without a search, and bounds each component's edge by them.
template <class Real>
struct KnownEdges {
  ForestView<Real> forest;
  PointsView<Real> points;
  Point<Real> period;
  const TreeIndex* neighbours;  ///< These three are as in `Shortlists`.
  const Real* reaches;
  u32 length;

  KITH_DEVICE void operator()(i64 item) const {
    const auto point = static_cast<TreeIndex>(item);
    const TreeIndex root = forest.components[point];
    // An edge from an earlier round is still the point's best if it still leaves the component.
    TreeIndex target = forest.targets[point];
    if (target != kNone && forest.components[target] == root) forest.targets[point] = target = kNone;
    if (target == kNone && length > 0 && forest.squares[point] < reaches[point]) target = readShortlist(point);
    if (target != kNone) lowerBound(root, forest.squares[point]);

    // Points that follow each other along the curve give every component some bound.
    if (point == 0 || forest.components[point - 1] == root) return;
    const Real square = withFloors(point - 1, point, squareBetween(point - 1, point));
    lowerBound(root, square);
    lowerBound(forest.components[point - 1], square);
  }

  /// A listed edge is the point's best if it is shorter than the list's reach. If there is none, no edge is so short.
  KITH_DEVICE TreeIndex readShortlist(TreeIndex point) const {
    Real least = reaches[point];
    TreeIndex best = kNone;
    for (u32 column = 0; column < length; ++column) {
      const TreeIndex other = neighbours[u64{point} * length + column];
      if (forest.components[other] == forest.components[point]) continue;
      const Real distance = squareBetween(point, other);
      if (distance > least) break;
      const Real square = withFloors(point, other, distance);
      const bool winsTie = square == least && best != kNone && points.localIndices[other] < points.localIndices[best];
      if (square < least || winsTie) {
        least = square;
        best = other;
      }
    }
    forest.squares[point] = least;
    return forest.targets[point] = best;
  }

  KITH_DEVICE Real squareBetween(TreeIndex a, TreeIndex b) const {
    return distanceSquared(points(a), points(b), period, points.dimensions);
  }

  KITH_DEVICE Real withFloors(TreeIndex a, TreeIndex b, Real square) const {
    return greater(square, greater(forest.floorOf(a), forest.floorOf(b)));
  }

  KITH_DEVICE void lowerBound(TreeIndex root, Real square) const {
    atomic::lower(forest.bounds + root, bitCast<SquareBits<Real>>(square));
  }
};

}  // namespace

template <class Real>
Forest<Real>::Forest(const DistributedTree<Real>& tree, Buffer<Real> floors, Shortlists<Real> shortlists)
    : device_(tree.runtime.device),
      floors_(std::move(floors)),
      shortlists_(std::move(shortlists)),
      components_(paddedSequence(device_, tree.owned())),
      parents_(sequence(device_, tree.owned())),
      roots_(sequence(device_, tree.owned())),
      squares_(floors_.empty() ? Buffer<Real>::filled(device_, components_.size(), 0)
                               : copyOf(device_, floors_.data(), floors_.size())),
      targets_(Buffer<TreeIndex>::filled(device_, components_.size(), 0xff)),
      bounds_(device_, tree.owned()),
      chosen_(device_, tree.owned()),
      view_{.localIndices = tree.local.view.points.localIndices,
            .ids = tree.ids(),
            .components = components_.data(),
            .parents = parents_.data(),
            .floors = floors_.empty() ? nullptr : floors_.data(),
            .squares = squares_.data(),
            .targets = targets_.data(),
            .bounds = bounds_.data(),
            .chosen = chosen_.data()},
      task_{.tree = tree.local.view,
            .components = {view_.components},
            .floors = {view_.floors},
            .queries = tree.local.view.points,
            .queryComponents = view_.components,
            .bounds = view_.bounds,
            .squares = view_.squares,
            .targets = view_.targets} {
  nodeFloors_ = foldLevels(device_, task_.tree, task_.floors, Least{});
}

template <class Real>
void Forest<Real>::chooseEdges() {
  const ForestView<Real> forest = view_;
  nodeComponents_ = foldLevels(device_, task_.tree, task_.components, CommonOrNone{});
  forEach(device_, roots_.size(), [forest, roots = roots_.data()] KITH_DEVICE(i64 i) {
    forest.bounds[roots[i]] = bitCast<SquareBits<Real>>(infinity<Real>());
    forest.chosen[roots[i]] = kNone;
  });
  forEach(device_, task_.queries.count,
          KnownEdges<Real>{forest, task_.queries, task_.tree.space.period, shortlists_.neighbours.data(),
                           shortlists_.reaches.data(), shortlists_.length});
  if (roots_.size() > 1) searchEdges(device_, task_);
  forEach(device_, task_.queries.count, [forest] KITH_DEVICE(i64 i) {
    const TreeIndex root = forest.components[i];
    if (forest.targets[i] == kNone || bitCast<SquareBits<Real>>(forest.squares[i]) != forest.bounds[root]) return;
    elect(forest.chosen + root, i, [&](u32 a, u32 b) { return forest.edgeOf(a) < forest.edgeOf(b); });
  });
}

template <class Real>
void Forest<Real>::takeEdges(EdgeList& edges) {
  const ForestView<Real> forest = view_;
  const TreeIndex* const roots = roots_.data();
  const Buffer<u32> taking = select(device_, roots_.size(), [=] KITH_DEVICE(i64 i) -> bool {
    const TreeIndex point = forest.chosen[roots[i]];
    if (point == kNone) return false;
    const TreeIndex target = forest.targets[point];
    const bool isMutual = forest.chosen[forest.components[target]] == target && forest.targets[target] == point;
    return !isMutual || point < target;
  });
  forEach(device_, taking.size(), [=, at = taking.data(), out = edges.extend(taking.size())] KITH_DEVICE(i64 i) {
    const TreeIndex point = forest.chosen[roots[at[i]]];
    out[i] = forest.edgeOf(point);
    unite(forest.parents, roots[at[i]], forest.components[forest.targets[point]]);
  });
}

template <class Real>
void Forest<Real>::regroup() {
  TreeIndex* const parents = parents_.data();
  const auto isRoot = [parents, roots = roots_.data()] KITH_DEVICE(i64 i) { return parents[roots[i]] == roots[i]; };
  roots_ = gather(device_, roots_.data(), select(device_, roots_.size(), isRoot));
  forEach(device_, components_.size(), [parents, components = components_.data()] KITH_DEVICE(i64 i) {
    components[i] = findRoot(parents, components[i]);
  });
}

template class Forest<float>;
template class Forest<double>;

}  // namespace kith::KITH_BACKEND
