#include "domain/decomposition/top_tree.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "src/tree/outline.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr int kPartAxes = 3;
constexpr u32 kParts = 1U << kPartAxes;
constexpr u32 kSummaryNodes = 1 + kParts;  // a rank's root and its parts
constexpr i64 kBranches = 4;
constexpr i64 kNoLabel = -2;  // of a node without points

/// Appends nodes in depth-first order.
template <class Real>
class NodeWriter {
 public:
  explicit NodeWriter(int dimensions) : dimensions_(dimensions) {}

  TopNodes<Real> nodes() const { return {bytes.data(), dimensions_}; }
  u32 size() const { return bytes.size() / nodes().stride(); }

  void copy(TopNodes<Real> from, u32 first, u32 count) {
    bytes.insert(bytes.end(), from.bytes + first * from.stride(), from.bytes + (first + count) * from.stride());
  }

  void leaf(u32 rank, const OutlineBox<Real>& box) {
    const u32 node = append({1, 0, rank, box.points, box.smallestId});
    std::copy_n(box.bounds.low.at, dimensions_, low(node));
    std::copy_n(box.bounds.high.at, dimensions_, low(node) + dimensions_);
  }

  /// A node above those that `writeChildren` appends.
  template <class WriteChildren>
  void parent(u32 rank, WriteChildren writeChildren) {  // NOLINT(misc-no-recursion)
    const u32 node = append({0, 0, rank, 0, std::numeric_limits<i64>::max()});
    writeChildren();
    TopNode& whole = at(node);
    whole.size = size() - node;
    Real* const lows = low(node);
    Real* const highs = lows + dimensions_;
    std::fill_n(lows, dimensions_, infinity<Real>());
    std::fill_n(highs, dimensions_, -infinity<Real>());
    for (u32 child = node + 1; child < node + whole.size; child += at(child).size) {
      whole.points = lesser(i64{whole.points} + at(child).points, kMaxPoints);
      whole.smallestId = lesser(whole.smallestId, at(child).smallestId);
      for (int axis = 0; axis < dimensions_; ++axis) {
        lows[axis] = lesser(lows[axis], nodes().low(child)[axis]);
        highs[axis] = greater(highs[axis], nodes().high(child)[axis]);
      }
    }
  }

  /// A node above a balanced tree of `items`, each of which `writeItem` appends.
  template <class Item, class WriteItem>
  void balanced(u32 rank, std::span<const Item> items, const WriteItem& writeItem) {  // NOLINT(misc-no-recursion)
    parent(rank, [&] {                                                                // NOLINT(misc-no-recursion)
      i64 step = 1;
      while (step * kBranches < std::ssize(items)) step *= kBranches;
      for (i64 first = 0; first < std::ssize(items); first += step) {
        const i64 count = lesser(step, std::ssize(items) - first);
        count == 1 ? writeItem(items[first]) : balanced(rank, items.subspan(first, count), writeItem);
      }
    });
  }

  /// Ends a list of nodes that are all one rank's.
  void finishRank() {
    for (u32 node = 0, end = size(); node < end; ++node) at(node).restOfRank = end - node;
  }

  TopNode& at(u32 node) { return *reinterpret_cast<TopNode*>(bytes.data() + node * nodes().stride()); }

  std::vector<u8> bytes;

 private:
  Real* low(u32 node) { return reinterpret_cast<Real*>(&at(node) + 1); }

  u32 append(const TopNode& header) {
    const u32 node = size();
    bytes.resize(bytes.size() + nodes().stride());
    at(node) = header;
    return node;
  }

  int dimensions_;
};

