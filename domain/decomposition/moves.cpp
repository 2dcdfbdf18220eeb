#include "domain/decomposition/moves.hpp"

#include "domain/distributed_tree.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// Exchanges carry rows of whole words, so rows of narrower values are padded for the journey.
constexpr i64 kWordBytes = 4;

bool isNarrow(Scalar type) { return static_cast<i64>(sizeOf(type)) < kWordBytes; }

/// A copy of `count` rows of `used` bytes, which lie `stride` apart, as rows of `size` bytes that end in zeros.
Buffer<u8> resizeRows(Device& device, const u8* from, i64 count, i64 used, i64 stride, i64 size) {
  return tabulate<u8>(device, count * size, [=] KITH_DEVICE(i64 i) -> u8 {
    return i % size < used ? from[i / size * stride + i % size] : u8{0};
  });
}

/// The rows of `field` in executor memory, with no gaps but their padding.
Buffer<u8> packWords(const Runtime& runtime, const Field& field) {
  if (!isNarrow(field.type)) return gatherRows(runtime, field);
  const i64 used = field.width * static_cast<i64>(sizeOf(field.type));
  const bool readable = field.memory == runtime.device.memory();
  const Buffer<u8> gathered = readable ? Buffer<u8>() : gatherRows(runtime, field);
  return resizeRows(runtime.device, readable ? static_cast<const u8*>(field.data) : gathered.data(), field.count, used,
                    readable ? field.stride : used, roundUp(used, kWordBytes));
}

/// Fills `result` from rows that are laid out as `packWords` leaves them.
void unpackWords(const Runtime& runtime, const Array& result, const u8* rows) {
  const i64 used = rowBytes(result);
  if (used % kWordBytes == 0) return storeRows(runtime, result, rows, 0, result.rows());
  const Buffer<u8> bare = resizeRows(runtime.device, rows, result.rows(), used, roundUp(used, kWordBytes), used);
  storeRows(runtime, result, bare.data(), 0, result.rows());
}

}  // namespace

template <class Real>
i64 countOwned(const DistributedTree<Real>& tree) {
  return tree.owned();
}

// One field moves at a time, so that the copies in transit are no larger than the widest field's.

template <class Real>
std::vector<Array> moveToOwners(const DistributedTree<Real>& tree, const MoveOptions& options,
                                const std::vector<Array>& into) {
  const Runtime& runtime = tree.runtime;
  const Phase decomposing(runtime, "decompose");
  std::vector<Array> results = makeMovedResults(runtime, options.fields, tree.facts.given, "gave", tree.owned(), into);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const i64 paddedBytes = roundUp(rowBytes(results[i]), kWordBytes);
    unpackWords(runtime, results[i], tree.toOwners(packWords(runtime, options.fields[i]), paddedBytes).data());
  }
  return results;
}

template <class Real>
std::vector<Array> moveToCallers(const DistributedTree<Real>& tree, const MoveOptions& options,
                                 const std::vector<Array>& into) {
  const Runtime& runtime = tree.runtime;
  const Phase returning(runtime, "return");
  std::vector<Array> results = makeMovedResults(runtime, options.fields, tree.owned(), "owns", tree.facts.given, into);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Array& result = results[i];
    const Buffer<u8> rows = packWords(runtime, options.fields[i]);
    if (isNarrow(result.type())) {
      const Array words =
          runtime.device.allocateArray(result.rows(), divideUp(rowBytes(result), kWordBytes), Scalar::int32);
      tree.deliver(words, rows.data());
      unpackWords(runtime, result, static_cast<const u8*>(words.data()));
    } else {
      tree.deliver(result, rows.data());
    }
  }
  return results;
}

KITH_INSTANTIATE(countOwned);
KITH_INSTANTIATE(moveToOwners);
KITH_INSTANTIATE(moveToCallers);

}  // namespace kith::KITH_BACKEND
