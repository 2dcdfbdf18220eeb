#include "io/snapshot/parsing/binary_columns.hpp"

#include <cmath>
#include <limits>

#include "io/arrays/blocks.hpp"

namespace kith::io {
namespace {

constexpr std::int64_t kBlockBytes = 1 << 18;  // stays in cache between the read and the conversions

enum class Half : std::uint16_t {};

float valueOf(Half half) {
  const auto bits = static_cast<unsigned>(half);
  const auto exponent = static_cast<int>(bits >> 10U & 31U);
  const auto fraction = static_cast<float>(bits & 1023U);
  float size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VALF : std::numeric_limits<float>::quiet_NaN();
  return bits >> 15U != 0 ? -size : size;
}

template <class T>
T valueOf(T value) {
  return value;
}

/// Calls `work` with a value of the type that `stored` describes. False if there is no such type.
template <class Work>
bool withStoredType(StoredType stored, Work work) {
  const auto sized = [&](auto... values) { return ((sizeof values == stored.bytes && (work(values), true)) || ...); };
  if (stored.kind == StoredType::Kind::real) return sized(Half{}, 0.0F, 0.0, 0.0L);
  if (stored.kind == StoredType::Kind::signed_integer) {
    return sized(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
  }
  return sized(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
}

/// Converts `count` numbers of a column, which start at `bytes`, into every `step`-th value from `into` on.
void convert(const char* bytes, const ColumnLayout& layout, std::int64_t count, Scalar type, void* into, int step) {
  withStoredType(layout.stored, [&]<class Stored>(Stored) {
    withScalar(type, [&, layout]<class Wanted>(Wanted) {
      if constexpr (std::is_integral_v<Stored> || std::is_floating_point_v<Wanted>) {
        for (std::int64_t row = 0; row < count; ++row) {
          const auto value = load<Stored>(bytes + row * layout.stride, layout.stored.swapped);
          static_cast<Wanted*>(into)[row * step] = static_cast<Wanted>(valueOf(value));  // NOLINT(*-char-misuse)
        }
      }
    });
  });
}

/// Whether the file holds the values exactly as the target does, so that they can be read straight into it.
bool isVerbatim(std::span<const ColumnLayout> layouts, const Target& target) {
  const StoredType stored = layouts[0].stored;
  if (stored.swapped || isReal(target.type) != (stored.kind == StoredType::Kind::real)) return false;
  std::int64_t offset = layouts[0].offset;
  return std::cmp_equal(stored.bytes, sizeOf(target.type)) &&
         std::ranges::all_of(layouts, [&](const ColumnLayout& layout) {
           const bool adjacent = layout.offset == std::exchange(offset, offset + stored.bytes);
           return adjacent && layout.stored == stored && layout.stride == std::int64_t{target.width} * stored.bytes;
         });
}

/// The part of a file that was read last. The columns of one record share it, so it is read once.
class ReadBuffer {
 public:
  explicit ReadBuffer(const File& file) : file_(file) {}

  const char* view(const ColumnLayout& layout, Rows rows) {
    const std::int64_t offset = layout.offset + rows.first * layout.stride;
    const std::int64_t needed = (rows.count - 1) * layout.stride + layout.stored.bytes;
    if (offset < start_ || offset + needed > start_ + std::ssize(bytes_)) {
      start_ = offset;
      bytes_.resize(std::clamp(file_.size() - offset, needed, rows.count * layout.stride));
      file_.read(start_, std::ssize(bytes_), bytes_.data());
    }
    return bytes_.data() + (offset - start_);
  }

 private:
  const File& file_;
  std::int64_t start_ = 0;
  std::string bytes_;
};

/// Reads `rows` to the targets, from their row `targetRow` on.
void readRows(const File& file, Rows rows, std::span<const ColumnRead> reads, std::int64_t targetRow) {
  struct Conversion {
    ColumnLayout layout;
    const Target* target;
    int column;
  };
  std::vector<Conversion> conversions;
  std::int64_t blockRows = kBlockBytes;
  for (const auto& [layouts, target] : reads) {
    if (isVerbatim(layouts, target)) {
      const ColumnLayout& first = layouts.front();
      file.read(first.offset + rows.first * first.stride, rows.count * first.stride, target.at(targetRow));
      continue;
    }
    for (int column = 0; column < target.width; ++column) {
      conversions.push_back({layouts[column], &target, column});
      blockRows = std::min(blockRows, 1 + kBlockBytes / layouts[column].stride);
    }
  }
  std::ranges::sort(conversions, {}, [](const Conversion& conversion) { return conversion.layout.offset; });

  ReadBuffer buffer(file);
  for (std::int64_t done = 0; done < rows.count; done += blockRows) {
    const Rows block = rows.overlap({rows.first + done, blockRows});
    for (const auto& [layout, target, column] : conversions) {
      convert(buffer.view(layout, block), layout, block.count, target->type, target->at(targetRow + done, column),
              target->width);
    }
  }
}

}  // namespace

bool isReadable(StoredType stored) {
  return withStoredType(stored, [](auto) {});
}

void readColumns(const File& file, Rows rows, std::span<const ColumnRead> reads) {
  if (reads.empty()) return;
  forEachBlock(reads.front().target.threads, rows.count,
               [&](Rows block) { readRows(file, {rows.first + block.first, block.count}, reads, block.first); });
}

}  // namespace kith::io
