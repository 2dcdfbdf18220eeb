#include "domain/knn/batches.hpp"

#include <array>

#include "domain/knn/boundary.hpp"
#include "src/device/rows.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Queries that are divided into batches alike: either all may have neighbours on other ranks, or none.
struct Stage {
  i64 count = 0;
  bool crosses = false;
  Buffer<u32> leaves;  ///< Of the rank's own points. Empty if the stage has all queries.
  i64 batches = 1;
};

/// The numbers below `count` that are not among the ascending `listed`.
Buffer<u32> allBut(Device& device, const Buffer<u32>& listed, i64 count) {
  const u32* const at = listed.data();
  const i64 size = listed.size();
  return tabulate<u32>(device, count - size, [=] KITH_DEVICE(i64 nth) {
    return nth + firstWhere(size, [=](i64 i) { return at[i] - i > nth; });
  });
}

/// A rank's own points are searched from the outside in, so that their one exchange overlaps the rest of the search.
template <class Real>
std::vector<Stage> planStages(const DistributedTree<Real>& tree, const PlacedQueries<Real>& queries,
                              const NeighbourRequest& request) {
  const Runtime& runtime = tree.runtime;
  const i64 count = queries.view.count;
  const bool alone = runtime.comm.size() == 1;
  std::vector<Stage> stages(alone || queries.layout != QueryLayout::own ? 1 : 2);
  stages.front().count = count;
  stages.front().crosses = !alone;
  if (stages.size() == 2) {
    stages.front().leaves = findOuterLeaves(tree, request);
    stages.back().leaves = allBut(runtime.device, stages.front().leaves, divideUp(count, kWidth));
    stages.back().count = stages.back().leaves.size() * kWidth;
    stages.front().count -= stages.back().count;
    // A CPU overlaps nothing, and ranks that exchanged in mid-search would only wait for each other twice.
    if (runtime.device.memory() == Memory::host) std::swap(stages.front(), stages.back());
  }

  const bool overlaps = runtime.device.overlaps();
  const i64 bytesPerNeighbour = (overlaps ? 2 : 1) * request.bytesSearched + request.bytesFinished;
  if (alone && bytesPerNeighbour == 0) return stages;
  const i64 bytesPerQuery = 32 + request.k * bytesPerNeighbour;
  const i64 most = roundUp(runtime.batchBytes(greater(tree.owned(), count)) / bytesPerQuery + 1, kWidth);
  // At worst there are two ghosts for each neighbour, which are copied when more arrive. They may take half the memory.
  const i64 ghostBytesPerQuery = 4 * request.k * request.bytesOfGhost;
  const i64 mostToCross =
      lesser(most, roundUp(runtime.device.availableBytes() / 2 / (ghostBytesPerQuery + 1) + 1, kWidth));
  // With several batches, the rows of all but the last travel during a search. That pays only if the searches are long.
  const i64 mostToOverlap = overlaps && !alone && bytesPerNeighbour > 0 ? 4 : 0;
  std::array<i64, 2> batches{};
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const Stage& stage = stages[i];
    batches[i] =
        greater(divideUp(stage.count, stage.crosses ? mostToCross : most), lesser(stage.count >> 22, mostToOverlap));
  }
  runtime.comm.vote({batches});
  for (std::size_t i = 0; i < stages.size(); ++i) stages[i].batches = batches[i];
  return stages;
}

template <class Real>
struct Batch {
  PlacedQueries<Real> queries;
  bool crosses = false;
  PointBlocks<Real> copied;  ///< Holds the queries, if they are not consecutive.
  std::unique_ptr<BatchRows<Real>> rows;
  RowSink<Real> sink;
};

template <class Real>
Batch<Real> takeBatch(Device& device, const PlacedQueries<Real>& all, const Stage& stage, i64 which) {
  const i64 step = roundUp(divideUp(stage.count, stage.batches), kWidth);
  const i64 size = greater<i64>(lesser(step, stage.count - which * step), 0);
  const i64 first = size > 0 ? which * step : 0;
  Batch<Real> batch{all.slice(stage.leaves.empty() ? first : 0, size), stage.crosses};
  if (stage.leaves.empty()) return batch;
  batch.queries.ownLeaves = stage.leaves.data() + first / kWidth;
  batch.copied = gatherLeaves(device, all.view, batch.queries.ownLeaves, size);
  batch.queries.view = batch.copied.view();
  return batch;
}

/// Finds the neighbours of a batch among the owned points alone. On a GPU it does not wait for them.
template <class Real>
void searchOwned(const DistributedTree<Real>& tree, Batch<Real>& batch, const NeighbourRequest& request) {
  Device& device = tree.runtime.device;
  const PlacedQueries<Real>& queries = batch.queries;
  batch.sink = batch.rows->allocate();
  NearestTask<Real> task{.tree = tree.local.view,
                         .queries = queries.view,
                         .k = static_cast<u32>(request.k),
                         .limits = {limitOf<Real>(request.maxDistance)},
                         .excluded = request.excludeSelf ? queries.view.localIndices : nullptr,
                         .sink = batch.sink,
                         .ownLeaves = queries.ownLeaves};
  if (batch.crosses) task.sink.roots = false;  // different squares can have the same root
  Buffer<LocalIndex> selves;
  if (request.excludesById(queries.layout)) {
    selves = tree.localIndicesOf(idsOf(device, queries).data(), queries.view.count);
    task.excluded = selves.data();
    task.treeIndices = tree.treeIndices();
  }
  searchNearest(device, task, tree.local.curve, queries.layout);
}

