#include "domain/knn/neighbours.hpp"

#include <limits>

#include "domain/exchange/result_scatter.hpp"
#include "domain/input/fields.hpp"
#include "domain/knn/batches.hpp"

namespace kith::KITH_BACKEND {
namespace {

i64 columnsOf(const KnnOptions& options) { return options.kth_only ? 1 : options.k; }

bool hasSmallIds(const TreeFacts& tree) { return tree.largestId <= std::numeric_limits<int>::max(); }

NeighbourRequest requestOf(const KnnOptions& options) {
  return {options.k, options.max_distance, options.exclude_self};
}

template <class Real>
Neighbours makeRows(const Runtime& runtime, const KnnOptions& options, const Neighbours& into, i64 rows, Memory memory,
                    bool withQueries) {
  const i64 columns = columnsOf(options);
  Neighbours made{makeResult(runtime, into.distances, rows, columns, scalar_of<Real>, memory, "distances"),
                  makeResult(runtime, into.indices, rows, columns, options.index_type, memory, "indices")};
  for (const Field& field : options.attributes) {
    const std::size_t i = made.attributes.size();
    const Array lent = i < into.attributes.size() ? into.attributes[i] : Array();
    made.attributes.push_back(
        makeResult(runtime, lent, rows, columns * field.width, packedType(field), memory, "attributes"));
  }
  if (withQueries)
    made.query_indices = makeResult(runtime, into.query_indices, rows, 1, Scalar::int64, memory, "query indices");
  return made;
}

/// The arrays of `rows` that have an entry for each neighbour.
std::vector<Array> arraysOf(const Neighbours& rows) {
  std::vector<Array> arrays{rows.distances, rows.indices};
  arrays.insert(arrays.end(), rows.attributes.begin(), rows.attributes.end());
  return arrays;
}

/// Turns a batch's squares and local indices into the caller's distances, indices and attributes.
template <class Real>
class RowWriter {
 public:
  RowWriter(const DistributedTree<Real>& tree, const KnnOptions& options) : tree_(tree), options_(options) {
    for (const Field& field : options.attributes) {
      attributes_.push_back(tree.toOwners(pack(tree.runtime, field), rowBytes(field)));
    }
  }

  /// A request whose batches leave room for this many `copies` of their largest array.
  NeighbourRequest request(int copies) const {
    i64 attributeBytes = 0;
    for (const Field& field : options_.attributes) attributeBytes = greater(attributeBytes, rowBytes(field));
    NeighbourRequest request = requestOf(options_);
    for (std::size_t i = 0; i < attributes_.size(); ++i) {
      request.attributes.push_back({attributes_[i].data(), rowBytes(options_.attributes[i])});
    }
    if (!options_.kth_only) request.bytesFinished = attributeBytes + copies * greater<i64>(attributeBytes, sizeof(i64));
    return request;
  }

  /// Collective.
  void write(const NeighbourBatch<Real>& batch, const ResultScatter& scatter, const Neighbours& result) const {
    Device& device = tree_.runtime.device;
    const i64 k = options_.k;
    const i64 columns = columnsOf(options_);
    const i64 skipped = batch.size() > 0 ? k - columns : 0;
    const StridedRows<Real> squares{batch.squares.data() + skipped, batch.size(), columns, k};
    const StridedRows<LocalIndex> indices{batch.indices.data() + skipped, batch.size(), columns, k};
    scatter.deliver(result.distances, squares, [] KITH_DEVICE(Real square) -> Real { return squareRoot(square); });
    scatter.deliver(result.indices, indices, batch.ids, hasSmallIds(tree_.facts));

    for (std::size_t which = 0; which < attributes_.size(); ++which) {
      const i64 words = rowBytes(options_.attributes[which]) / 4;
      const auto* const owned = reinterpret_cast<const u32*>(attributes_[which].data());
      const OwnedAndGhosts<u32> values{owned, batch.ghosts.template attribute<u32>(which), batch.ids.ownedCount, words};
      Buffer<u32> rows(device, batch.size() * columns * words);
      forEach(device, batch.size() * columns, [=, step = k - columns + 1, out = rows.data()] KITH_DEVICE(i64 i) {
        const LocalIndex index = indices.start[i * step];
        for (i64 word = 0; word < words; ++word) out[i * words + word] = index != kNoPoint ? values(index)[word] : 0;
      });
      scatter.deliver(result.attributes[which], rows.data());
    }
  }

  /// Fills the rows of `result` from `first` on, with the id of each one's query.
  void writeInOrder(const NeighbourBatch<Real>& batch, const Neighbours& result, i64 first) const {
    const Runtime& runtime = tree_.runtime;
    write(batch, {runtime, arraysOf(result), first, batch.size()}, result);
    storeRows(runtime, result.query_indices, idsOf(runtime.device, batch.queries).data(), first, batch.size());
  }

 private:
  const DistributedTree<Real>& tree_;
  const KnnOptions& options_;
  std::vector<Buffer<u8>> attributes_;
};

/// Rows that the search itself writes as the caller wants them: into the result, or into the buffers that are sent
/// there.
template <class Real>
class FinalRows final : public BatchRows<Real> {
 public:
  FinalRows(const DistributedTree<Real>& tree, const Neighbours& result, ResultScatter scatter)
      : tree_(tree), result_(result), scatter_(std::move(scatter)) {}

