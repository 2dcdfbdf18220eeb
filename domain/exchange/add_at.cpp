#include "domain/exchange/add_at.hpp"

#include "domain/distributed_tree.hpp"
#include "domain/input/fields.hpp"
#include "domain/input/staging.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// The rows of a field where kernels can read them: in place if possible, since they are as large as a kNN result.
struct ReadableRows {
  ReadableRows(const Runtime& runtime, const Field& field) : data(field.data) {
    if (field.memory == runtime.device.memory() && field.stride == rowBytes(field)) return;
    copy = gatherRows(runtime, field);
    data = copy.data();
  }

  Buffer<u8> copy;
  const void* data;
};

/// One term of each of `count` rows, which lie `stride` terms apart.
template <class Value>
struct TermColumn {
  const int* targets;
  const Value* terms;
  i64 count;
  i64 stride;
  i64 width;
};

template <class Value>
void addColumn(const Runtime& runtime, const TermColumn<Value>& column, Value* sums, i64 given) {
  Device& device = runtime.device;
  const i64 width = column.width;
  const Buffer<u32> sent = select(
      device, column.count, [=] KITH_DEVICE(i64 i) -> bool { return column.targets[2 * i * column.stride] >= 0; });
  const u32* const row = sent.data();
  const auto rankOf = [=] KITH_DEVICE(i64 i) -> u32 { return column.targets[2 * column.stride * row[i]]; };
  const auto targetOf = [=] KITH_DEVICE(i64 i) -> u32 { return column.targets[2 * column.stride * row[i] + 1]; };
  const auto valueOf = [=]
      KITH_DEVICE(i64 i) -> Value { return column.terms[column.stride * width * row[i / width] + i % width]; };
  const u32 ranks = runtime.comm.size();
  requireEach(
      runtime, sent.size(), 1, [=] KITH_DEVICE(i64 i) -> bool { return rankOf(i) < ranks; }, "targets", "on no rank");

  const ExchangePlan plan(runtime, tabulate<u32>(device, sent.size(), rankOf));
  Buffer<u32> targets = plan.forward(tabulate<u32>(device, sent.size(), targetOf).data());
  const Buffer<Value> arrived = plan.forward(tabulate<Value>(device, sent.size() * width, valueOf).data(), width);
  const i64 count = targets.size();
  requireEach(
      runtime, count, 1, [=, target = targets.data()] KITH_DEVICE(i64 i) -> bool { return target[i] < given; },
      "targets", "in no row");

  const Buffer<u32> order = sortedOrder(device, targets, bitWidth(given));
  forEach(device, count, [=, target = targets.data(), from = order.data(), term = arrived.data()] KITH_DEVICE(i64 i) {
    if (i > 0 && target[i - 1] == target[i]) return;
    for (i64 next = i; next < count && target[next] == target[i]; ++next) {
      for (i64 part = 0; part < width; ++part) sums[target[i] * width + part] += term[from[next] * width + part];
    }
  });
}

/// One column travels at a time, which keeps the working memory to a few values for each row.
template <class Value>
void addColumns(const Runtime& runtime, const AddOptions& options, const Array& result) {
  const ReadableRows targets(runtime, options.targets);
  const ReadableRows terms(runtime, options.terms);
  const i64 columns = options.targets.width / 2;
  const i64 width = result.columns();
  auto sums = Buffer<Value>::filled(runtime.device, result.size(), 0);
  for (i64 at = 0; at < columns; ++at) {
    const i64 skipped = options.terms.count > 0 ? at : 0;  // An empty field may have no address.
    const TermColumn<Value> column{static_cast<const int*>(targets.data) + 2 * skipped,
                                   static_cast<const Value*>(terms.data) + width * skipped, options.terms.count,
                                   columns, width};
    addColumn(runtime, column, sums.data(), result.rows());
  }
  storeRows(runtime, result, sums.data(), 0, result.rows());
}

}  // namespace

template <class Real>
Array addAt(const DistributedTree<Real>& tree, const AddOptions& options, const Array& into) {
  const Runtime& runtime = tree.runtime;
  const Phase returning(runtime, "return");
  const Field& terms = options.terms;
  const int columns = options.targets.width / 2;
  Array sums = makeResult(runtime, into, tree.facts.given, terms.width / columns, terms.type, terms.memory, "sums");
  if (terms.type == Scalar::float32) {
    addColumns<float>(runtime, options, sums);
  } else {
    addColumns<double>(runtime, options, sums);
  }
  return sums;
}

KITH_INSTANTIATE(addAt);

}  // namespace kith::KITH_BACKEND
