#include "domain/distributed_tree.hpp"

#include "domain/exchange/directory.hpp"
#include "domain/input/fields.hpp"
#include "support/require.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Stages points, refuses any that are not finite, and finds their bounds. They are not yet wrapped into a frame.
template <class Real>
InputPoints<Real> stageAndMeasure(const Runtime& runtime, const Points& points, int dimensions, const char* name) {
  InputPoints<Real> input{.staged = stage(runtime, points), .offsets = runtime.comm.offsets(points.count)};
  input.source = PointSource<Real>::of(input.staged.points, Space<Real>{.dimensions = dimensions});
  const CheckedBounds<Real> found = findBounds(runtime.device, input.source);
  if (found.firstNonFinite != kNone) refuseNonFinite(input.offsets[runtime.comm.rank()] + found.firstNonFinite, name);
  input.ownBounds = convert<double>(found.bounds);
  input.bounds = boundsOverRanks(runtime.comm, input.ownBounds);
  return input;
}

template <class Real>
void wrapIntoFrame(InputPoints<Real>& input, const Space<Real>& space) {
  input.source.space = space;
  input.source.wrappedAxes = wrapBounds(input.bounds, convert<double>(space));
}

void refuseRepeats(const Runtime& runtime, const Buffer<i64>& ids, int bits) {
  Buffer<u64> gathered =
      ExchangePlan(runtime, Directory::owners(runtime, ids.data(), ids.size())).forward(asUnsigned(ids.data()));
  sortedOrder(runtime.device, gathered, bits);
  const auto repeated = [at = asSigned(gathered.data())] KITH_DEVICE(i64 i) { return at[i] == at[i + 1] ? at[i] : -1; };
  const i64 id =
      runtime.comm.max(reduce(runtime.device, greater<i64>(gathered.size() - 1, 0), i64{-1}, repeated, Most{}));
  if (id >= 0) refuseRepeatedId(id);
}

/// Decides which rank owns each point, and under which local index.
template <class Real>
void decompose(DistributedTree<Real>& tree, const InputPoints<Real>& given, const Field& idField) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const PointSource<Real>& source = given.source;
  if (runtime.comm.size() > 1) {
    const Bounds<double> bounds =
        source.wrappedAxes == 0 ? given.ownBounds : convert<double>(findBounds(device, source).bounds);
    if (!fillSeparateBricks(runtime, source, bounds, tree.offsets)) {
      tree.partition.emplace(runtime, source, tree.curve, tree.offsets);
      tree.migration =
          ExchangePlan(runtime, tree.partition->ranksOf(device, source, tree.offsets[runtime.comm.rank()]));
    }
  }
  if (idField) {
    const Buffer<i64> ids = readNaturals(runtime, idField, "ids");
    const auto id = [at = ids.data()] KITH_DEVICE(i64 i) { return at[i]; };
    tree.facts.largestId = runtime.comm.max(reduce(device, ids.size(), i64{-1}, id, Most{}));
    refuseRepeats(runtime, ids, tree.idBits());
    Buffer<u64> arrived = tree.migration.forward(asUnsigned(ids.data()));
    tree.migration.sortArrivals(arrived, tree.idBits());
    tree.ownIds = copyOf(device, asSigned(arrived.data()), arrived.size());
  }
  if (!tree.migration.isIdentity()) tree.ownGlobalIndices = tree.migration.globalIndices(tree.offsets);
}

}  // namespace

