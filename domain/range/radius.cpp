// Radius queries stay on the rank that gave them, where their answers are needed. From there each is exported to every
// rank that it reaches, its own included.
#include "domain/range/radius.hpp"

#include "domain/exchange/query_export.hpp"
#include "domain/input/fields.hpp"
#include "src/search/kernels.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// The queries of a radius search, on their own rank and in their own order.
template <class Real>
struct RadiusQueries {
  InputPoints<Real> separate;
  Buffer<Real> coordinates;
  PointSource<Real> source;
  Memory memory;
  Buffer<Real> ownLimits;
  Limits<Real> limits;
  Buffer<i64> ids;
  bool excludeSelf;

  const Buffer<i64>* excludedIds() const { return excludeSelf ? &ids : nullptr; }
};

template <class Real>
RadiusQueries<Real> prepareQueries(const DistributedTree<Real>& tree, const RadiusOptions& options) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  RadiusQueries<Real> asked{.memory = options.queries ? options.queries->memory : tree.memory,
                            .excludeSelf = options.exclude_self};
  if (options.queries) {
    asked.separate = tree.prepare(*options.queries, "query");
    asked.source = asked.separate.source;
    if (options.exclude_self) asked.ids = readNaturals(runtime, options.query_ids, "query ids");
  } else {
    asked.coordinates = tree.givenCoordinates();
    asked.source = PointSource<Real>::rows(asked.coordinates.data(), tree.facts.given, tree.dimensions(), tree.space);
    const auto idOf = [id = tree.ids()] KITH_DEVICE(i64 i) -> i64 { return id(LocalIndex(i)); };
    if (options.exclude_self) asked.ids = tree.migration().backward(tabulate<i64>(device, tree.owned(), idOf).data());
  }
  if (options.radii) {
    const Buffer<double> radii = readReals(runtime, options.radii, "radii");
    asked.ownLimits = Buffer<Real>(device, radii.size());
    const auto square = [at = radii.data(), out = asked.ownLimits.data()] KITH_DEVICE(i64 i) -> bool {
      out[i] = limitOf<Real>(at[i]);
      return at[i] >= 0;
    };
    requireEach(runtime, radii.size(), 1, square, "radii", "negative");
  }
  asked.limits = {limitOf<Real>(options.radius), asked.ownLimits.data()};
  return asked;
}

/// The imported queries of a round, in order along the curve, and the point that each leaves out.
template <class Real>
struct SortedImports {
  PointBlocks<Real> blocks;
  Buffer<LocalIndex> excluded;
};

template <class Real>
SortedImports<Real> sortImports(const DistributedTree<Real>& tree, const ExportRound<Real>& round,
                                const Buffer<i64>* excludedIds) {
  Device& device = tree.runtime.device;
  SortedImports<Real> sorted{sortIntoBlocks(device, round.imported, tree.curve)};
  if (excludedIds != nullptr) {
    sorted.excluded = tree.localIndicesOf(round.forward(device, excludedIds->data()).data(), round.imported.count);
  }
  return sorted;
}

/// How many of the owned points each imported query finds.
template <class Real>
Buffer<i128> countImports(const DistributedTree<Real>& tree, const ExportRound<Real>& round,
                          const SortedImports<Real>& sorted) {
  Device& device = tree.runtime.device;
  Buffer<i128> found(device, round.imported.count);
  i128* const sums = found.data();
  const Limits<Real> reach{.each = round.limits.data()};
  tallyInRange(device, TallyTask<Real>{tree.local.view, sorted.blocks.view(), reach, sums});
  if (sorted.excluded.empty()) return found;

  forEach(device, found.size(),
          [sums, imported = round.imported, points = tree.local.view.points, limits = round.limits.data(),
           excluded = sorted.excluded.data(), treeIndices = tree.treeIndices()] KITH_DEVICE(i64 i) {
            if (excluded[i] == kNoPoint) return;
            if (distanceSquared(imported(i), points(treeIndices[excluded[i]]), imported.space.period,
                                points.dimensions) <= limits[i])
              --sums[i];
          });
  return found;
}

/// How many points each export finds. Exports have the same order however they are split into rounds.
class ListLengths {
 public:
  explicit ListLengths(Device& device) : device_(device) {}

