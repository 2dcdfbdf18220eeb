#include "domain/distributed_tree.hpp"

#include <array>

#include "domain/decomposition/cost.hpp"
#include "domain/exchange/keys.hpp"
#include "domain/input/fields.hpp"
#include "src/tree/refit.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// The share by which an update may be slower to search than the same decomposition was when it was new.
constexpr double kToleratedDecay = 0.1;

/// Stages points, refuses any that are not finite, and finds their bounds. They are not yet wrapped into a frame.
/// On several ranks, `mixed`, if given, is set to whether their points all lie about the same place.
template <class Real>
InputPoints<Real> stageAndMeasure(const Runtime& runtime, const Points& points, std::vector<GlobalIndex> offsets,
                                  int dimensions, const char* name, bool* mixed) {
  if (runtime.comm.size() == 1) mixed = nullptr;
  InputPoints<Real> input{.staged = stage(runtime, points)};
  input.offsets = std::move(offsets);
  input.source = PointSource<Real>::of(input.staged.points, Space<Real>{.dimensions = dimensions});
  const CheckedBounds<Real> found = findBounds(runtime.device, input.source);
  if (found.firstNonFinite != kNone) refuseNonFinite(input.offsets[runtime.comm.rank()] + found.firstNonFinite, name);

  // The union of boxes whose corners are swapped is their intersection, likewise swapped.
  const Bounds<double> middle = mixed != nullptr ? findMiddle(runtime.device, input.source) : Bounds<double>{};
  std::array<Bounds<double>, 2> boxes{convert<double>(found.bounds), Bounds<double>{middle.high, middle.low}};
  uniteOverRanks(runtime.comm, boxes);
  input.bounds = boxes[0];
  if (mixed != nullptr) {
    *mixed = true;
    for (int axis = 0; axis < dimensions; ++axis) *mixed &= boxes[1].high[axis] <= boxes[1].low[axis];
  }
  return input;
}

template <class Real>
void wrapIntoFrame(InputPoints<Real>& input, const Space<Real>& space) {
  input.source.space = space;
  input.source.wrappedAxes = wrapBounds(input.bounds, convert<double>(space));
}

i64 largestOverRanks(const Runtime& runtime, const Buffer<i64>& ids) {
  const auto id = [at = ids.data()] KITH_DEVICE(i64 i) { return at[i]; };
  return runtime.comm.max(reduce(runtime.device, ids.size(), i64{-1}, id, Most{}));
}

template <class Real>
std::pair<AnyTree, TreeFacts> adopt(const DistributedTree<Real>* tree) {
  const auto destroy = [](const DistributedTree<Real>* old) {
    const auto active = old->runtime.device.activate();
    delete old;
  };
  return {std::shared_ptr<const DistributedTree<Real>>(tree, destroy), tree->facts};
}

}  // namespace

template <class Real>
DistributedTree<Real>::DistributedTree(const Runtime& shared, const Points& points, const TreeOptions& options,
                                       PointKind kind)
    : runtime(shared), facts{.kind = kind, .given = points.count}, memory(points.memory), box(options.box) {
  checkPointsLike(runtime, points, kind, "points");
  const Phase building(runtime, "build");
  runtime.reportProgress("build", 0, 1);
  hilbertTable_ = std::make_shared<const Buffer<u32>>(runtime.device, HilbertCurve::tableFor(kind.dimensions));
  bool mixed = false;
  InputPoints<Real> given = measure(points, runtime.comm.offsets(points.count), &mixed);
  facts.largestId = facts.total - 1;
  std::optional<Buffer<i64>> ids;
  if (options.ids) {
    const Phase decomposing(runtime, "decompose");
    ids = readNaturals(runtime, options.ids, "ids");
    facts.largestId = largestOverRanks(runtime, *ids);
    refuseRepeats(runtime, *ids, idBits());
  }
  decompose(given, ids, !mixed);
  runtime.reportProgress("build", 1, 1);
}