/// The boxes in each octant of their bounds, along its longest axes. That sets apart the pieces of a region that is not
/// connected, such as one that reaches across a periodic face.
template <class Real>
std::array<std::vector<u32>, kParts> splitIntoParts(const std::vector<OutlineBox<Real>>& boxes, int dimensions) {
  std::array<std::vector<u32>, kParts> parts;
  if (boxes.empty()) return parts;
  Bounds<Real> all = boxes.front().bounds;
  for (const OutlineBox<Real>& box : boxes) {
    for (int axis = 0; axis < dimensions; ++axis) {
      all.low[axis] = lesser(all.low[axis], box.bounds.low[axis]);
      all.high[axis] = greater(all.high[axis], box.bounds.high[axis]);
    }
  }
  std::vector<int> axes(dimensions);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](int axis) { return all.low[axis] - all.high[axis]; });
  axes.resize(lesser(dimensions, kPartAxes));
  for (u32 box = 0; box < boxes.size(); ++box) {
    const Bounds<Real>& bounds = boxes[box].bounds;
    u32 part = 0;
    for (const int axis : axes) {
      part = 2 * part + (bounds.low[axis] - all.low[axis] > all.high[axis] - bounds.high[axis] ? 1 : 0);
    }
    parts[part].push_back(box);
  }
  return parts;
}

/// A rank's root and its parts, among its nodes from 0 on.
template <class Real>
std::array<u32, kSummaryNodes> summaryOf(TopNodes<Real> nodes) {
  std::array<u32, kSummaryNodes> summary{0, 1};
  for (u32 i = 2; i < kSummaryNodes; ++i) summary[i] = summary[i - 1] + nodes[summary[i - 1]].size;
  return summary;
}

template <class Real>
std::vector<u8> summarise(TopNodes<Real> nodes) {
  NodeWriter<Real> summary(nodes.dimensions);
  for (const u32 node : summaryOf(nodes)) summary.copy(nodes, node, 1);
  for (u32 node = 0; node < kSummaryNodes; ++node) summary.at(node).size = node == 0 ? kSummaryNodes : 1;
  summary.finishRank();
  return std::move(summary.bytes);
}

/// Tells neighbours from the other ranks, by the summaries of all. Of two ranks, each gets the same answer.
template <class Real>
class NeighbourTest {
 public:
  NeighbourTest(TopNodes<Real> summaries, const Point<Real>& period) : nodes_(summaries), period_(period) {}

  /// Negative for neighbours, and otherwise a square that is no more than the gap between their points.
  Real separation(u32 rank, u32 other) const {
    const u32 root = rank * kSummaryNodes;
    const u32 otherRoot = other * kSummaryNodes;
    if (const Real gap = between(root, otherRoot); gap >= 0) return gap;
    Real least = infinity<Real>();
    for (u32 pair = 0; pair < kParts * kParts && least >= 0; ++pair) {
      least = lesser(least, between(root + 1 + pair / kParts, otherRoot + 1 + pair % kParts));
    }
    return least;
  }

 private:
  static constexpr Real kMargin = Real{1} / 8;  // of the smaller box

  Real between(u32 a, u32 b) const {
    if (nodes_[a].points == 0 || nodes_[b].points == 0) return infinity<Real>();
    Bounds<Real> box{};
    Real longestOfA = 0;
    Real longestOfB = 0;
    for (int axis = 0; axis < nodes_.dimensions; ++axis) {
      box.low[axis] = nodes_.low(a)[axis];
      box.high[axis] = nodes_.high(a)[axis];
      longestOfA = greater(longestOfA, box.high[axis] - box.low[axis]);
      longestOfB = greater(longestOfB, nodes_.high(b)[axis] - nodes_.low(b)[axis]);
    }
    const Real margin = kMargin * lesser(longestOfA, longestOfB);
    const Real gap = nodes_.gap(b, box, period_);
    return gap <= margin * margin ? -1 : gap;
  }

  TopNodes<Real> nodes_;
  Point<Real> period_;
};

/// Sets the label of each node below `end` that has children, from theirs.
template <class Real>
void labelParents(TopNodes<Real> nodes, u32 end, std::vector<i64>& labels) {
  for (u32 node = end; node-- > 0;) {
    for (u32 child = node + 1; child < node + nodes[node].size; child += nodes[child].size) {
      if (labels[child] == kNoLabel || labels[child] == labels[node]) continue;
      labels[node] = labels[node] == kNoLabel ? labels[child] : -1;
    }
  }
}

}  // namespace

