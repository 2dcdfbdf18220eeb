#include "domain/knn/queries.hpp"

#include "domain/fields.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Separate queries that have reached the rank that searches them.
template <class Real>
struct Arrivals {
  PointBlocks<Real> blocks;
  Buffer<i64> positions;
  Buffer<i64> ids;
};

template <class Real>
PointSource<Real> slice(PointSource<Real> points, i64 begin, i64 end) {
  for (int axis = 0; axis < points.space.dimensions; ++axis) points.axes[axis] += begin * points.strides[axis];
  points.count = end - begin;
  return points;
}

template <class Real>
PlacedQueries<Real> placed(const Forest<Real>& forest, const PointBlocks<Real>& blocks, const i64* positions,
                           const i64* ids) {
  const QueryLayout layout = 8 * blocks.count >= forest.owned() ? QueryLayout::dense : QueryLayout::sparse;
  return {blocks.view(), layout, {positions}, {ids != nullptr ? ids : positions}};
}

}  // namespace

template <class Real>
Queries<Real>::Queries(const Forest<Real>& forest, const std::optional<Points>& separate, const Field& idField)
    : offsets(forest.offsets),
      given(forest.facts.given),
      memory(forest.memory),
      atHome(separate ? forest.runtime.comm.size() == 1 : !forest.partition),
      forest_(forest) {
  if (!separate) return;
  const Runtime& runtime = forest.runtime;
  const Phase decomposing(runtime, "decompose");
  const Admitted<Real>& admitted = separate_.emplace(forest.admit(*separate, "query"));
  offsets = admitted.offsets;
  given = separate->count;
  memory = separate->memory;
  if (idField) ids_ = readNaturals(runtime, idField, "query ids");
  if (atHome) return;
  const auto ranksBy = [&](const Partition& partition) {
    return partition.ranksOf(runtime.device, admitted.source, offsets[runtime.comm.rank()]);
  };
  ranks_ = forest.partition ? ranksBy(*forest.partition) : ranksBy({runtime, forest.tree.view.points, forest.curve});
}

template <class Real>
void Queries<Real>::forEachRound(const std::function<void(const PlacedQueries<Real>&)>& search) const {
  if (!separate_) return search({forest_.tree.view.points, QueryLayout::own, forest_.positions(), forest_.ids()});
  const Runtime& runtime = forest_.runtime;
  Device& device = runtime.device;
  const PointSource<Real>& source = separate_->source;
  const i64* const ids = ids_ ? ids_->data() : nullptr;
  if (atHome) {
    std::optional<Phase> decomposing(std::in_place, runtime, "decompose");
    const PointBlocks<Real> blocks = sortIntoBlocks(device, source, forest_.curve);
    decomposing.reset();
    return search(placed(forest_, blocks, nullptr, ids));
  }

  const int width = forest_.dimensions();
  const i64 bytesPerQuery = 48 + 2 * sizeof(Real) * width;  // while they are sorted
  const i64 most = runtime.batchBytes(greater(forest_.owned(), given)) / bytesPerQuery;
  inRounds(runtime, 0, given, [&](i64 begin, i64 end) -> i64 {
    Arrivals<Real> arrivals;
    {
      const Phase decomposing(runtime, "decompose");
      const Route route(runtime, copyOf(device, ranks_.data() + begin, end - begin));
      const i64 load = greater(route.sent(), route.received());
      if (const i64 times = runtime.comm.max(excessOf(load, most, load)); times > 1) return times;

      const Buffer<Real> rows = forwardPoints(device, route, slice(source, begin, end));
      arrivals.blocks = sortIntoBlocks(
          device, PointSource<Real>::rows(rows.data(), route.received(), width, forest_.space), forest_.curve);
      const i64 first = offsets[runtime.comm.rank()] + begin;
      arrivals.positions = route.origins(runtime.comm.allGather<i64>({&first, 1}));
      if (ids_) arrivals.ids = route.forward(ids + begin);
    }
    search(placed(forest_, arrivals.blocks, arrivals.positions.data(), arrivals.ids.data()));
    return 1;
  });
}

template <class Real>
i64 Queries<Real>::countPlaced() const {
  if (!separate_) return forest_.owned();
  if (atHome) return given;
  return Route(forest_.runtime, copyOf(forest_.runtime.device, ranks_.data(), given)).received();
}

template class Queries<float>;
template class Queries<double>;

}  // namespace kith::KITH_BACKEND
