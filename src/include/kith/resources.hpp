// What a caller can lend to Kith.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>

#include "kith/arrays.hpp"

namespace kith {

namespace comm {
class ThreadGroup;
}

/// An MPI communicator, held without naming MPI's types, or one of `ThreadRanks`. `Comm{}` means one process and no MPI
/// at all.
struct Comm {
  enum class Kind { none, native, fortran, threads };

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

/// Ranks that are threads of this process, and need no MPI. The caller starts the threads, and each makes its own
/// `Context` with `.comm = ranks[i]`. By default rank i uses GPU i, modulo the number of GPUs. Several contexts can be
/// made from the same ranks, in the same order on each. This object may be destroyed once its contexts have been made.
class KITH_API ThreadRanks {
 public:
  /// With `take_turns`, only one rank works at a time, and it lets its GPU finish before it waits for the others. The
  /// time of a call, less `Statistics::seconds_waiting`, is then what that rank would take on a device of its own.
  /// Copies between ranks count as waiting. This is for measurements.
  explicit ThreadRanks(int count, bool take_turns = false);

  int size() const;
  Comm operator[](int rank) const;

 private:
  std::shared_ptr<comm::ThreadGroup> group_;
};

/// Supplies Kith's working memory and its results. `allocate` returns null or throws when it cannot; blocks must be
/// aligned to 16 bytes. Device blocks are used, and given back, in the order of `stream`, a `cudaStream_t`.
struct Allocator {
  std::function<void*(std::size_t bytes, Memory memory, void* stream)> allocate;
  std::function<void(void* block, std::size_t bytes, Memory memory, void* stream)> deallocate;
};

}  // namespace kith
