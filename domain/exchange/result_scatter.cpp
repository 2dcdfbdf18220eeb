#include "domain/exchange/result_scatter.hpp"

namespace kith::KITH_BACKEND {
namespace {

Buffer<u32> localRows(Device& device, IndexMap globalIndices, const LocalIndex* localIndices, i64 count, i64 first) {
  return tabulate<u32>(device, count,
                       [=] KITH_DEVICE(i64 query) { return globalIndices(localIndices[query]) - first; });
}

/// Returns the rank that gave each query, and fills `rows` with its row there.
Buffer<u32> findOrigins(Device& device, const std::vector<i64>& offsets, IndexMap globalIndices,
                        const LocalIndex* localIndices, Buffer<u32>& rows) {
  const Buffer<i64> starts(device, offsets);
  return tabulate<u32>(device, rows.size(),
                       [=, start = starts.data(), ranks = starts.size() - 1, out = rows.data()] KITH_DEVICE(i64 query) {
                         const GlobalIndex index = globalIndices(localIndices[query]);
                         const i64 rank = segmentOf(start, ranks, index);
                         out[query] = index - start[rank];
                         return rank;
                       });
}

void invert(Device& device, const u32* order, i64 count, u32* inverse) {
  forEach(device, count, [=] KITH_DEVICE(i64 i) { inverse[order[i]] = i; });
}

void widen(Device& device, StridedRows<int> rows, void* to, const u32* rowOf) {
  const RowTargets targets{{static_cast<u8*>(to), rows.columns * i64{sizeof(i64)}, false}, rowOf};
  convertRows(device, rows, targets, [] KITH_DEVICE(int value) -> i64 { return value; });
}

}  // namespace

ResultScatter::ResultScatter(const Runtime& runtime, const std::vector<Array>& results, i64 first, i64 count)
    : runtime_(runtime), first_(first), count_(count), inPlace_(areAllIn(runtime.device.memory(), results)) {}

void ResultScatter::planReturn(const std::vector<i64>& offsets, IndexMap globalIndices, const LocalIndex* localIndices,
                               bool staysLocal) {
  Device& device = runtime_.device;
  if (staysLocal && inPlace_ && globalIndices.values == nullptr) {
    rowOf_ = asIntegers(localIndices);
    return;
  }
  if (staysLocal) {
    (inPlace_ ? rows_ : arrivalRows_.emplace()) =
        localRows(device, globalIndices, localIndices, count_, offsets[runtime_.comm.rank()]);
  } else {
    inPlace_ = false;
    rows_ = Buffer<u32>(device, count_);
    plan_.emplace(runtime_, findOrigins(device, offsets, globalIndices, localIndices, rows_));
    arrivalRows_ = plan_->forward(rows_.data());
    invert(device, plan_->sendOrder(), count_, rows_.data());
  }
  rowOf_ = rows_.data();
}

Outbox ResultScatter::open(const Array& result, bool small) const {
  const bool travels = plan_ || result.memory() != runtime_.device.memory();
  const bool shrinks = small && travels && result.type() == Scalar::int64;
  const i64 bytes = rowBytes(result) / (shrinks ? 2 : 1);
  Outbox outbox{result};
  outbox.buffer = Buffer<u8>(runtime_.device, inPlace_ ? 0 : count_ * bytes);
  outbox.rows = {inPlace_ ? static_cast<u8*>(result.data()) + first_ * bytes : outbox.buffer.data(), bytes,
                 shrinks || result.type() == Scalar::int32};
  return outbox;
}

void ResultScatter::send(Outbox outbox) const {
  Device& device = runtime_.device;
  const Array& result = outbox.result;
  Buffer<u8>& rows = outbox.buffer;
  if (plan_) rows = plan_->forwardSorted(std::move(rows), outbox.rows.rowBytes);
  if (rows.empty()) return;
  const bool shrunk = outbox.rows.rowBytes != rowBytes(result);
  if (!arrivalRows_) return storeRows(runtime_, result, rows.data(), first_, count_, shrunk);
  if (!shrunk || result.memory() != device.memory())
    return scatterRows(runtime_, result, rows.data(), *arrivalRows_, shrunk);
  widen(device, {reinterpret_cast<const int*>(rows.data()), arrivalRows_->size(), result.columns()}, result.data(),
        arrivalRows_->data());
}

void ResultScatter::deliver(const Array& result, const void* rows) const {
  const StridedRows<u32> words{static_cast<const u32*>(rows), count_, rowBytes(result) / 4};
  deliver(result, words, [] KITH_DEVICE(u32 word) -> u32 { return word; });
}

}  // namespace kith::KITH_BACKEND