template <class Real>
DistributedTree<Real>::DistributedTree(const DistributedTree& old, const Points& points)
    : runtime(old.runtime),
      facts(old.facts),
      memory(points.memory),
      box(old.box),
      ownership(old.ownership),
      hilbertTable_(old.hilbertTable_) {
  const Phase building(runtime, "build");
  runtime.reportProgress("build", 0, 1);
  InputPoints<Real> given = measure(points, offsets(), nullptr);
  const double tolerated = ownership->partition ? ownership->cost * (1 + kToleratedDecay)
                                                : costOfMoving(facts.total, runtime.comm.size(), dimensions());
  if (build(given, &old.local, false) > tolerated) {
    std::optional<Buffer<i64>> ids;
    if (ownership->ids) ids = migration().backward(ownership->ids->data());
    decompose(given, ids, false);
  }
  runtime.reportProgress("build", 1, 1);
}

template <class Real>
DistributedTree<Real>::DistributedTree(const DistributedTree& tree, const Points& queries, AsQueries /*tag*/)
    : runtime(tree.runtime),
      facts{.kind = tree.facts.kind, .given = queries.count},
      memory(queries.memory),
      box(tree.box),
      space(tree.space),
      hilbertTable_(tree.hilbertTable_) {
  const Phase decomposing(runtime, "decompose");
  bool mixed = false;
  InputPoints<Real> given = tree.prepare(queries, "query", &mixed);
  adoptExtent(given);
  facts.largestId = facts.total - 1;
  decompose(given, std::nullopt, !mixed);
  runtime.monitor.statistics.owned_points = tree.owned();
}

template <class Real>
DistributedTree<Real>::DistributedTree(const DistributedTree& whole, const Buffer<TreeIndex>& kept)
    : runtime(whole.runtime),
      facts(whole.facts),
      memory(whole.memory),
      box(whole.box),
      space(whole.space),
      bounds(whole.bounds),
      curve(whole.curve),
      ownership(whole.ownership),
      local{.curve = whole.local.curve},
      hilbertTable_(whole.hilbertTable_) {
  // The points are in order along the curve already.
  Device& device = runtime.device;
  const PointsView<Real>& points = whole.local.view.points;
  local.points = gatherBlocks<Real>(device, points, kept.data(), kept.size(), dimensions());
  local.points.localIndices = gather(device, points.localIndices, local.points.localIndices);
  if (whole.local.placedKeys) {
    local.placedKeys = std::make_shared<const Buffer<u64>>(gather(device, whole.local.placedKeys->data(), kept));
  }
  boundNodes(device, local, space);
  if (runtime.comm.size() > 1) topTree = TopTree<Real>(runtime, local, ids());
}

template <class Real>
void DistributedTree<Real>::adoptExtent(const InputPoints<Real>& given) {
  bounds = given.bounds;
  facts.total = given.offsets.back();
  curve = {{hilbertTable_->data(), dimensions()}, facts.total > 0 ? Cube::around(bounds, dimensions()) : Cube{}};
}

template <class Real>
InputPoints<Real> DistributedTree<Real>::measure(const Points& points, std::vector<GlobalIndex> firsts, bool* mixed) {
  const PointKind kind = facts.kind;
  InputPoints<Real> given = stageAndMeasure<Real>(runtime, points, std::move(firsts), kind.dimensions, "point", mixed);
  space = convert<Real>(chooseSpace(box, kind, given.bounds));
  wrapIntoFrame(given, space);
  checkExtent(given.bounds, given.bounds, convert<double>(space), kind.type);
  adoptExtent(given);
  return given;
}

template <class Real>
void DistributedTree<Real>::decompose(InputPoints<Real>& given, const std::optional<Buffer<i64>>& ids, bool mayStay) {
  const int ranks = runtime.comm.size();
  const auto costOf = [&](bool moving) {
    local = {};
    const auto owners = std::make_shared<Ownership>(runtime, given.offsets);
    ownership = owners;
    if (moving || ids) {
      const Phase decomposing(runtime, "decompose");
      if (moving) owners->divide(runtime, given.source, curve);
      owners->order(runtime, ids, idBits());
    }
    return owners->cost = build(given, nullptr, moving || ranks == 1);
  };
  if (ranks == 1) {
    costOf(false);
  } else if (!mayStay || !isBalanced(given.offsets) || costOf(false) > costOfMoving(facts.total, ranks, dimensions())) {
    costOf(true);
  }
}

