#include "domain/clusters/core_points.hpp"

#include "domain/range/radius_search.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Up to this many points are tallied one by one. Beyond that a full count is quicker, since it takes whole nodes.
constexpr i64 kMostTallied = 128;
constexpr i64 kBytesPerTally = 160;

KITH_DEVICE Company companyOf(i64 count, i64 minSamples) {
  return count >= minSamples ? Company::enough : count > 1 ? Company::some : Company::none;
}

template <class Real>
Buffer<u32> tallyOwned(const DistributedTree<Real>& tree, const PointsView<Real>& queries, Real limit, u32 enough) {
  Buffer<u32> counts(tree.runtime.device, queries.count);
  tallyInRange(tree.runtime.device, TallyTask<Real>{tree.local.view, queries, limit, enough, counts.data()});
  return counts;
}

/// Adds what other ranks find to the `counts` that are not yet enough. Collective.
template <class Real>
void tallyElsewhere(const DistributedTree<Real>& tree, Real limit, u32 enough, u32* counts) {
  Device& device = tree.runtime.device;
  const Phase exchanging(tree.runtime, "halo");
  const PointsView<Real>& points = tree.local.view.points;
  const i64 owned = tree.owned();
  const Buffer<Real> limits = tabulate<Real>(device, roundUp(owned, kWidth), [=] KITH_DEVICE(i64 i) -> Real {
    return i < owned && counts[i] < enough ? limit : -1;
  });
  const Reach<Real> reach{Targets::others, {0, limits.data()}, true};
  const Buffer<TreeIndex> boundary = findBoundaryQueries(tree, points, reach);
  const auto answer = [&](const ExportRound<Real>& round) {
    const auto imported = gatherBlocks<Real>(device, round.imported, nullptr, round.imported.count, tree.dimensions());
    tree.runtime.monitor.statistics.halo_points += imported.count;
    const Buffer<u32> found = round.plan.backward(tallyOwned(tree, imported.view(), limit, enough).data());
    forEach(device, found.size(), [counts, queries = round.exported.data(), at = found.data()] KITH_DEVICE(i64 i) {
      atomic::add(counts + queries[i], at[i]);
    });
    return RoundResult::done();
  };
  exportQueries<Real>(tree, points, boundary.data(), boundary.size(), reach,
                      tree.runtime.batchBytes(owned) / kBytesPerTally, answer);
}

}  // namespace

template <class Real>
Buffer<Company> findCompany(const DistributedTree<Real>& tree, Real limit, i64 minSamples) {
  Device& device = tree.runtime.device;
  if (minSamples == 1) return Buffer<Company>::filled(device, tree.owned(), static_cast<u8>(Company::enough));
  if (minSamples > kMostTallied) {
    const Buffer<i64> counts = RadiusSearch<Real>(tree, RadiusQueries<Real>{{}, {limit}}).count(false);
    return tabulate<Company>(device, tree.owned(),
                             [minSamples, within = counts.data(), rows = tree.local.view.points.localIndices]
                             KITH_DEVICE(i64 i) { return companyOf(within[rows[i]], minSamples); });
  }
  const auto enough = static_cast<u32>(minSamples);
  Buffer<u32> counts = tallyOwned(tree, tree.local.view.points, limit, enough);
  if (tree.runtime.comm.size() > 1) tallyElsewhere(tree, limit, enough, counts.data());
  return tabulate<Company>(device, tree.owned(), [minSamples, within = counts.data()] KITH_DEVICE(i64 i) {
    return companyOf(within[i], minSamples);
  });
}

KITH_INSTANTIATE(findCompany);

}  // namespace kith::KITH_BACKEND
