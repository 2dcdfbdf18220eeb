// Radius queries stay on the rank that gave them, where their answers are needed.
#include "domain/range/radius.hpp"

#include "domain/exchange/result_scatter.hpp"
#include "domain/input/fields.hpp"
#include "domain/range/radius_search.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// The queries of a call, and the memory behind them.
template <class Real>
struct Asked {
  RadiusQueries<Real> queries;
  i64 count;
  Memory memory;
  InputPoints<Real> separate;
  Buffer<Real> coordinates;
  Buffer<Real> limits;
  Buffer<i64> ids;

  /// Collective, unless the points have stayed where they were given.
  void copyOwnPoints(const DistributedTree<Real>& tree) {
    coordinates = tree.givenCoordinates();
    queries.points = PointSource<Real>::rows(coordinates.data(), count, tree.dimensions(), tree.space);
  }

  RadiusQueries<Real> slice(const DistributedTree<Real>& tree, i64 begin, i64 end) {
    if (!queries.points) copyOwnPoints(tree);
    RadiusQueries<Real> some = queries;
    some.points = queries.points->slice(begin, end);
    if (some.limits.each != nullptr) some.limits.each += begin;
    if (some.excludedIds) *some.excludedIds += begin;
    return some;
  }
};

template <class Real>
Buffer<Real> readLimits(const Runtime& runtime, const Field& field) {
  const Buffer<double> radii = readReals(runtime, field, "radii");
  Buffer<Real> limits(runtime.device, radii.size());
  const auto square = [at = radii.data(), out = limits.data()] KITH_DEVICE(i64 i) -> bool {
    out[i] = limitOf<Real>(at[i]);
    return at[i] >= 0;
  };
  requireEach(runtime, radii.size(), 1, square, "radii", "negative");
  return limits;
}

template <class Real>
Asked<Real> prepareQueries(const DistributedTree<Real>& tree, const RadiusOptions& options) {
  const Runtime& runtime = tree.runtime;
  Asked<Real> asked{.count = options.queries ? options.queries->count : tree.facts.given,
                    .memory = options.queries ? options.queries->memory : tree.memory};
  if (options.queries) {
    asked.separate = tree.prepare(*options.queries, "query");
    asked.queries.points = asked.separate.source;
    asked.queries.ofAllRanks = layoutOf(asked.separate.offsets.back(), tree.facts.total);
    if (options.exclude_self) asked.ids = readNaturals(runtime, options.query_ids, "query ids");
  } else {
    if (!tree.migration().isIdentity()) asked.copyOwnPoints(tree);
    const auto idOf = [id = tree.ids()] KITH_DEVICE(i64 i) -> i64 { return id(LocalIndex(i)); };
    if (options.exclude_self)
      asked.ids = tree.migration().backward(tabulate<i64>(runtime.device, tree.owned(), idOf).data());
  }
  if (options.exclude_self) asked.queries.excludedIds = asked.ids.data();
  if (options.radii) asked.limits = readLimits<Real>(runtime, options.radii);
  asked.queries.limits = {limitOf<Real>(options.radius), asked.limits.data()};
  return asked;
}

template <class Real>
NeighbourLists allocateLists(Device& holder, i64 queries, i64 entries, const RadiusOptions& options) {
  const i64 entryBytes = (options.distances ? sizeof(Real) : 0) + sizeOf(options.index_type);
  checkRoomForLists(holder, entries, entryBytes);
  // One at a time: GCC 11 leaks the first member of a braced temporary if the second throws.
  NeighbourLists lists;
  lists.offsets = holder.allocateArray(queries + 1, 1, Scalar::int64);
  if (options.distances) lists.distances = holder.allocateArray(entries, 1, scalar_of<Real>);
  lists.indices = holder.allocateArray(entries, 1, options.index_type);
  return lists;
}

/// Writes the lists of `search`, which start at `offsets`, as so many `entries` of `lists` from `first` on.
template <class Real>
void fillLists(const Runtime& runtime, const RadiusSearch<Real>& search, const i64* offsets,
               const NeighbourLists& lists, i64 first, i64 entries, bool sorts) {
  const ResultScatter scatter(runtime, {lists.distances, lists.indices}, first, entries);
  Outbox indices = scatter.open(lists.indices);
  Outbox distances = lists.distances ? scatter.open(lists.distances) : Outbox{};
  Buffer<Real> sortKeys(runtime.device, sorts && !lists.distances ? entries : 0);
  const RowSink<Real> sink{
      .distances = lists.distances ? reinterpret_cast<Real*>(distances.rows.start) : sortKeys.data(),
      .indices = indices.rows.start,
      .roots = true,
      .wide = !indices.rows.narrow};
  search.list(offsets, entries, sink, sorts);
  scatter.send(std::move(distances));
  scatter.send(std::move(indices));
}

}  // namespace

template <class Real>
Array countWithin(const DistributedTree<Real>& tree, const RadiusOptions& options, const Array& into) {
  const Runtime& runtime = tree.runtime;
  const Phase searching(runtime, "search");
  const Asked<Real> asked = prepareQueries(tree, options);
  Array result = makeResult(runtime, into, asked.count, 1, Scalar::int64, asked.memory, "counts");
  storeRows(runtime, result, RadiusSearch<Real>(tree, asked.queries).count(false).data(), 0, asked.count);
  return result;
}

template <class Real>
NeighbourLists listWithin(const DistributedTree<Real>& tree, const RadiusOptions& options) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const Phase searching(runtime, "search");
  Asked<Real> asked = prepareQueries(tree, options);
  std::optional<RadiusSearch<Real>> search(std::in_place, tree, asked.queries);
  runtime.reportProgress("search", 0, 1);
  Buffer<i64> offsets = search->count(true);
  const i64 total = scanCounts(device, offsets);
  NeighbourLists lists = allocateLists<Real>(runtime.holding(asked.memory), asked.count, total, options);
  storeRows(runtime, lists.offsets, offsets.data(), 0, asked.count + 1);

  // Sorting needs room for distances even if they are not wanted.
  const bool inPlace = asked.memory == device.memory();
  const i64 distanceBytes = (options.distances ? !inPlace : options.sort) ? sizeof(Real) : 0;
  const i64 indexBytes = inPlace ? 0 : sizeOf(options.index_type);
  const i64 buffered = distanceBytes + indexBytes;
  const bool fits = buffered == 0 || device.hasRoomFor(4 * static_cast<double>(total * buffered));
  const i64 most = fits ? total : device.availableBytes() / 4 / buffered;

  // If the buffers do not fit, stretches of the queries are searched anew.
  inRounds(runtime, asked.count, [&](i64 begin, i64 end) {
    const i64 first = search ? 0 : offsets.read(begin);
    const i64 entries = search ? total : offsets.read(end) - first;
    if (const i64 parts = runtime.comm.max(partsNeeded(entries, most, end - begin)); parts > 1) {
      search.reset();
      return RoundResult::split(parts);
    }
    runtime.reportProgress("search", asked.count + 2 * begin, 3 * asked.count);  // counting was about a third
    Buffer<i64> ownOffsets;
    if (!search) {
      ownOffsets = search.emplace(tree, asked.slice(tree, begin, end)).count(true);
      scanCounts(device, ownOffsets);
    }
    fillLists(runtime, *search, (ownOffsets.empty() ? offsets : ownOffsets).data(), lists, first, entries,
              options.sort);
    search.reset();
    return RoundResult::done();
  });
  return lists;
}

KITH_INSTANTIATE(countWithin);
KITH_INSTANTIATE(listWithin);

}  // namespace kith::KITH_BACKEND
