// Compiles each search once for each instruction set, and runs the best that the machine has.
#include "src/search/kernels.hpp"

#include <chrono>
#include <tuple>

#include "src/search/cpu/batched_totals.hpp"
#include "src/search/cpu/instruction_set.hpp"
#include "src/search/cpu/sight_search.hpp"
#include "src/search/fof/link_search.hpp"
#include "src/search/knn/nearest_search.hpp"
#include "src/search/range/pair_search.hpp"
#include "src/search/range/profile_search.hpp"
#include "src/search/range/range_search.hpp"
#include "src/search/range/sight_bins.hpp"
#include "src/search/range/tally_search.hpp"
#include "src/search/spanning/edge_search.hpp"
#include "src/search/sums/sums.hpp"
#include "support/interruption.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/search/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "src/search/cpu/vector_team-inl.hpp"

#ifndef KITH_CPU_WORKERS
#define KITH_CPU_WORKERS
namespace kith::cpu {

constexpr u32 kLongestChunk = 8 * kWidth;
constexpr std::chrono::milliseconds kSlowChunk{20};

struct Queue {
  u32 count;
  ChunkSizes chunks;
  u32 taken = 0;
  std::atomic<bool> stopped = false;
};

template <class Task>
using Worker = void (*)(const Task&, Queue&, u8* scratch);

template <class Real>
using Workers =
    std::tuple<Worker<NearestTask<Real>>, Worker<ListTask<Real>>, Worker<CountTask<Real>>, Worker<PairTask<Real>>,
               Worker<ProfileTask<Real>>, Worker<LeafLinkTask<Real>>, Worker<LinkTask<Real>>, Worker<SumTask<Real>>,
               Worker<EdgeTask<Real>>, Worker<TallyTask<Real>>, Worker<SightTask<Real>>>;
using AllWorkers = decltype(std::tuple_cat(Workers<float>(), Workers<double>()));

}  // namespace kith::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace kith::cpu::HWY_NAMESPACE {

/// Everything is inlined into this, so that the portable searches are compiled for this instruction set.
template <template <class, class> class Search, class Real>
HWY_FLATTEN void work(const typename Search<VectorTeam<Real>, Real>::Task& shared, Queue& queue, u8* scratch) {
  const auto task = shared;
  VectorTeam<Real> team(task.tree.space);
  Search<VectorTeam<Real>, Real> search(team, task, scratch);
  auto started = std::chrono::steady_clock::now();
  for (u32 begin = 0, chunk = queue.chunks.shortest;
       !queue.stopped && (begin = atomic::add(&queue.taken, chunk)) < queue.count;) {
    search.answer(begin, lesser(begin + chunk, queue.count));
    const auto ended = std::chrono::steady_clock::now();
    chunk = queue.chunks.after(chunk, ended - std::exchange(started, ended) > kSlowChunk);
    if (Interruptible::poll()) queue.stopped = true;
  }
  search.finish();
}

template <class Real>
Workers<Real> workersFor() {
  return {work<NearestSearch, Real>, work<ListSearch, Real>,     work<CountSearch, Real>, work<PairSearch, Real>,
          work<ProfileSearch, Real>, work<LeafLinkSearch, Real>, work<LinkSearch, Real>,  work<BatchedSumSearch, Real>,
          work<EdgeSearch, Real>,    work<TallySearch, Real>,    work<SightSearch, Real>};
}

void describe(AllWorkers* workers, const char** name) {
  *workers = std::tuple_cat(workersFor<float>(), workersFor<double>());
  *name = hwy::TargetName(HWY_TARGET);
}

}  // namespace kith::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kith::cpu {
namespace {

HWY_EXPORT(describe);

struct Chosen {
  AllWorkers workers;
  const char* name = nullptr;