template <class Real>
double DistributedTree<Real>::build(InputPoints<Real>& given, const LocalTree<Real>* old, bool isLast) {
  Device& device = runtime.device;
  PointSource<Real> source = given.source;
  Buffer<Real> arrived;
  if (!migration().isIdentity()) {
    const Phase decomposing(runtime, "decompose");
    arrived = forwardPoints(device, migration(), source);
    source = PointSource<Real>::rows(arrived.data(), migration().received(), dimensions(), space);
    if (isLast) given.staged = {};
  }
  std::optional<LocalTree<Real>> refitted = old != nullptr ? refitTree(device, *old, source) : std::nullopt;
  local = refitted ? std::move(*refitted) : buildTree(device, source, curve);
  runtime.monitor.statistics.owned_points = owned();
  if (runtime.comm.size() == 1) return 1;
  const Phase decomposing(runtime, "decompose");
  topTree = TopTree<Real>(runtime, local, ids());
  return estimateCost(runtime, local.view, topTree.view(), facts.total);
}

template <class Real>
InputPoints<Real> DistributedTree<Real>::prepare(const Points& points, const char* name, bool* mixed) const {
  InputPoints<Real> input =
      stageAndMeasure<Real>(runtime, points, runtime.comm.offsets(points.count), dimensions(), name, mixed);
  wrapIntoFrame(input, space);
  checkExtent(bounds, input.bounds, convert<double>(space), facts.kind.type);
  return input;
}

template <class Real>
Buffer<Real> DistributedTree<Real>::givenCoordinates() const {
  Buffer<Real> byLocalIndex = interleave<Real>(runtime.device, local.view.points, treeIndices(), owned(), dimensions());
  return migration().isIdentity() ? std::move(byLocalIndex) : migration().backward(byLocalIndex.data(), dimensions());
}

template <class Real>
void DistributedTree<Real>::deliver(const Array& result, const void* byLocalIndex) const {
  const Phase returning(runtime, "return");
  if (migration().isIdentity()) return storeRows(runtime, result, byLocalIndex, 0, result.rows());
  if (result.memory() == runtime.device.memory())
    return migration().backward(result.data(), byLocalIndex, rowBytes(result));
  storeRows(runtime, result, migration().backward(static_cast<const u8*>(byLocalIndex), rowBytes(result)).data(), 0,
            result.rows());
}

template <class Real>
Buffer<LocalIndex> DistributedTree<Real>::localIndicesOf(const i64* wanted, i64 count) const {
  return tabulate<LocalIndex>(runtime.device, count, [wanted, known = ids(), size = owned()] KITH_DEVICE(i64 i) {
    if (known.values != nullptr) return LocalIndex{findSorted(known.values, size, wanted[i])};
    const i64 index = wanted[i] - known.first;
    return index >= 0 && index < size ? LocalIndex(index) : kNoPoint;
  });
}

template <class Real>
const TreeIndex* DistributedTree<Real>::treeIndices() const {
  if (treeIndices_.empty()) treeIndices_ = treeIndicesOf(runtime.device, local.view.points);
  return treeIndices_.data();
}

template struct DistributedTree<float>;
template struct DistributedTree<double>;

std::pair<AnyTree, TreeFacts> buildAnyTree(const Runtime& runtime, const Points& points, const TreeOptions& options,
                                           PointKind kind) {
  if (kind.type == Scalar::float32) return adopt(new DistributedTree<float>(runtime, points, options, kind));
  return adopt(new DistributedTree<double>(runtime, points, options, kind));
}

template <class Real>
AnyTree updateTree(const DistributedTree<Real>& tree, const Points& points) {
  return adopt(new DistributedTree<Real>(tree, points)).first;
}

KITH_INSTANTIATE(updateTree);

}  // namespace kith::KITH_BACKEND
