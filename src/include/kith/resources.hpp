// What a caller can lend to Kith.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

#include "kith/arrays.hpp"

namespace kith {

/// An MPI communicator, held without naming MPI's types. `Comm{}` means one process and no MPI at all.
struct Comm {
  enum class Kind { none, native, fortran };

  Comm() = default;

  /// From an `MPI_Comm`, which is a pointer in Open MPI and an integer in MPICH.
  template <class Handle>
    requires(std::is_pointer_v<Handle> || std::is_same_v<Handle, int>)
  Comm(Handle comm) : kind(Kind::native), handle((std::intptr_t)comm) {}  // NOLINT: implicit, and either kind of cast

  /// From the integer that Fortran uses, and that `MPI_Comm_c2f` and mpi4py's `py2f` give.
  static Comm fromFortran(int comm) {
    Comm result(comm);
    result.kind = Kind::fortran;
    return result;
  }

  Kind kind = Kind::none;
  std::intptr_t handle = 0;
};

/// Supplies Kith's working memory and its results. `allocate` returns null or throws when it cannot; blocks must be
/// aligned to 16 bytes. Device blocks are used, and given back, in the order of `stream`, a `cudaStream_t`.
struct Allocator {
  std::function<void*(std::size_t bytes, Memory memory, void* stream)> allocate;
  std::function<void(void* block, std::size_t bytes, Memory memory, void* stream)> deallocate;
};

}  // namespace kith