  Chosen() { HWY_DYNAMIC_DISPATCH(describe)(&workers, &name); }
};

template <template <class, class> class Search, class Real, class Task>
void runOnThreads(Device& device, const Task& task, u32 queries, u32 granule) {
  const u32 chunk = roundUp(std::clamp<u32>(queries / (8 * device.threads()), 1, kLongestChunk), granule);
  Queue queue{queries, {Interruptible::isActive() ? granule : chunk, chunk}};
  const int parts = partsFor(device, queries, chunk);
  const i64 bytes = roundUp(Search<HWY_NAMESPACE::VectorTeam<Real>, Real>::scratchBytes(task), 128);
  auto scratch = Buffer<u8>::filled(device, parts * bytes, 0);
  const auto worker = std::get<Worker<Task>>(Chosen().workers);
  forParts(device, parts, [&](int part) { worker(task, queue, scratch.data() + part * bytes); });
  if (queue.stopped) Interruptible::throwIfStopped();
}

}  // namespace

const char* instructionSet() { return Chosen().name; }

template <class Real>
void searchNearest(Device& device, const NearestTask<Real>& task, const Curve& /*curve*/, QueryLayout /*layout*/) {
  runOnThreads<NearestSearch, Real>(device, task, task.queries.count, 1);
}

template <class Real>
void listInRange(Device& device, const ListTask<Real>& task, const Curve& /*curve*/, QueryLayout /*layout*/) {
  runOnThreads<ListSearch, Real>(device, task, task.queries.count, 1);
}

template <class Real>
void countInRange(Device& device, const CountTask<Real>& task, const Curve& /*curve*/, QueryLayout /*layout*/) {
  runOnThreads<CountSearch, Real>(device, task, task.queries.count, 1);
}

template <class Real>
void countPairs(Device& device, const PairTask<Real>& task, QueryLayout /*layout*/) {
  runOnThreads<PairSearch, Real>(device, task, task.queries.count, kWidth);
}

template <class Real>
void countPairsInSight(Device& device, const SightTask<Real>& task) {
  runOnThreads<SightSearch, Real>(device, task, task.queries.count, kWidth);
}

template <class Real>
void profileInRange(Device& device, const ProfileTask<Real>& task) {
  runOnThreads<ProfileSearch, Real>(device, task, task.queries.count, 1);
}

template <class Real>
void linkWithinLeaves(Device& device, const LeafLinkTask<Real>& task) {
  runOnThreads<LeafLinkSearch, Real>(device, task, task.tree.points.count, kWidth);
}

template <class Real>
void linkAcrossLeaves(Device& device, const LinkTask<Real>& task) {
  runOnThreads<LinkSearch, Real>(device, task, task.queries.count, kWidth);
}

template <class Real>
void searchForSums(Device& device, const SumTask<Real>& task, u32 items, const SumLauncher& /*launch*/,
                   const Curve& /*curve*/, QueryLayout /*layout*/) {
  runOnThreads<BatchedSumSearch, Real>(device, task, items, 1);
}

template <class Real>
void tallyInRange(Device& device, const TallyTask<Real>& task) {
  runOnThreads<TallySearch, Real>(device, task, task.queries.count, kWidth);
}

template <class Real>
void searchEdges(Device& device, const EdgeTask<Real>& task) {
  runOnThreads<EdgeSearch, Real>(device, task, task.queries.count, kWidth);
}

KITH_INSTANTIATE(searchNearest);
KITH_INSTANTIATE(listInRange);
KITH_INSTANTIATE(countInRange);
KITH_INSTANTIATE(countPairs);
KITH_INSTANTIATE(countPairsInSight);
KITH_INSTANTIATE(profileInRange);
KITH_INSTANTIATE(linkWithinLeaves);
KITH_INSTANTIATE(linkAcrossLeaves);
KITH_INSTANTIATE(searchForSums);
KITH_INSTANTIATE(tallyInRange);
KITH_INSTANTIATE(searchEdges);

}  // namespace kith::cpu
#endif
