#include "domain/knn/neighbours.hpp"

#include "domain/knn/batches.hpp"

namespace kith::KITH_BACKEND {
namespace {

i64 columnsOf(const KnnOptions& options) { return options.kth_only ? 1 : options.k; }

template <class Real>
Neighbours makeRows(const Runtime& runtime, const KnnOptions& options, const Neighbours& into, i64 rows, Memory memory,
                    bool withQueries) {
  const i64 columns = columnsOf(options);
  Neighbours made{makeResult(runtime, into.distances, rows, columns, scalar_of<Real>, memory, "distances"),
                  makeResult(runtime, into.indices, rows, columns, options.index_type, memory, "indices")};
  for (const Field& field : options.attributes) {
    const std::size_t i = made.attributes.size();
    const Array lent = i < into.attributes.size() ? into.attributes[i] : Array();
    made.attributes.push_back(makeResult(runtime, lent, rows, columns * field.width, field.type, memory, "attributes"));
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

/// Turns a batch's squares and slots into the caller's distances, indices and attributes.
template <class Real>
class Finisher {
 public:
  Finisher(const Forest<Real>& forest, const KnnOptions& options) : forest_(forest), options_(options) {
    for (const Field& field : options.attributes) {
      attributes_.push_back(forest.toOwners(pack(forest.runtime, field), rowBytes(field)));
    }
  }

  NeighbourRequest request() const {
    i64 bytes = sizeof(Real) + sizeOf(options_.index_type);
    for (const Field& field : options_.attributes) bytes += rowBytes(field);
    if (forest_.runtime.comm.size() > 1) bytes += 2 * sizeof(i64);  // the largest array, on its way back
    return {options_.k, options_.max_distance, options_.exclude_self, options_.kth_only ? 0 : bytes};
  }

  /// Collective.
  Neighbours finish(const NeighbourBatch<Real>& batch) const {
    const Runtime& runtime = forest_.runtime;
    Device& device = runtime.device;
    Neighbours rows = makeRows<Real>(runtime, options_, {}, batch.queries.count, device.memory(), false);
    const i64 count = rows.distances.size();
    const i64 stride = options_.kth_only ? options_.k : 1;
    const u32* const slots = batch.slots.data();
    forEach(device, count,
            [=, squares = batch.squares.data(), ids = batch.ids, distances = rows.distances.data(),
             indices = rows.indices.data(), wide = options_.index_type == Scalar::int64] KITH_DEVICE(i64 i) {
              const i64 entry = (i + 1) * stride - 1;
              static_cast<Real*>(distances)[i] = squareRoot(squares[entry]);
              if (wide) {
                static_cast<i64*>(indices)[i] = ids(slots[entry]);
              } else {
                static_cast<int*>(indices)[i] = static_cast<int>(ids(slots[entry]));
              }
            });

    for (std::size_t which = 0; which < attributes_.size(); ++which) {
      const i64 words = rowBytes(options_.attributes[which]) / 4;
      const auto* const owned = reinterpret_cast<const u32*>(attributes_[which].data());
      const Buffer<u32> halo = batch.halo.fetch(device, owned, words);
      const BySlot<u32> values{owned, halo.data(), batch.ids.ownedCount, words};
      forEach(device, count, [=, out = static_cast<u32*>(rows.attributes[which].data())] KITH_DEVICE(i64 i) {
        const u32 slot = slots[(i + 1) * stride - 1];
        for (i64 word = 0; word < words; ++word) out[i * words + word] = slot != kNone ? values(slot)[word] : 0;
      });
    }
    return rows;
  }

 private:
  const Forest<Real>& forest_;
  const KnnOptions& options_;
  std::vector<Buffer<u8>> attributes_;
};

/// Where numbers are indices and nothing is to be moved, the kernel can write the result itself.
template <class Real>
bool searchInPlace(const Forest<Real>& forest, const Queries<Real>& queries, const KnnOptions& options,
                   const Neighbours& result) {
  Device& device = forest.runtime.device;
  if (forest.runtime.comm.size() > 1 || !forest.placement.isIdentity() || !options.attributes.empty() ||
      result.distances.memory() != device.memory() || result.indices.memory() != device.memory()) {
    return false;
  }
  const Phase searching(forest.runtime, "search");
  forest.runtime.reportProgress("search", 0, 1);
  const bool byId = options.exclude_self && options.queries;
  const Buffer<i64> ids = byId ? byPlace(device, queries.view, queries.ids) : Buffer<i64>();
  const Buffer<u32> selves = forest.numbersOf(ids.data(), ids.size());
  const RowSink<Real> sink{.distances = static_cast<Real*>(result.distances.data()),
                           .indices = result.indices.data(),
                           .columns = static_cast<u32>(columnsOf(options)),
                           .rowOf = options.tree_order ? nullptr : queries.view.numbers,
                           .roots = true,
                           .wide = options.index_type == Scalar::int64};
  const u32* const excluded = byId ? selves.data() : options.exclude_self ? queries.view.numbers : nullptr;
  const NearestTask<Real> task{
      forest.tree.view, queries.view, static_cast<u32>(options.k), {limitOf<Real>(options.max_distance)},
      excluded,         sink};
  run(device, task, forest.tree.curve, queries.layout);
  return true;
}

}  // namespace

template <class Real>
Neighbours findNeighbours(const Forest<Real>& forest, const KnnOptions& options, const Neighbours& into) {
  const Runtime& runtime = forest.runtime;
  checkOptions(runtime, options, forest.facts, "knn");
  const Queries<Real> queries(forest, options.queries, options.query_ids);
  const i64 rows = options.tree_order ? queries.view.count : queries.given;
  Neighbours result = makeRows<Real>(runtime, options, into, rows, queries.memory, options.tree_order);
  if (options.tree_order) {
    storeRows(runtime, result.query_indices, byPlace(runtime.device, queries.view, queries.ids).data(), 0, rows);
  }
  if (searchInPlace(forest, queries, options, result)) return result;

  const Finisher<Real> finisher(forest, options);
  const std::vector<Array> arrays = arraysOf(result);
  forEachBatch<Real>(forest, queries, finisher.request(), [&](NeighbourBatch<Real>& batch) {
    const Phase returning(runtime, "return");
    const std::vector<Array> finished = arraysOf(finisher.finish(batch));
    batch.squares = {};
    batch.slots = {};
    if (options.tree_order) {
      for (std::size_t i = 0; i < arrays.size(); ++i) {
        storeRows(runtime, arrays[i], finished[i].data(), batch.first, batch.queries.count);
      }
    } else {
      const WayBack way(runtime, queries, batch.queries);
      for (std::size_t i = 0; i < arrays.size(); ++i) way.deliver(arrays[i], finished[i].data());
    }
  });
  return result;
}

template <class Real>
void streamNeighbours(const Forest<Real>& forest, const KnnOptions& options, const BatchCallback& callback) {
  const Runtime& runtime = forest.runtime;
  Device& device = runtime.device;
  checkOptions(runtime, options, forest.facts, "knnBatches");
  const Queries<Real> queries(forest, options.queries, options.query_ids);
  const Finisher<Real> finisher(forest, options);
  forEachBatch<Real>(forest, queries, finisher.request(), [&](NeighbourBatch<Real>& batch) {
    Neighbours rows = finisher.finish(batch);
    if (batch.queries.count == 0) return;
    rows.query_indices = device.allocateArray(batch.queries.count, 1, Scalar::int64);
    storeRows(runtime, rows.query_indices, byPlace(device, batch.queries, queries.ids).data(), 0, batch.queries.count);
    device.synchronize();
    callback(rows);
  });
}

template Neighbours findNeighbours(const Forest<float>&, const KnnOptions&, const Neighbours&);
template Neighbours findNeighbours(const Forest<double>&, const KnnOptions&, const Neighbours&);
template void streamNeighbours(const Forest<float>&, const KnnOptions&, const BatchCallback&);
template void streamNeighbours(const Forest<double>&, const KnnOptions&, const BatchCallback&);

}  // namespace kith::KITH_BACKEND