template <class Real>
DistributedTree<Real>::DistributedTree(const Runtime& shared, const Points& points, const TreeOptions& options,
                                       PointKind kind)
    : runtime(shared),
      facts{.kind = kind, .given = points.count},
      memory(points.memory),
      migration(ExchangePlan::identity(shared, points.count)) {
  Device& device = runtime.device;
  checkPointsLike(runtime, points, kind, "points");
  const Phase building(runtime, "build");
  runtime.reportProgress("build", 0, 1);

  InputPoints<Real> given = stageAndMeasure<Real>(runtime, points, kind.dimensions, "point");
  space = convert<Real>(chooseSpace(options.box, kind, given.bounds));
  wrapIntoFrame(given, space);
  bounds = given.bounds;
  checkExtent(bounds, bounds, convert<double>(space), kind.type);
  offsets = given.offsets;
  facts.total = offsets.back();
  facts.largestId = facts.total - 1;
  hilbertTable = Buffer<u32>(device, HilbertCurve::tableFor(kind.dimensions));
  curve = {{hilbertTable.data(), kind.dimensions}, facts.total > 0 ? Cube::around(bounds, kind.dimensions) : Cube{}};

  PointSource<Real> source = given.source;
  Buffer<Real> arrived;
  if (runtime.comm.size() > 1 || options.ids) {
    const Phase decomposing(runtime, "decompose");
    decompose(*this, given, options.ids);
  }
  if (!migration.isIdentity()) {
    const Phase decomposing(runtime, "decompose");
    arrived = forwardPoints(device, migration, source);
    source = PointSource<Real>::rows(arrived.data(), migration.received(), kind.dimensions, space);
    given.staged = {};
  }
  local = buildTree(device, source, curve);
  if (runtime.comm.size() > 1) topTree = buildTopTree(runtime, local.view, ids());
  runtime.monitor.statistics.owned_points = owned();
  runtime.reportProgress("build", 1, 1);
}

template <class Real>
InputPoints<Real> DistributedTree<Real>::prepare(const Points& points, const char* name) const {
  InputPoints<Real> input = stageAndMeasure<Real>(runtime, points, dimensions(), name);
  wrapIntoFrame(input, space);
  checkExtent(bounds, input.bounds, convert<double>(space), facts.kind.type);
  return input;
}

template <class Real>
Buffer<Real> DistributedTree<Real>::givenCoordinates() const {
  Buffer<Real> byLocalIndex =
      interleave<Real>(runtime.device, local.view.points, treeIndices(), owned(), dimensions(), dimensions());
  return migration.isIdentity() ? std::move(byLocalIndex) : migration.backward(byLocalIndex.data(), dimensions());
}

template <class Real>
void DistributedTree<Real>::deliver(const Array& result, const void* byLocalIndex) const {
  const Phase returning(runtime, "return");
  if (migration.isIdentity()) return storeRows(runtime, result, byLocalIndex, 0, result.rows());
  if (result.memory() == runtime.device.memory())
    return migration.backward(result.data(), byLocalIndex, rowBytes(result));
  storeRows(runtime, result, migration.backward(static_cast<const u8*>(byLocalIndex), rowBytes(result)).data(), 0,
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
  const auto adopt = []<class Tree>(const Tree* tree) {
    const auto destroy = [](const Tree* old) {
      const auto active = old->runtime.device.activate();
      delete old;
    };
    return std::pair<AnyTree, TreeFacts>(std::shared_ptr<const Tree>(tree, destroy), tree->facts);
  };
  if (kind.type == Scalar::float32) return adopt(new DistributedTree<float>(runtime, points, options, kind));
  return adopt(new DistributedTree<double>(runtime, points, options, kind));
}

template <class Real>
AnyTree updateTree(const DistributedTree<Real>& tree, const Points& points) {
  const Runtime& runtime = tree.runtime;
  checkPointsLike(runtime, points, tree.facts.kind, "points");
  require(points.count == tree.facts.given, "an update has {} points on a rank that built the tree from {}",
          points.count, tree.facts.given);
  TreeOptions options;
  for (int axis = 0; axis < tree.dimensions(); ++axis) {
    options.box.lengths[axis] = isFinite(tree.space.period[axis]) ? tree.space.period[axis] : 0;
  }
  Array ids;
  if (runtime.comm.any(!tree.ownIds.empty())) {
    ids = runtime.device.allocateArray(tree.facts.given, 1, Scalar::int64);
    tree.deliver(ids, tree.ownIds.data());
    options.ids = ids.field();
  }
  return buildAnyTree(runtime, points, options, tree.facts.kind).first;
}

template AnyTree updateTree(const DistributedTree<float>&, const Points&);
template AnyTree updateTree(const DistributedTree<double>&, const Points&);

}  // namespace kith::KITH_BACKEND