  RowSink<Real> allocate() override {
    distances_ = scatter_.open(result_.distances);
    indices_ = scatter_.open(result_.indices, hasSmallIds(tree_.facts));
    return {reinterpret_cast<Real*>(distances_.rows.start),
            indices_.rows.start,
            static_cast<u32>(result_.distances.columns()),
            scatter_.rowOf(),
            true,
            !indices_.rows.narrow,
            tree_.ids()};
  }

  void finish(Ghosts /*ghosts*/) override {
    const Phase returning(tree_.runtime, "return");
    scatter_.send(std::move(distances_));
    scatter_.send(std::move(indices_));
  }

 private:
  const DistributedTree<Real>& tree_;
  const Neighbours& result_;
  ResultScatter scatter_;
  Outbox distances_;
  Outbox indices_;
};

/// `copies` counts the buffers that a row passes through on its way into the result.
template <class Real>
void searchIntoResult(const DistributedTree<Real>& tree, const Queries<Real>& queries, const KnnOptions& options,
                      const Neighbours& result, int copies) {
  const Runtime& runtime = tree.runtime;
  const std::vector<Array> arrays = arraysOf(result);
  NeighbourRequest request = requestOf(options);
  const i64 bytes = options.kth_only ? 1 : sizeof(Real) + (hasSmallIds(tree.facts) ? 4 : 8);
  request.bytesSearched = copies > 0 ? bytes : 0;
  request.bytesFinished = copies > 1 ? bytes : 0;
  searchInBatches<Real>(tree, queries, request, [&](i64 first, const PlacedQueries<Real>& some) {
    const i64 count = some.view.count;
    const Phase returning(runtime, "return");
    if (options.tree_order) storeRows(runtime, result.query_indices, idsOf(runtime.device, some).data(), first, count);
    return std::make_unique<FinalRows<Real>>(tree, result,
                                             options.tree_order ? ResultScatter(runtime, arrays, first, count)
                                                                : ResultScatter(runtime, arrays, queries, some));
  });
}

template <class Real>
void fillRows(const DistributedTree<Real>& tree, const Queries<Real>& queries, const KnnOptions& options,
              const Neighbours& result) {
  const Runtime& runtime = tree.runtime;
  const std::vector<Array> arrays = arraysOf(result);
  const bool isSent = !options.tree_order && !queries.staysLocal;
  const int copies = isSent ? 2 : areAllIn(runtime.device.memory(), arrays) ? 0 : 1;
  // Merging with other ranks' neighbours takes whole rows.
  if (options.attributes.empty() && (!options.kth_only || runtime.comm.size() == 1)) {
    return searchIntoResult(tree, queries, options, result, copies);
  }

  const RowWriter<Real> writer(tree, options);
  forEachBatch<Real>(tree, queries, writer.request(copies), [&](NeighbourBatch<Real>& batch) {
    if (options.tree_order) return writer.writeInOrder(batch, result, batch.first);
    writer.write(batch, {runtime, arrays, queries, batch.queries}, result);
  });
}

}  // namespace

template <class Real>
Neighbours findNeighbours(const DistributedTree<Real>& tree, const KnnOptions& options, const Neighbours& into) {
  const Runtime& runtime = tree.runtime;
  const Queries<Real> queries(tree, options.queries, options.query_ids);
  const i64 rows = options.tree_order ? queries.countPlaced() : queries.given;
  Neighbours result = makeRows<Real>(runtime, options, into, rows, queries.memory, options.tree_order);
  if (options.tree_order) {
    fillRows(tree, queries, options, result);
    return result;
  }

  std::vector<bool> small{false, hasSmallIds(tree.facts)};
  small.resize(2 + options.attributes.size());
  const StagedResults staged(runtime, arraysOf(result), small);
  const std::vector<Array>& arrays = staged.arrays();
  fillRows(tree, queries, options, {arrays[0], arrays[1], {arrays.begin() + 2, arrays.end()}});
  staged.store();
  return result;
}

template <class Real>
void streamNeighbours(const DistributedTree<Real>& tree, const KnnOptions& options, const BatchCallback& callback) {
  const Runtime& runtime = tree.runtime;
  const Queries<Real> queries(tree, options.queries, options.query_ids);
  const RowWriter<Real> writer(tree, options);
  const int arrays = 2 + static_cast<int>(options.attributes.size());
  Neighbours rows;
  const auto finish = [&](NeighbourBatch<Real>& batch) {
    rows = makeRows<Real>(runtime, options, {}, batch.size(), runtime.device.memory(), true);
    writer.writeInOrder(batch, rows, 0);
    runtime.device.synchronize();
  };
  // The callback may use the context, and counts on its work being in the caller's stream.
  const auto handOver = [&] {
    const Neighbours handed = std::exchange(rows, {});
    if (handed.distances.rows() > 0) callback(handed);
  };
  forEachBatch<Real>(tree, queries, writer.request(arrays), finish, handOver);
}

KITH_INSTANTIATE(findNeighbours);
KITH_INSTANTIATE(streamNeighbours);

}  // namespace kith::KITH_BACKEND