template <class Real>
void takeRoots(Device& device, RowSink<Real> sink, i64 count) {
  forEachInRows(
      device, count,
      [sink, count] KITH_DEVICE(i64 query) -> i64 {
        sink.prefetch(lesser(query + kPrefetchDistance, count - 1), false);
        return sink.columns;
      },
      [sink] KITH_DEVICE(i64 query, i64 column) {
        Real& value = sink.distances[u64{sink.row(query)} * sink.columns + column];
        value = rootOf(value);
      });
}

template <class Real>
void finishBatch(const DistributedTree<Real>& tree, Batch<Real> batch, const NeighbourRequest& request) {
  Ghosts ghosts;
  if (batch.crosses) {
    const Phase exchanging(tree.runtime, "halo");
    ghosts = addOtherRanks(tree, batch.queries, request, batch.sink, batch.sink.roots);
    if (batch.sink.roots) takeRoots(tree.runtime.device, batch.sink, batch.queries.view.count);
  }
  batch.rows->finish(std::move(ghosts));
}

template <class Real>
class WorkingRows final : public BatchRows<Real> {
 public:
  WorkingRows(const DistributedTree<Real>& tree, i64 first, const PlacedQueries<Real>& queries, u32 k,
              const std::function<void(NeighbourBatch<Real>&)>& consume)
      : tree_(tree), k_(k), consume_(consume), batch_{first, queries} {}

  RowSink<Real> allocate() override {
    const i64 padded = roundUp(batch_.size() * k_, 4);
    batch_.squares = Buffer<Real>(tree_.runtime.device, padded);
    batch_.indices = Buffer<LocalIndex>(tree_.runtime.device, padded);
    return {batch_.squares.data(), batch_.indices.data(), k_};
  }

  void finish(Ghosts ghosts) override {
    const Phase returning(tree_.runtime, "return");
    batch_.ghosts = std::move(ghosts);
    batch_.ids = {tree_.ids(), batch_.ghosts.ids.data(), static_cast<u32>(tree_.owned())};
    consume_(batch_);
  }

 private:
  const DistributedTree<Real>& tree_;
  u32 k_;
  const std::function<void(NeighbourBatch<Real>&)>& consume_;
  NeighbourBatch<Real> batch_;
};

}  // namespace

template <class Real>
void searchInBatches(const DistributedTree<Real>& tree, const Queries<Real>& queries, const NeighbourRequest& request,
                     const OpenBatch<Real>& open, const std::function<void()>& afterEach) {
  const Runtime& runtime = tree.runtime;
  const Phase searching(runtime, "search");
  i64 searched = 0;
  queries.forEachRound([&](const PlacedQueries<Real>& placed) {
    const std::vector<Stage> stages = planStages(tree, placed, request);
    const i64 total = stages.front().batches + (stages.size() > 1 ? stages.back().batches : 0);
    i64 started = 0;
    std::optional<Batch<Real>> unfinished;
    const auto finish = [&] { finishBatch(tree, *std::exchange(unfinished, std::nullopt), request); };
    for (const Stage& stage : stages) {
      for (i64 which = 0; which < stage.batches; ++which) {
        runtime.reportProgress("search", started++, total);
        Batch<Real> next = takeBatch(runtime.device, placed, stage, which);
        next.rows = open(std::exchange(searched, searched + next.queries.view.count), next.queries);
        const auto search = [&] { searchOwned(tree, next, request); };
        if (unfinished) {
          searching.addOverlapped(runtime.device.overlap(search, finish));
          if (afterEach) afterEach();
        } else {
          search();
        }
        unfinished = std::move(next);
      }
    }
    if (!unfinished) return;
    finish();
    if (afterEach) afterEach();
  });
  runtime.reportProgress("search", 1, 1);
}

template <class Real>
void forEachBatch(const DistributedTree<Real>& tree, const Queries<Real>& queries, NeighbourRequest request,
                  const std::function<void(NeighbourBatch<Real>&)>& consume, const std::function<void()>& afterEach) {
  request.bytesSearched = sizeof(Real) + sizeof(LocalIndex);
  request.bytesOfGhost = sizeof(i64);
  for (const Attribute& attribute : request.attributes) request.bytesOfGhost += attribute.rowBytes;
  const auto open = [&](i64 first, const PlacedQueries<Real>& some) {
    return std::make_unique<WorkingRows<Real>>(tree, first, some, request.k, consume);
  };
  searchInBatches<Real>(tree, queries, request, open, afterEach);
}

KITH_INSTANTIATE(searchInBatches);
KITH_INSTANTIATE(forEachBatch);

}  // namespace kith::KITH_BACKEND
