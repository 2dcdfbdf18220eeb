// A piece is one file of a snapshot. The reader of each format implements `Piece`.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/arrays/host_arrays.hpp"
#include "io/arrays/rows.hpp"
#include "io/snapshot/parsing/file.hpp"
#include "io/snapshot/snapshot.hpp"

namespace kith::io {

// Limits on input, as docs/input-formats.md states them.
inline constexpr std::int64_t kMaxHeaderBytes = 1 << 20;
inline constexpr std::int64_t kMaxLineBytes = 1 << 16;
inline constexpr int kMaxColumns = 4096;
inline constexpr int kMaxPieces = 1 << 20;

inline constexpr int kGadgetTypes = 6;

template <class T>
using ByType = std::array<T, kMaxTypes>;

/// How a number is stored in a file.
struct StoredType {
  enum class Kind { real, signed_integer, unsigned_integer };

  Kind kind = Kind::real;
  int bytes = 8;
  bool swapped = false;  ///< In the other byte order from this machine's.

  /// The narrowest floating-point type that holds it.
  Scalar real() const { return bytes <= (kind == Kind::real ? 4 : 2) ? Scalar::float32 : Scalar::float64; }

  /// The narrowest type that holds it.
  Scalar scalar() const {
    if (kind == Kind::real) return real();
    return bytes <= (kind == Kind::signed_integer ? 4 : 2) ? Scalar::int32 : Scalar::int64;
  }

  friend bool operator==(const StoredType&, const StoredType&) = default;
};

/// The type that a field is read into, given how it is stored.
Scalar scalarFor(std::string_view field, StoredType stored);

/// A type that holds the values of both.
Scalar commonScalar(Scalar a, Scalar b);

/// What one piece says of itself. It is plain data, so that ranks can send it as bytes.
struct Header {
  Format format = Format::text;
  Simulation simulation;
  int pieces = 1;  ///< In the whole snapshot.
  int types = kGadgetTypes;
  ByType<std::int64_t> counts{};  ///< The particles in this file.
  ByType<std::int64_t> totals{};  ///< What the header claims for the whole snapshot, or 0.
  ByType<double> mass_table{};    ///< 0 where each particle has its own mass.
  ByType<bool> unwritten{};       ///< Some positions were declared and never stored.
  bool skipped_blocks = false;    ///< The file has blocks that are not among its fields.
};

/// Where a read puts the values of one field: packed rows of `width` values each.
struct Target {
  std::string field;
  int width = 1;
  Scalar type = Scalar::float64;
  void* data = nullptr;
  int threads = 1;  ///< That may fill it.

  void* at(std::int64_t row, int column = 0) const {
    return static_cast<char*>(data) + (row * width + column) * sizeOf(type);
  }

  /// The rows from `row` on.
  Target from(std::int64_t row) const { return {field, width, type, at(row), threads}; }
};

/// A field as it is stored for one type of particle.
struct StoredField {
  std::string name;
  int type = kDarkMatter;
  int width = 1;
  Scalar scalar = Scalar::float64;
  std::int64_t rows = 0;
};

/// How much of a piece to examine on opening it. One rank examines it fully; those that only read it need less.
struct Inspection {
  bool full = false;                ///< List every field, and set `Header::unwritten` and `Piece::sources`.
  std::vector<std::string> extras;  ///< Otherwise, the fields to list besides the standard ones.
};

/// Opening a piece checks that the file holds what its header promises.
class Piece {
 public:
  virtual ~Piece() = default;

  /// Reads some of one type's rows. Each target names one of `fields`.
  virtual void read(int type, Rows rows, std::span<const Target> targets) const = 0;

  /// Whether a read reaches its first row at once. If not, the piece polls `Interruptible` itself as it reads.
  virtual bool canSeek() const { return true; }

  /// The index of a field in `fields`, or `fields.size()` if it is not there.
  std::size_t indexOf(std::string_view field, int type) const;

  Header header;
  std::vector<StoredField> fields;
  std::vector<std::string> notices;  ///< They omit the file's name, so that many pieces give one notice.
  std::vector<std::string> sources;  ///< Other files that hold its positions, not yet checked.
};

}  // namespace kith::io
