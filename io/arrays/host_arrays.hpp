// Arrays in host memory. Their sums and ranges over all ranks have the same bits on any number of ranks.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "comm/communicator.hpp"
#include "io/arrays/rows.hpp"
#include "kith/arrays.hpp"

namespace kith::io {

/// Calls `work` with a value of the C++ type that `type` names.
template <class Work>
auto withScalar(Scalar type, Work&& work) {
  if (type == Scalar::float32) return work(float{});
  if (type == Scalar::float64) return work(double{});
  return type == Scalar::int32 ? work(std::int32_t{}) : work(std::int64_t{});
}

/// Calls `visit` with the values of an array, as a span of their own type.
template <class Visit>
auto visitValues(const Array& array, Visit&& visit) {
  return withScalar(array.type(), [&]<class T>(T) { return visit(array.as<const T>()); });
}

/// The same for an array that must be of float32 or float64.
template <class Visit>
decltype(auto) visitReals(const Array& array, Visit&& visit) {
  if (array.type() == Scalar::float32) return visit(array.as<const float>());
  return visit(array.as<const double>());
}

/// An array of zeros.
Array hostArray(std::int64_t rows, std::int64_t columns, Scalar type);

/// An array with `value` everywhere.
template <class T>
Array filled(std::int64_t rows, std::int64_t columns, T value) {
  Array result = hostArray(rows, columns, scalar_of<T>);
  std::ranges::fill(result.as<T>(), value);
  return result;
}

/// A float64 copy of `values`, each times `factor`; unset if they are.
Array scaled(const Array& values, double factor);

/// The numbers of these rows, as int64.
Array numbered(Rows rows);

/// Some rows of an array, which share its memory.
Array rowsOf(const Array& array, Rows rows);

/// A copy of these columns, in this order.
Array pickColumns(const Array& array, const std::vector<int>& columns);

/// A view of an array with a row for each point.
Points pointsOf(const Array& rows);

/// The sum of all finite values on all ranks. Collective.
double totalOf(comm::Communicator& world, const Array& values);

/// The least and greatest finite value of each column on any rank; both 0 where there is none.
struct Ranges {
  std::array<double, max_dimensions> low{};
  std::array<double, max_dimensions> high{};
};

/// `values` has at most `max_dimensions` columns. Collective.
Ranges rangesOf(comm::Communicator& world, const Array& values);

}  // namespace kith::io
