#include "io/arrays/host_arrays.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <mutex>
#include <vector>

#include "io/arrays/blocks.hpp"

namespace kith::io {
namespace {

/// Widens `ranges` to hold the finite values among these rows. Every coordinate that is read passes through here, so
/// it keeps the extremes of a block of rows side by side, which the compiler turns into vector instructions. `mutex`
/// guards `ranges`.
template <class Real>
void widen(Ranges& ranges, std::span<const Real> values, std::size_t columns, std::mutex& mutex) {
  constexpr std::size_t kBlock = 840;  // whole rows of any width from 1 to 8
  std::array<Real, kBlock> low{};
  std::array<Real, kBlock> high{};
  low.fill(std::numeric_limits<Real>::infinity());
  high.fill(-std::numeric_limits<Real>::infinity());
  for (std::size_t first = 0; first < values.size(); first += kBlock) {
    const std::size_t count = std::min(kBlock, values.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      const Real value = values[first + i] + values[first + i] * 0;  // NaN if it is infinite, and NaN never wins below
      low[i] = value < low[i] ? value : low[i];
      high[i] = value > high[i] ? value : high[i];
    }
  }
  const std::scoped_lock lock(mutex);
  for (std::size_t i = 0; i < kBlock; ++i) {
    const std::size_t column = i % columns;
    if (column >= max_dimensions) continue;
    ranges.low.at(column) = std::min<double>(ranges.low.at(column), low[i]);
    ranges.high.at(column) = std::max<double>(ranges.high.at(column), high[i]);
  }
}

}  // namespace

Array hostArray(std::int64_t rows, std::int64_t columns, Scalar type) {
  const auto bytes = std::make_shared<std::vector<std::byte>>(static_cast<std::size_t>(rows * columns) * sizeOf(type));
  return {std::shared_ptr<void>(bytes, bytes->data()), rows, columns, type, Memory::host};
}

Array scaled(const Array& values, double factor) {
  if (!values) return {};
  Array result = hostArray(values.rows(), values.columns(), Scalar::float64);
  visitValues(values, [&](auto from) {
    std::ranges::transform(from, result.as<double>().begin(), [&](auto x) { return static_cast<double>(x) * factor; });
  });
  return result;
}

Array numbered(Rows rows) {
  Array result = hostArray(rows.count, 1, Scalar::int64);
  std::ranges::generate(result.as<std::int64_t>(), [next = rows.first]() mutable { return next++; });
  return result;
}

Array rowsOf(const Array& array, Rows rows) {
  void* const start = static_cast<std::byte*>(array.data()) + rows.first * array.field().stride;
  return {std::shared_ptr<void>(array.owner(), start), rows.count, array.columns(), array.type(), array.memory()};
}

Array pickColumns(const Array& array, const std::vector<int>& columns) {
  Array result = hostArray(array.rows(), std::ssize(columns), array.type());
  withScalar(array.type(), [&]<class T>(T) {
    auto to = result.as<T>().begin();
    const auto from = array.as<const T>();
    for (std::int64_t row = 0; row < array.rows(); ++row) {
      for (const int column : columns) *to++ = from[row * array.columns() + column];
    }
  });
  return result;
}

Points pointsOf(const Array& rows) {
  return visitReals(rows, [&](auto values) {
    return Points::interleaved(values.data(), rows.rows(), static_cast<int>(rows.columns()), rows.memory());
  });
}

Ranges rangesOf(comm::Communicator& world, const Array& values) {
  Ranges ranges;
  ranges.low.fill(std::numeric_limits<double>::infinity());
  ranges.high.fill(-std::numeric_limits<double>::infinity());
  std::mutex mutex;
  forEachBlock(world.hostShare().threads, values.rows(), [&](Rows block) {
    visitReals(rowsOf(values, block), [&](auto reals) { widen(ranges, reals, values.columns(), mutex); });
  });
  world.allReduce(ranges.low, comm::Reduction::min);
  world.allReduce(ranges.high, comm::Reduction::max);
  for (int column = 0; column < max_dimensions; ++column) {
    if (ranges.low[column] > ranges.high[column]) ranges.low[column] = ranges.high[column] = 0;
    ranges.low[column] += 0.0;  // turns -0 into +0, since whichever came first has won
    ranges.high[column] += 0.0;
  }
  return ranges;
}

double totalOf(comm::Communicator& world, const Array& values) {
  // Each value is split into three integers of 20 bits, whose sums are the same in any order. 2^43 terms fit.
  constexpr double kBase = 1 << 20;
  const Ranges ranges = rangesOf(world, values);
  int exponent = 0;
  std::frexp(std::max(-ranges.low[0], ranges.high[0]), &exponent);
  const double scale = std::ldexp(1.0, -std::max(exponent, std::numeric_limits<double>::min_exponent));

  std::array<std::int64_t, 3> digits{};
  std::mutex mutex;
  forEachBlock(world.hostShare().threads, values.rows(), [&](Rows block) {
    std::array<std::int64_t, 3> sums{};
    visitReals(rowsOf(values, block), [&](auto reals) {
      for (const double value : reals) {
        double rest = std::isfinite(value) ? value * scale : 0;
        for (std::int64_t& sum : sums) {
          const auto digit = static_cast<std::int64_t>(rest *= kBase);
          sum += digit;
          rest -= static_cast<double>(digit);
        }
      }
    });
    const std::scoped_lock lock(mutex);
    for (std::size_t i = 0; i < digits.size(); ++i) digits[i] += sums[i];
  });
  world.allReduce(digits, comm::Reduction::sum);
  double total = 0;
  for (std::size_t i = digits.size(); i-- > 0;) total = (total + static_cast<double>(digits[i])) / kBase;
  return total / scale;
}

}  // namespace kith::io