  void append(const Buffer<i128>& counts) {
    const i64 needed = size_ + counts.size();
    if (needed > counts_.size()) counts_ = enlarged(device_, counts_, size_, greater(needed, 2 * size_));
    forEach(device_, counts.size(), [from = counts.data(), to = counts_.data() + size_] KITH_DEVICE(i64 i) {
      to[i] = static_cast<u32>(from[i]);
    });
    size_ = needed;
  }

  const u32* data() const { return counts_.data(); }

 private:
  Device& device_;
  Buffer<u32> counts_;
  i64 size_ = 0;
};

template <class Real>
struct Entries {
  Buffer<Real> squares;
  Buffer<i64> ids;
};

/// Lists the owned points for each imported query, and sends the lists back. They arrive in the exports' send order.
template <class Real>
Entries<Real> listAndReturn(const DistributedTree<Real>& tree, const ExportRound<Real>& round,
                            const SortedImports<Real>& sorted, const Buffer<i64>& offsets, i64 total) {
  Device& device = tree.runtime.device;
  Buffer<Real> squares(device, total);
  Buffer<LocalIndex> indices(device, total);
  const Limits<Real> limits{.each = round.limits.data()};
  listInRange(device, ListTask<Real>{tree.local.view, sorted.blocks.view(), limits, sorted.excluded.data(),
                                     offsets.data(), squares.data(), indices.data()});
  auto ids =
      tabulate<i64>(device, total, [id = tree.ids(), at = indices.data()] KITH_DEVICE(i64 i) { return id(at[i]); });
  if (tree.runtime.comm.size() == 1) return {std::move(squares), std::move(ids)};

  const ListReturn way(round.plan, offsets);
  Entries<Real> arrived;
  arrived.squares = Buffer<Real>(device, way.received());
  arrived.ids = Buffer<i64>(device, way.received());
  way.send({{{arrived.squares.data(), squares.data(), sizeof(Real)}, {arrived.ids.data(), ids.data(), sizeof(i64)}}});
  return arrived;
}

/// Merges each query's lists from several ranks, by counting the entries before each, and turns squares to distances.
template <class Real>
Entries<Real> mergeLists(Device& device, const ExportRound<Real>& round, const Entries<Real>& arrived,
                         const u32* lengths, const i64* rowStarts, i64 firstEntry) {
  const i64 exports = round.exported.size();
  const u32* const order = round.plan.sendOrder().data();
  Buffer<u32> sendIndices(device, exports);
  auto starts = tabulate<i64>(device, exports + 1, [=, sentAs = sendIndices.data()] KITH_DEVICE(i64 sent) {
    if (sent == exports) return 0U;
    sentAs[order[sent]] = sent;
    return lengths[order[sent]];
  });
  const i64 total = scanCounts(device, starts);

  Entries<Real> merged{{device, total}, {device, total}};
  const Real* const squares = arrived.squares.data();
  const i64* const ids = arrived.ids.data();
  forEach(device, total,
          [=, start = starts.data(), sentAs = sendIndices.data(), queries = round.exported.data(),
           toDistances = merged.squares.data(), toIds = merged.ids.data()] KITH_DEVICE(i64 entry) {
            const i64 sent = segmentOf(start, exports, entry);
            const u32 query = queries[order[sent]];
            i64 at = rowStarts[query] - firstEntry + entry - start[sent];
            i64 sibling = order[sent];
            while (sibling > 0 && queries[sibling - 1] == query) --sibling;
            for (; sibling < exports && queries[sibling] == query; ++sibling) {
              const i64 first = start[sentAs[sibling]];
              if (sentAs[sibling] == sent) continue;
              at += firstWhere(start[sentAs[sibling] + 1] - first, [&](i64 i) {
                return squares[first + i] > squares[entry] ||
                       (squares[first + i] == squares[entry] && ids[first + i] > ids[entry]);
              });
            }
            toDistances[at] = squareRoot(squares[entry]);
            toIds[at] = ids[entry];
          });
  return merged;
}

constexpr i64 kBytesPerExport = 160;

