#include "domain/exchange/query_placement.hpp"

#include "domain/input/fields.hpp"
#include "domain/runtime/rounds.hpp"

namespace kith::KITH_BACKEND {
namespace {

template <class Real>
PlacedQueries<Real> placed(const DistributedTree<Real>& tree, const PointBlocks<Real>& blocks,
                           const GlobalIndex* globalIndices, const i64* ids) {
  return {blocks.view(), layoutOf(blocks.count, tree.owned()), {globalIndices}, {ids != nullptr ? ids : globalIndices}};
}

template <class Real>
Buffer<u32> nearestRanks(Device& device, TopTreeView<Real> top, PointSource<Real> points) {
  return tabulate<u32>(device, points.count, [=] KITH_DEVICE(i64 i) { return top.nearestRank(points(i)); });
}

}  // namespace

template <class Real>
Queries<Real>::Queries(const DistributedTree<Real>& tree, const std::optional<Points>& separate, const Field& idField)
    : offsets(tree.offsets()),
      given(tree.facts.given),
      memory(tree.memory),
      staysLocal(separate ? tree.runtime.comm.size() == 1 : !tree.ownership->partition),
      tree_(tree) {
  if (!separate) return;
  const Runtime& runtime = tree.runtime;
  const Phase decomposing(runtime, "decompose");
  const InputPoints<Real>& input = separate_.emplace(tree.prepare(*separate, "query"));
  offsets = input.offsets;
  given = separate->count;
  memory = separate->memory;
  if (idField) ids_ = readNaturals(runtime, idField, "query ids");
  if (staysLocal) return;
  const std::optional<Partition>& partition = tree.ownership->partition;
  ranks_ = partition
               ? partition->ranksOf(runtime.device, input.source, tree.curve.hilbert, offsets[runtime.comm.rank()])
               : nearestRanks(runtime.device, tree.topTree.view(), input.source);
}

template <class Real>
void Queries<Real>::forEachRound(const std::function<void(const PlacedQueries<Real>&)>& search) const {
  if (!separate_) return search({tree_.local.view.points, QueryLayout::own, tree_.globalIndices(), tree_.ids()});
  const Runtime& runtime = tree_.runtime;
  Device& device = runtime.device;
  const PointSource<Real>& source = separate_->source;
  const i64* const ids = ids_ ? ids_->data() : nullptr;
  if (staysLocal) {
    std::optional<Phase> decomposing(std::in_place, runtime, "decompose");
    const PointBlocks<Real> blocks = sortIntoBlocks(device, source, tree_.curve);
    decomposing.reset();
    return search(placed(tree_, blocks, nullptr, ids));
  }

  const int width = tree_.dimensions();
  const i64 bytesPerQuery = 48 + 2 * sizeof(Real) * width;  // while they are sorted
  const i64 most = runtime.batchBytes(greater(tree_.owned(), given)) / bytesPerQuery;
  inRounds(runtime, given, [&](i64 begin, i64 end) {
    PointBlocks<Real> blocks;
    Buffer<GlobalIndex> globalIndices;
    Buffer<i64> arrivedIds;
    {
      const Phase decomposing(runtime, "decompose");
      const ExchangePlan plan(runtime, copyOf(device, ranks_.data() + begin, end - begin));
      const i64 load = greater(plan.sent(), plan.received());
      if (const i64 parts = runtime.comm.max(partsNeeded(load, most, load)); parts > 1)
        return RoundResult::split(parts);

      const Buffer<Real> rows = forwardPoints(device, plan, source.slice(begin, end));
      blocks = sortIntoBlocks(device, PointSource<Real>::rows(rows.data(), plan.received(), width, tree_.space),
                              tree_.curve);
      const i64 first = offsets[runtime.comm.rank()] + begin;
      globalIndices = plan.globalIndices(runtime.comm.allGather<i64>({&first, 1}));
      if (ids_) arrivedIds = plan.forward(ids + begin);
    }
    search(placed(tree_, blocks, globalIndices.data(), arrivedIds.data()));
    return RoundResult::done();
  });
}

template <class Real>
i64 Queries<Real>::countPlaced() const {
  if (!separate_) return tree_.owned();
  if (staysLocal) return given;
  return ExchangePlan(tree_.runtime, copyOf(tree_.runtime.device, ranks_.data(), given)).received();
}

template class Queries<float>;
template class Queries<double>;

}  // namespace kith::KITH_BACKEND
