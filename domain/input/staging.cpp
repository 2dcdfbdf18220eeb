#include "domain/input/staging.hpp"

#include <algorithm>
#include <cstring>

#include "domain/input/checks.hpp"
#include "support/require.hpp"

namespace kith {
namespace {

/// Calls `visit(row, offsetInRow, part)` for each part of a row that `piece` holds. Only its ends cut rows.
template <class Visit>
void forRowParts(std::span<u8> piece, i64 offset, i64 rowSize, Visit visit) {
  i64 row = offset / rowSize;
  for (i64 offsetInRow = offset % rowSize; !piece.empty(); offsetInRow = 0) {
    const std::span<u8> part = piece.first(lesser<std::size_t>(rowSize - offsetInRow, piece.size()));
    visit(row++, offsetInRow, part);
    piece = piece.subspan(part.size());
  }
}

/// Writes bytes that lie `offset` into some packed rows to the same place in those at `to`, as `storeRows` describes.
void storePart(u8* to, i64 offset, std::span<const u8> part, bool narrow) {
  if (!narrow) {
    std::memcpy(to + offset, part.data(), part.size());
    return;
  }
  std::copy_n(reinterpret_cast<const int*>(part.data()), part.size() / sizeof(int),
              reinterpret_cast<i64*>(to + 2 * offset));
}

/// Fills `piece` with whole points, from number `first` on. They are in host memory, and need not be aligned.
template <std::size_t kSize>
void interleaveAxes(const Points& points, i64 first, std::span<u8> piece) {
  const std::size_t rowSize = kSize * points.dimensions;
  for (int axis = 0; axis < points.dimensions; ++axis) {
    const std::ptrdiff_t stride = points.strides[axis];
    const u8* const from = static_cast<const u8*>(points.axes[axis]) + first * stride;
    u8* const to = piece.data() + axis * kSize;
    for (i64 row = 0, rows = static_cast<i64>(piece.size() / rowSize); row < rows; ++row) {
      std::memcpy(to + row * rowSize, from + row * stride, kSize);
    }
  }
}

}  // namespace

StagedPoints stage(const Runtime& runtime, const Points& points) {
  const auto size = static_cast<i64>(sizeOf(points.type));
  const i64 rowSize = size * points.dimensions;
  const auto start = [&](int axis) { return static_cast<const u8*>(points.axes[axis]); };
  if (points.count == 0) return {points, {}};
  bool aligned = true;
  bool interleaved = true;
  for (int axis = 0; axis < points.dimensions; ++axis) {
    aligned &= (reinterpret_cast<std::uintptr_t>(start(axis)) | points.strides[axis]) % size == 0;
    interleaved &= points.strides[axis] == rowSize && start(axis) == start(0) + axis * size;
  }
  if (aligned && points.memory == runtime.device.memory()) return {points, {}};

  StagedPoints staged{points, {runtime.device, points.count * rowSize}};
  if (interleaved) {
    runtime.device.copy(staged.storage.data(), start(0), staged.storage.bytes());
  } else if (points.memory == runtime.device.memory()) {
    for (int axis = 0; axis < points.dimensions; ++axis) {
      runtime.device.copyRows({.to = staged.storage.data() + axis * size,
                               .from = start(axis),
                               .count = points.count,
                               .rowBytes = size,
                               .toStride = rowSize,
                               .fromStride = points.strides[axis]});
    }
  } else {
    const auto pack = size == sizeof(float) ? interleaveAxes<sizeof(float)> : interleaveAxes<sizeof(double)>;
    runtime.device.upload(staged.storage.data(), staged.storage.size(), rowSize,
                          [&](std::span<u8> piece, i64 offset) { pack(points, offset / rowSize, piece); });
  }
  staged.points.memory = runtime.device.memory();
  for (int axis = 0; axis < points.dimensions; ++axis) {
    staged.points.axes[axis] = staged.storage.data() + axis * size;
    staged.points.strides[axis] = rowSize;
  }
  return staged;
}

bool areAllIn(Memory memory, const std::vector<Array>& arrays) {
  return std::ranges::all_of(arrays, [&](const Array& array) { return !array || array.memory() == memory; });
}

Buffer<u8> gatherRows(const Runtime& runtime, const Field& field) {
  const i64 rowSize = field.width * static_cast<i64>(sizeOf(field.type));
  Buffer<u8> packed(runtime.device, field.count * rowSize);
  if (packed.empty() || field.stride == rowSize) {
    runtime.device.copy(packed.data(), field.data, packed.bytes());
  } else if (field.memory == runtime.device.memory()) {
    runtime.device.copyRows({.to = packed.data(),
                             .from = field.data,
                             .count = field.count,
                             .rowBytes = rowSize,
                             .fromStride = field.stride});
  } else {
    runtime.device.upload(packed.data(), packed.size(), 1, [&](std::span<u8> piece, i64 offset) {
      forRowParts(piece, offset, rowSize, [&](i64 row, i64 offsetInRow, std::span<u8> part) {
        std::memcpy(part.data(), static_cast<const u8*>(field.data) + row * field.stride + offsetInRow, part.size());
      });
    });
  }
  return packed;
}

Array makeResult(const Runtime& runtime, const Array& into, i64 rows, i64 columns, Scalar type, Memory memory,
                 const char* name) {
  if (!into) return runtime.holding(memory).allocateArray(rows, columns, type);
  require(into.type() == type, "the buffer for the {} holds {}, but they are {}", name, nameOf(into.type()),
          nameOf(type));
  require(into.size() >= rows * columns, "the buffer for the {} holds {} values, but there are {}", name, into.size(),
          rows * columns);
  if (rows > 0) {
    require(into.data() != nullptr, "the buffer for the {} is null", name);
    require(reinterpret_cast<std::uintptr_t>(into.data()) % sizeOf(type) == 0, "the buffer for the {} is not aligned",
            name);
    checkReachable(runtime, into.data(), into.memory(), name);
  }
  return {into.owner(), rows, columns, type, into.memory()};
}

void storeRows(const Runtime& runtime, const Array& result, const void* rows, i64 first, i64 count, bool narrow) {
  u8* const to = static_cast<u8*>(result.data()) + first * rowBytes(result);
  if (!narrow) return runtime.device.copy(to, rows, count * rowBytes(result));
  runtime.device.download(rows, count * rowBytes(result) / 2,
                          [=](std::span<u8> piece, i64 offset) { storePart(to, offset, piece, true); });
}

void scatterRows(const Runtime& runtime, const Array& result, const void* rows, const Buffer<u32>& targets,
                 bool narrow) {
  const i64 rowSize = rowBytes(result);
  if (result.memory() == runtime.device.memory() && !narrow) {
    return runtime.device.copyRows({result.data(), rows, targets.size(), rowSize, targets.data()});
  }
  Buffer<u32> hostTargets(runtime.host, targets.size());
  runtime.device.copy(hostTargets.data(), targets.data(), targets.bytes());
  const i64 packedSize = narrow ? rowSize / 2 : rowSize;
  runtime.device.download(rows, targets.size() * packedSize, [&](std::span<u8> piece, i64 offset) {
    forRowParts(piece, offset, packedSize, [&](i64 row, i64 offsetInRow, std::span<u8> part) {
      storePart(static_cast<u8*>(result.data()) + hostTargets.data()[row] * rowSize, offsetInRow, part, narrow);
    });
  });
}

StagedResults::StagedResults(const Runtime& runtime, std::vector<Array> results, const std::vector<bool>& small)
    : runtime_(runtime), results_(std::move(results)), arrays_(results_), storage_(results_.size()) {
  Device& device = runtime.device;
  if (areAllIn(device.memory(), results_)) return;
  const auto typeOf = [&](std::size_t i) { return small[i] ? Scalar::int32 : results_[i].type(); };
  const auto bytesOf = [&](std::size_t i) {
    return results_[i].memory() == device.memory() ? 0 : results_[i].size() * static_cast<i64>(sizeOf(typeOf(i)));
  };
  i64 bytes = 0;
  for (std::size_t i = 0; i < results_.size(); ++i) bytes += bytesOf(i);
  if (!device.hasRoomFor(2 * static_cast<double>(bytes))) return;
  for (std::size_t i = 0; i < results_.size(); ++i) {
    if (bytesOf(i) == 0) continue;
    storage_[i] = Buffer<u8>(device, bytesOf(i));
    arrays_[i] = {std::shared_ptr<void>(std::shared_ptr<void>(), storage_[i].data()), results_[i].rows(),
                  results_[i].columns(), typeOf(i), device.memory()};
  }
}

void StagedResults::store() const {
  for (std::size_t i = 0; i < results_.size(); ++i) {
    if (storage_[i].empty()) continue;
    const Phase returning(runtime_, "return");
    storeRows(runtime_, results_[i], storage_[i].data(), 0, results_[i].rows(),
              arrays_[i].type() != results_[i].type());
  }
}

}  // namespace kith
