#include "src/search/sums/sums.hpp"

#include <algorithm>

namespace kith::KITH_BACKEND {
namespace {

/// Searches for the `count` deferred queries in pieces, so that a few with huge radii still keep the whole device busy.
template <class Real>
void sumInPieces(Device& device, const SumTask<Real>& task, u32 count, const SumLauncher& launch, const Curve& curve) {
  constexpr u32 kMostPieces = 1024;
  const u32 busy = device.memory() == Memory::device ? 1 << 14 : 16 * device.threads();
  const u32 pieces = std::clamp(busy / count, 1U, kMostPieces);
  Buffer<ReproducibleSum<Real>> partial(device, i64{count} * pieces * task.terms);
  SumTask<Real> split = task;
  split.retries = task.deferred;
  split.pieces = pieces;
  split.sums = partial.data();
  split.adds = false;
  searchForSums(device, split, count * pieces, launch, curve, QueryLayout::sparse);

  const ReproducibleSum<Real>* const parts = partial.data();
  const int terms = task.terms;
  forEach(device, i64{count} * terms, [=] KITH_DEVICE(i64 i) {
    const i64 listed = i / terms;
    const auto term = static_cast<int>(i % terms);
    ReproducibleSum<Real> total;
    for (u32 piece = 0; piece < pieces; ++piece) total.merge(parts[(listed * pieces + piece) * terms + term]);
    task.store(task.deferred[listed].query, term, total);
  });
}

}  // namespace

template <class Real>
void sumInRange(Device& device, SumTask<Real> task, const SumFunction<Real>& function, const Curve& curve,
                QueryLayout layout) {
  if (task.queries.count == 0 || task.tree.points.count == 0) {
    if (!task.adds) device.fill(task.sums, 0, i64{task.queries.count} * function.terms * sizeof(*task.sums));
    return;
  }
  const std::vector<Buffer<Real>> nodeLimits = foldLevels(device, task.tree, task.pointLimits, Most{});
  Buffer<Retry> deferred(device, task.queries.count);
  auto deferredCount = Buffer<u32>::filled(device, 1, 0);
  task.functor = function.functor;
  task.addHits = function.addHits;
  task.terms = function.terms;
  task.deferred = deferred.data();
  task.deferredCount = deferredCount.data();
  searchForSums(device, task, task.queries.count, function.launch, curve, layout);
  if (const u32 count = deferredCount.read(0); count > 0) sumInPieces(device, task, count, function.launch, curve);
}

KITH_INSTANTIATE(sumInRange);

}  // namespace kith::KITH_BACKEND
