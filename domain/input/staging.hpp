// Copies between the caller's memory and executor memory, which is the memory that the back end's kernels read.
#pragma once

#include "domain/runtime/runtime.hpp"

namespace kith {

/// Points that kernels can read: the caller's own if possible, and otherwise a copy in `storage`.
struct StagedPoints {
  Points points;
  Buffer<u8> storage;
};

StagedPoints stage(const Runtime& runtime, const Points& points);

/// The type of a field's values once they are packed. Kernels and exchanges work in words of 4 bytes or more.
inline Scalar packedType(const Field& field) { return sizeOf(field.type) < 4 ? Scalar::int32 : field.type; }

/// The size of a packed row.
inline i64 rowBytes(const Field& field) { return field.width * static_cast<i64>(sizeOf(packedType(field))); }
inline i64 rowBytes(const Array& array) { return array.columns() * static_cast<i64>(sizeOf(array.type())); }

/// Whether those of `arrays` that were asked for are all in `memory`.
bool areAllIn(Memory memory, const std::vector<Array>& arrays);

/// A copy in executor memory, of the field's own type and with no gaps between rows. Values of fewer than 4 bytes must
/// be in host memory.
Buffer<u8> gatherRows(const Runtime& runtime, const Field& field);

/// A result of the given shape: `into` if the caller lent it, else a new array in `memory`.
Array makeResult(const Runtime& runtime, const Array& into, i64 rows, i64 columns, Scalar type, Memory memory,
                 const char* name);

/// Copies `count` packed rows from executor memory to `result`, from row `first` on. `narrow` rows hold 32-bit
/// integers, and are widened on their way into an int64 result, which must be in host memory.
void storeRows(const Runtime& runtime, const Array& result, const void* rows, i64 first, i64 count,
               bool narrow = false);

/// The same, but row i goes to row `targets[i]` of `result`.
void scatterRows(const Runtime& runtime, const Array& result, const void* rows, const Buffer<u32>& targets,
                 bool narrow);

/// Stands in for results in host memory while a GPU finds their rows out of order. The host is slow to scatter rows,
/// above all into new pages, so the GPU puts them in order and each result then crosses the bus in one copy.
class StagedResults {
 public:
  /// Stages those of `results` that kernels cannot write, unless they would crowd out the search. Those that are
  /// `small` hold integers that fit 32 bits, and are staged as such.
  StagedResults(const Runtime& runtime, std::vector<Array> results, const std::vector<bool>& small);

  /// What to fill for each result: its stand-in, or else the result itself.
  const std::vector<Array>& arrays() const { return arrays_; }

  /// Copies the stand-ins to the results.
  void store() const;

 private:
  const Runtime& runtime_;
  std::vector<Array> results_;
  std::vector<Array> arrays_;
  std::vector<Buffer<u8>> storage_;
};

}  // namespace kith
