#include "domain/knn/queries.hpp"

#include "domain/fields.hpp"

namespace kith::KITH_BACKEND {
namespace {

Buffer<u32> countedFrom(Device& device, const Buffer<i64>& positions, i64 first) {
  return tabulate<u32>(device, positions.size(),
                       [first, at = positions.data()] KITH_DEVICE(i64 i) { return at[i] - first; });
}

}  // namespace

template <class Real>
Queries<Real>::Queries(const Forest<Real>& forest, const std::optional<Points>& separate, const Field& idField)
    : view(forest.tree.view.points),
      positions(forest.positions()),
      ids(forest.ids()),
      offsets(forest.offsets),
      given(forest.facts.given),
      memory(forest.memory),
      atHome(forest.runtime.comm.size() == 1 || (!separate && forest.partition.keepsPoints())) {
  if (!separate) return;
  const Runtime& runtime = forest.runtime;
  Device& device = runtime.device;
  const Phase decomposing(runtime, "decompose");
  const Admitted<Real> admitted = forest.admit(*separate, "query");
  offsets = admitted.offsets;
  given = separate->count;
  memory = separate->memory;
  if (idField) ids_ = readNaturals(runtime, idField, "query ids");

  PointSource<Real> source = admitted.source;
  Buffer<Real> arrived;
  if (runtime.comm.size() > 1) {
    const i64 first = offsets[runtime.comm.rank()];
    const int width = forest.dimensions();
    const Route route(runtime, forest.partition.ranksOf(device, source, first));
    arrived = route.forward(interleave<Real>(device, source, nullptr, given, width, width).data(), width);
    source = PointSource<Real>::rows(arrived.data(), route.received(), width, forest.space);
    positions_ = route.forward(positionsFrom(device, first, given).data());
    if (idField) ids_ = route.forward(ids_.data());
  }
  blocks_ = sortIntoBlocks(device, source, forest.curve);
  view = blocks_.view();
  layout = 8 * source.count >= forest.owned() ? QueryLayout::dense : QueryLayout::sparse;
  positions = {positions_.data()};
  ids = idField ? IndexMap{ids_.data()} : positions;
}

template struct Queries<float>;
template struct Queries<double>;

WayBack::WayBack(const Runtime& runtime, const std::vector<i64>& offsets, const Buffer<i64>& positions, bool atHome)
    : runtime_(runtime),
      route_(atHome ? Route::staying(runtime, positions.size())
                    : Route(runtime, ranksHolding(runtime.device, offsets, positions.data(), positions.size()))),
      places_(countedFrom(runtime.device, route_.forward(positions.data()), offsets[runtime.comm.rank()])) {}

void WayBack::deliver(const Array& result, const void* rows) const {
  if (route_.isIdentity()) return scatterRows(runtime_, result, rows, places_);
  scatterRows(runtime_, result, route_.forward(static_cast<const u8*>(rows), rowBytes(result)).data(), places_);
}

}  // namespace kith::KITH_BACKEND
