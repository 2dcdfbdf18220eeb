#include "domain/visits.hpp"

namespace kith::KITH_BACKEND {
namespace {

template <class Real>
struct Itinerary {
  AtlasView<Real> atlas;
  PointsView<Real> queries;
  Reach<Real> reach;

  /// Counts the ranks that `query` visits, up to `most`, and lists them if `ranks` is not null.
  KITH_DEVICE __attribute__((noinline)) u32 list(u32 query, u32 most, u32* ranks) const {
    if (atlas.boxes == nullptr) {  // a single rank
      if (ranks != nullptr) *ranks = 0;
      return reach.audience == Audience::everyone ? 1 : 0;
    }
    const Point<Real> point = queries(query);
    const Real limit = reach.limits[query];
    const auto accept = [&](u32 node, Real gap) {
      if (reach.labels != nullptr) return reach.boxLabels[node] != reach.labels[query];
      return gap < limit || reach.lastIds == nullptr || reach.lastIds[query] < 0 ||
             atlas.smallestIds[node] < reach.lastIds[query];
    };
    u32 count = 0;
    atlas.forRanksInReach({point, point}, limit, reach.audience, accept, [&](u32 rank) {
      if (ranks != nullptr) ranks[count] = rank;
      return ++count < most;
    });
    return count;
  }

  KITH_DEVICE bool mayTravel(u32 leaf) const {
    const u32 first = leaf * kWidth;
    Bounds<Real> box{queries(first), queries(first)};
    Real limit = 0;
    for (u32 query = first; query < lesser(first + kWidth, queries.count); ++query) {
      const Point<Real> point = queries(query);
      forAxes(queries.dimensions, [&](int axis) {
        box.low[axis] = lesser(box.low[axis], point[axis]);
        box.high[axis] = greater(box.high[axis], point[axis]);
      });
      limit = greater(limit, reach.limits[query]);
    }
    bool reaches = false;
    atlas.forRanksInReach(
        box, limit, reach.audience, [](u32, Real) { return true; },
        [&](u32) {
          reaches = true;
          return false;
        });
    return reaches;
  }
};

template <class Real>
Buffer<i64> countVisits(Device& device, Itinerary<Real> itinerary, const u32* travellers, i64 count) {
  return tabulate<i64>(device, count + 1, [=] KITH_DEVICE(i64 i) {
    return i < count ? itinerary.list(travellers[i], kNone, nullptr) : 0;
  });
}

/// Fills `queries`, and returns the rank of each visit.
template <class Real>
Buffer<u32> listVisits(Device& device, Itinerary<Real> itinerary, const u32* travellers, const Buffer<i64>& offsets,
                       Buffer<u32>& queries) {
  Buffer<u32> ranks(device, queries.size());
  forEach(device, offsets.size() - 1,
          [=, at = offsets.data(), toRanks = ranks.data(), toQueries = queries.data()] KITH_DEVICE(i64 i) {
            if (at[i + 1] > at[i]) itinerary.list(travellers[i], at[i + 1] - at[i], toRanks + at[i]);
            for (i64 visit = at[i]; visit < at[i + 1]; ++visit) toQueries[visit] = travellers[i];
          });
  return ranks;
}

template <class Real>
void travel(const Forest<Real>& forest, Itinerary<Real> itinerary, Visit<Real>& visit) {
  Device& device = forest.runtime.device;
  const int width = forest.dimensions() + 1;
  const u32* const queries = visit.queries.data();
  Buffer<Real> records = interleave<Real>(device, itinerary.queries, queries, visit.queries.size(), width - 1, width);
  forEach(device, visit.queries.size(), [=, limits = itinerary.reach.limits, out = records.data()] KITH_DEVICE(i64 i) {
    out[(i + 1) * width - 1] = limits[queries[i]];
  });
  visit.records = visit.route.forward(records.data(), width);
  visit.visitors = PointSource<Real>::rows(visit.records.data(), visit.route.received(), width, forest.space);
  visit.limits = tabulate<Real>(device, visit.visitors.count,
                                [=, in = visit.records.data()] KITH_DEVICE(i64 i) { return in[(i + 1) * width - 1]; });
}

}  // namespace

template <class Real>
Buffer<u32> findTravellers(const Forest<Real>& forest, const PointsView<Real>& queries, const Reach<Real>& reach) {
  Device& device = forest.runtime.device;
  if (forest.runtime.comm.size() == 1)
    return sequence(device, reach.audience == Audience::everyone ? queries.count : 0);
  const Itinerary<Real> itinerary{forest.atlas.view, queries, reach};
  const auto leaves = tabulate<u8>(device, divideUp(queries.count, kWidth),
                                   [=] KITH_DEVICE(i64 leaf) { return itinerary.mayTravel(leaf); });
  return select(device, queries.count, [=, may = leaves.data()] KITH_DEVICE(i64 query) {
    return may[query / kWidth] != 0 && itinerary.list(query, 1, nullptr) > 0;
  });
}

template <class Real>
void forEachVisit(const Forest<Real>& forest, const PointsView<Real>& queries, const u32* travellers, i64 count,
                  const Reach<Real>& reach, i64 most, const std::function<void(const Visit<Real>&)>& host) {
  const Runtime& runtime = forest.runtime;
  const Itinerary<Real> itinerary{forest.atlas.view, queries, reach};
  most = greater<i64>(lesser(most, kMaxPoints / 2), 1);
  inRounds(runtime, 0, count, [&](i64 begin, i64 end, bool divisible) -> i64 {
    const auto excess = [&](i64 visits) { return divisible ? runtime.comm.max(divideUp(visits, most)) : 1; };
    Buffer<i64> offsets = countVisits(runtime.device, itinerary, travellers + begin, end - begin);
    const i64 paid = scanCounts(runtime.device, offsets);
    if (const i64 times = excess(paid); times > 1) return times;

    Buffer<u32> ofQuery(runtime.device, paid);
    Route route(runtime, listVisits(runtime.device, itinerary, travellers + begin, offsets, ofQuery));
    if (const i64 times = excess(route.received()); times > 1) return times;

    Visit<Real> visit{begin, end, std::move(ofQuery), std::move(route)};
    travel(forest, itinerary, visit);
    host(visit);
    return 1;
  });
}

template Buffer<u32> findTravellers(const Forest<float>&, const PointsView<float>&, const Reach<float>&);
template Buffer<u32> findTravellers(const Forest<double>&, const PointsView<double>&, const Reach<double>&);
template void forEachVisit(const Forest<float>&, const PointsView<float>&, const u32*, i64, const Reach<float>&, i64,
                           const std::function<void(const Visit<float>&)>&);
template void forEachVisit(const Forest<double>&, const PointsView<double>&, const u32*, i64, const Reach<double>&, i64,
                           const std::function<void(const Visit<double>&)>&);

}  // namespace kith::KITH_BACKEND
