#include "domain/decomposition/ownership.hpp"

#include "domain/exchange/keys.hpp"
#include "domain/input/checks.hpp"

namespace kith::KITH_BACKEND {

Ownership::Ownership(const Runtime& runtime, std::vector<GlobalIndex> firsts)
    : offsets(std::move(firsts)),
      migration(ExchangePlan::identity(runtime, offsets[runtime.comm.rank() + 1] - offsets[runtime.comm.rank()])) {}

template <class Real>
void Ownership::divide(const Runtime& runtime, const PointSource<Real>& given, const Curve& curve) {
  const Partition& parts = partition.emplace(runtime, given, curve, offsets);
  migration = ExchangePlan(runtime, parts.ranksOf(runtime.device, given, curve.hilbert, offsets[runtime.comm.rank()]));
}

void Ownership::order(const Runtime& runtime, const std::optional<Buffer<i64>>& given, int bits) {
  if (given) {
    Buffer<u64> arrived = migration.forward(asUnsigned(given->data()));
    migration.sortArrivals(arrived, bits);
    ids = copyOf(runtime.device, asSigned(arrived.data()), arrived.size());
  }
  if (!migration.isIdentity()) globalIndices = migration.globalIndices(offsets);
}

void refuseRepeats(const Runtime& runtime, const Buffer<i64>& ids, int bits) {
  Buffer<u64> gathered =
      ExchangePlan(runtime, ranksByHash(runtime, ids.data(), ids.size())).forward(asUnsigned(ids.data()));
  sortedOrder(runtime.device, gathered, bits);
  const auto repeated = [at = asSigned(gathered.data())] KITH_DEVICE(i64 i) { return at[i] == at[i + 1] ? at[i] : -1; };
  const i64 id =
      runtime.comm.max(reduce(runtime.device, greater<i64>(gathered.size() - 1, 0), i64{-1}, repeated, Most{}));
  if (id >= 0) refuseRepeatedId(id);
}

template void Ownership::divide(const Runtime&, const PointSource<float>&, const Curve&);
template void Ownership::divide(const Runtime&, const PointSource<double>&, const Curve&);

}  // namespace kith::KITH_BACKEND