/// The number of all ranks' points within the limit of each of this rank's `queries`. `excludedIds`, if given, name a
/// point for each query to leave out. Also appends what each export found to `lengths`, if that is given. Collective.
template <class Real>
Buffer<i128> countExports(const DistributedTree<Real>& tree, const PointBlocks<Real>& queries, Limits<Real> limits,
                          const Buffer<i64>* excludedIds, ListLengths* lengths) {
  const Runtime& runtime = tree.runtime;
  auto sums = Buffer<i128>::filled(runtime.device, queries.count, 0);
  const i64 most = runtime.batchBytes(greater(tree.owned(), queries.count)) / kBytesPerExport;
  const auto answer = [&](const ExportRound<Real>& round) {
    const Buffer<i128> answers =
        round.plan.backward(countImports(tree, round, sortImports(tree, round, excludedIds)).data());
    forEach(runtime.device, answers.size(),
            [out = sums.data(), at = round.exported.data(), found = answers.data()]
            KITH_DEVICE(i64 i) { atomic::addWide(out + at[i], found[i]); });
    if (lengths != nullptr) lengths->append(answers);
    return RoundResult::done();
  };
  const TreeIndex* const all = asIntegers(queries.localIndices.data());  // 0, 1, 2, ..., as the queries are not sorted
  exportQueries<Real>(tree, queries.view(), all, queries.count, {Targets::all, limits}, most, answer);
  return sums;
}

}  // namespace

template <class Real>
Array countWithin(const DistributedTree<Real>& tree, const RadiusOptions& options, const Array& into) {
  const Runtime& runtime = tree.runtime;
  const Phase searching(runtime, "search");
  const RadiusQueries<Real> asked = prepareQueries(tree, options);
  Array result = makeResult(runtime, into, asked.source.count, 1, Scalar::int64, asked.memory, "counts");
  const auto blocks = gatherBlocks<Real>(runtime.device, asked.source, nullptr, asked.source.count, tree.dimensions());
  const Buffer<i64> counts =
      scannable(runtime.device, countExports(tree, blocks, asked.limits, asked.excludedIds(), nullptr));
  storeRows(runtime, result, counts.data(), 0, result.rows());
  return result;
}

template <class Real>
NeighbourLists listWithin(const DistributedTree<Real>& tree, const RadiusOptions& options) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const Phase searching(runtime, "search");
  const RadiusQueries<Real> asked = prepareQueries(tree, options);
  const i64 count = asked.source.count;
  const PointBlocks<Real> blocks = gatherBlocks<Real>(device, asked.source, nullptr, count, tree.dimensions());
  ListLengths counts(device);
  Buffer<i64> offsets = scannable(device, countExports(tree, blocks, asked.limits, asked.excludedIds(), &counts));
  const i64 total = scanCounts(device, offsets);

  constexpr i64 kEntryBytes = sizeof(Real) + sizeof(i64);
  Device& holder = runtime.holding(asked.memory);
  if (const i64 available = holder.availableBytes(); total > available / kEntryBytes)
    refuseLists(total, kEntryBytes, available);
  NeighbourLists lists{holder.allocateArray(count + 1, 1, Scalar::int64),
                       holder.allocateArray(total, 1, scalar_of<Real>), holder.allocateArray(total, 1, Scalar::int64)};
  storeRows(runtime, lists.offsets, offsets.data(), 0, count + 1);

  const i64 budget = runtime.batchBytes(greater(tree.owned(), count));
  const i64 mostEntries = budget / (4 * kEntryBytes);
  const u32* lengths = counts.data();
  const auto list = [&](const ExportRound<Real>& round) {
    const i64 first = offsets.read(round.begin);
    Buffer<i64> starts = scannable(device, round.plan.forward(lengths));
    const i64 answered = scanCounts(device, starts);
    const i64 needed = greater(partsNeeded(offsets.read(round.end) - first, mostEntries, round.end - round.begin),
                               partsNeeded(answered, mostEntries, round.imported.count));
    if (const i64 parts = runtime.comm.max(needed); parts > 1) return RoundResult::split(parts);

    runtime.reportProgress("search", round.begin, count);
    const Entries<Real> arrived =
        listAndReturn(tree, round, sortImports(tree, round, asked.excludedIds()), starts, answered);
    const Entries<Real> merged = mergeLists(device, round, arrived, lengths, offsets.data(), first);
    storeRows(runtime, lists.distances, merged.squares.data(), first, merged.squares.size());
    storeRows(runtime, lists.indices, merged.ids.data(), first, merged.ids.size());
    lengths += round.exported.size();
    return RoundResult::done();
  };
  const TreeIndex* const all = asIntegers(blocks.localIndices.data());
  exportQueries<Real>(tree, blocks.view(), all, count, {Targets::all, asked.limits}, budget / kBytesPerExport, list);
  return lists;
}

KITH_INSTANTIATE(countWithin);
KITH_INSTANTIATE(listWithin);

}  // namespace kith::KITH_BACKEND
