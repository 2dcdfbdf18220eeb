// Views of the caller's data, and the arrays that results come in.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "kith/box.hpp"
#include "kith/error.hpp"

namespace kith {

/// Where an array lies: in the host's memory, or in a GPU's.
enum class Memory { host, device };

/// The type of an array's values. The integers of 8 and 16 bits are for fields. Queries read them as int32, and only
/// `Tree::toOwners` and `Tree::toCallers` give them back.
enum class Scalar { float32, float64, int32, int64, int8, uint8, int16, uint16 };

/// The bytes that one value takes.
constexpr std::size_t sizeOf(Scalar type) {
  if (type == Scalar::int8 || type == Scalar::uint8) return 1;
  if (type == Scalar::int16 || type == Scalar::uint16) return 2;
  return type == Scalar::float32 || type == Scalar::int32 ? 4 : 8;
}

/// Whether it is a floating-point type.
constexpr bool isReal(Scalar type) { return type == Scalar::float32 || type == Scalar::float64; }

/// Such as "float32".
constexpr const char* nameOf(Scalar type) {
  constexpr std::array names{"float32", "float64", "int32", "int64", "int8", "uint8", "int16", "uint16"};
  return names.at(static_cast<std::size_t>(type));
}

/// The `Scalar` of a C++ type. Unsigned integers of 32 and 64 bits count as the signed type of their size.
template <class T>
  requires(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8)) || (std::is_integral_v<T> && sizeof(T) < 4)
inline constexpr Scalar scalar_of = std::is_floating_point_v<T> ? (sizeof(T) == 4 ? Scalar::float32 : Scalar::float64)
                                    : sizeof(T) == 1            ? (std::is_signed_v<T> ? Scalar::int8 : Scalar::uint8)
                                    : sizeof(T) == 2            ? (std::is_signed_v<T> ? Scalar::int16 : Scalar::uint16)
                                                                : (sizeof(T) == 4 ? Scalar::int32 : Scalar::int64);

/// A read-only view of coordinates: axis `a` of point `i` lies `i * strides[a]` bytes after `axes[a]`.
struct Points {
  std::array<const void*, max_dimensions> axes{};        ///< The first point's coordinate on each axis.
  std::array<std::ptrdiff_t, max_dimensions> strides{};  ///< In bytes.
  std::int64_t count = 0;                                ///< The number of points on this rank.
  int dimensions = 3;                                    ///< From 1 to `max_dimensions`.
  Scalar type = Scalar::float32;  ///< float32 or float64: the precision of all arithmetic and of the results.
  Memory memory = Memory::host;

  /// Adjacent coordinates in records of `stride` bytes: `strided(particles->position, n, sizeof(Particle))`.
  template <std::floating_point Real>
  static Points strided(const Real* first, std::int64_t count, std::ptrdiff_t stride, int dimensions = 3,
                        Memory memory = Memory::host) {
    Points points{.count = count, .dimensions = dimensions, .type = scalar_of<Real>, .memory = memory};
    for (int axis = 0; axis < dimensions && axis < max_dimensions; ++axis) {
      points.axes[axis] = first != nullptr ? first + axis : nullptr;
      points.strides[axis] = stride;
    }
    return points;
  }

  /// x0 y0 z0 x1 y1 z1 ...
  template <std::floating_point Real>
  static Points interleaved(const Real* first, std::int64_t count, int dimensions = 3, Memory memory = Memory::host) {
    return strided(first, count, dimensions * std::ptrdiff_t{sizeof(Real)}, dimensions, memory);
  }

  /// One array for each axis: `separate<float>({x, y, z}, n)`.
  template <std::floating_point Real>
  static Points separate(std::initializer_list<const Real*> arrays, std::int64_t count, Memory memory = Memory::host) {
    Points points = strided<Real>(nullptr, count, sizeof(Real), static_cast<int>(arrays.size()), memory);
    for (int axis = 0; axis < points.dimensions && axis < max_dimensions; ++axis) {
      points.axes[axis] = arrays.begin()[axis];
    }
    return points;
  }
};

/// A read-only view of `width` adjacent values for each point. Those of point `i` lie `i * stride` bytes after `data`,
/// so a stride of 0 gives every point the same. `Field{}` means "not given"; a field that is given must be given, with
/// the same width, on every rank, even on one with no points. The ranks that have points must agree on its type.
/// Integers of 8 and 16 bits, signed or unsigned, act as int32 values.
struct Field {
  const void* data = nullptr;
  std::int64_t count = 0;  ///< The number of points on this rank.
  int width = 0;
  std::ptrdiff_t stride = 0;  ///< In bytes.
  Scalar type = Scalar::float64;
  Memory memory = Memory::host;

  /// A member of your own structs: `strided(&particles->mass, n, sizeof(Particle))`.
  template <class T>
  static Field strided(const T* first, std::int64_t count, std::ptrdiff_t stride, int width = 1,
                       Memory memory = Memory::host) {
    return {first, count, width, stride, scalar_of<T>, memory};
  }

  /// An array with `width` values for each point, and nothing between them.
  template <class T>
  static Field packed(const T* first, std::int64_t count, int width = 1, Memory memory = Memory::host) {
    return strided(first, count, width * std::ptrdiff_t{sizeof(T)}, width, memory);
  }

  explicit operator bool() const { return width != 0; }
};

/// A packed, row-major result. Copies share the data, which lives until the last of them goes, even past its context.
class Array {
 public:
  Array() = default;

  Array(std::shared_ptr<void> data, std::int64_t rows, std::int64_t columns, Scalar type, Memory memory)
      : data_(std::move(data)), rows_(rows), columns_(columns), type_(type), memory_(memory) {}

  /// Lends Kith `size` values of the caller's memory to write a result into.
  template <class T>
  static Array borrow(T* data, std::int64_t size, Memory memory = Memory::host) {
    return {std::shared_ptr<void>(std::shared_ptr<void>(), data), size, 1, scalar_of<T>, memory};
  }

  void* data() const { return data_.get(); }
  /// Keeps the data alive, unless it was borrowed.
  const std::shared_ptr<void>& owner() const { return data_; }
  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  /// The number of values: rows times columns.
  std::int64_t size() const { return rows_ * columns_; }
  std::size_t bytes() const { return static_cast<std::size_t>(size()) * sizeOf(type_); }
  Scalar type() const { return type_; }
  Memory memory() const { return memory_; }

  /// False for a result that was not asked for. An array with no rows is still true.
  explicit operator bool() const { return columns_ != 0; }

  /// The values, in the memory that `memory()` names. Throws if they are not of type `T`.
  template <class T>
  std::span<T> as() const {
    if (*this && scalar_of<std::remove_const_t<T>> != type_) {
      throw Error(ErrorCode::invalid_argument, std::string("this array holds ") + nameOf(type_) + " values");
    }
    return {static_cast<T*>(data()), static_cast<std::size_t>(size())};
  }

  /// This array as the input of another call.
  Field field() const {
    const auto stride = static_cast<std::ptrdiff_t>(columns_ * sizeOf(type_));
    return {data(), rows_, static_cast<int>(columns_), stride, type_, memory_};
  }

 private:
  std::shared_ptr<void> data_;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  Scalar type_ = Scalar::float64;
  Memory memory_ = Memory::host;
};

}  // namespace kith