template <class Real>
TopTree<Real>::TopTree(const Runtime& runtime, const LocalTree<Real>& tree, IndexMap ids) {
  const int dimensions = tree.view.space.dimensions;
  const int me = runtime.comm.rank();
  const std::vector<OutlineBox<Real>> boxes = outline(runtime.device, tree, ids);
  for (const OutlineBox<Real>& box : boxes) boxStarts_.push_back(box.first);
  boxStarts_.push_back(tree.points.count);

  NodeWriter<Real> writer(dimensions);
  nodeOfBox_.resize(boxes.size());
  const auto writeBox = [&](u32 box) {
    nodeOfBox_[box] = writer.size();
    writer.leaf(me, boxes[box]);
  };
  writer.parent(me, [&] {
    for (const std::vector<u32>& part : splitIntoParts(boxes, dimensions))
      writer.template balanced<u32>(me, part, writeBox);
  });
  writer.finishRank();
  view_ = {{}, tree.view.space.period, static_cast<u32>(me), writer.size(), 0, 0, infinity<Real>()};

  const std::vector<u8> gathered = runtime.comm.allGather<u8>(summarise(writer.nodes()));
  const TopNodes<Real> summaries{gathered.data(), dimensions};
  const NeighbourTest<Real> test(summaries, view_.period);
  std::vector<int> others;
  comm::Mail<u8> details;
  for (int rank = 0; rank < runtime.comm.size(); ++rank) {
    if (rank == me || summaries[rank * kSummaryNodes].points == 0) continue;
    const Real separation = test.separation(me, rank);
    (separation < 0 ? neighbours_ : others).push_back(rank);
    if (separation < 0) details[rank] = writer.bytes;
    if (separation >= 0) view_.horizon = lesser(view_.horizon, separation);
  }
  details = runtime.comm.deliver(details);

  std::size_t bytes =
      writer.bytes.size() + (others.size() * kSummaryNodes + runtime.comm.size() + 2) * summaries.stride();
  for (const auto& [rank, detail] : details) bytes += detail.size();
  writer.bytes.reserve(bytes);
  writer.template balanced<int>(kNone, neighbours_, [&](int rank) {
    const TopNodes<Real> detail{details.at(rank).data(), dimensions};
    writer.copy(detail, 0, detail[0].size);
  });
  view_.neighboursEnd = writer.size();
  writer.template balanced<int>(kNone, others,
                                [&](int rank) { writer.copy(summaries, rank * kSummaryNodes, kSummaryNodes); });
  view_.end = writer.size();
  onHost_ = std::move(writer.bytes);
  onDevice_ = Buffer<u8>(runtime.device, onHost_);
  view_.nodes = {onDevice_.data(), dimensions};
}

template <class Real>
Buffer<i64> TopTree<Real>::commonLabels(const Runtime& runtime, const std::vector<i64>& ofBoxes) const {
  const TopNodes<Real> nodes{onHost_.data(), view_.nodes.dimensions};
  std::vector<i64> labels(view_.ownEnd, ofBoxes.empty() && nodes[0].points > 0 ? -1 : kNoLabel);
  for (std::size_t box = 0; box < ofBoxes.size(); ++box) labels[nodeOfBox_[box]] = ofBoxes[box];
  labelParents(nodes, view_.ownEnd, labels);

  std::vector<i64> summaries;
  for (const u32 node : summaryOf(nodes)) summaries.push_back(labels[node]);
  summaries = runtime.comm.allGather<i64>(summaries);
  comm::Mail<i64> details;
  if (!ofBoxes.empty()) {
    for (const int rank : neighbours_) details[rank] = labels;
  }
  details = runtime.comm.deliver(details);

  for (u32 node = view_.ownEnd; node < view_.end; node = labels.size()) {
    const u32 rank = nodes[node].rank;
    if (rank == kNone) {
      labels.push_back(kNoLabel);
    } else if (node >= view_.neighboursEnd) {
      labels.insert(labels.end(), &summaries[i64{rank} * kSummaryNodes],
                    &summaries[i64{rank} * kSummaryNodes] + kSummaryNodes);
    } else {
      std::vector<i64>& theirs = details[static_cast<int>(rank)];
      theirs.resize(nodes[node].size, -1);
      labels.insert(labels.end(), theirs.begin(), theirs.end());
    }
  }
  labelParents(nodes, view_.end, labels);
  return {runtime.device, labels};
}

template class TopTree<float>;
template class TopTree<double>;

}  // namespace kith::KITH_BACKEND
