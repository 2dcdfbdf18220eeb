#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kith/arrays.hpp"
#include "kith/resources.hpp"
#include "kith/statistics.hpp"

namespace kith {

/// Where trees are built and searched. `automatic` follows points that are in device memory, and takes points in host
/// memory to a GPU if every rank has one and they are many enough to repay starting it.
enum class Backend { automatic, cpu, gpu };

/// For the constructor of `Context`. The defaults suit one process without MPI.
struct ContextOptions {
  Comm comm;  ///< From MPI or `ThreadRanks`, and duplicated. Kith never starts or ends MPI.
  Backend device = Backend::automatic;
  /// The CUDA device for points in host memory. By default, the rank's number on its node modulo the number of devices
  /// or, with no communicator, the current device. Points in device memory are searched on the device that holds them.
  /// A rank that has none, while others do, takes this device if it is set, and else the one that its program uses.
  int gpu = -1;
  /// The `cudaStream_t` that all work is ordered on; by default, the legacy default stream. Results are complete when
  /// a call returns.
  void* stream = nullptr;
  int threads = 0;               ///< By default, OMP_NUM_THREADS or this rank's share of the cores.
  Allocator allocator;           ///< By default, a private pool.
  std::size_t memory_limit = 0;  ///< Bytes that Kith may hold on its back end; by default, all there are.
  /// Seconds to wait for other ranks; by default KITH_TIMEOUT, or else 600 in an NCCL exchange and no limit elsewhere.
  /// After a timeout, end an MPI job with MPI_Abort. With a limit, data that goes by MPI is copied once more.
  double timeout = 0;
  /// Receives what a user should be told, since Kith never prints.
  std::function<void(std::string_view message)> on_notice;
  /// Receives the progress of a long call.
  std::function<void(std::string_view phase, double fraction_done)> on_progress;
};

/// Where one rank runs.
struct RankInfo {
  std::string host;
  int cores = 0;  ///< That the rank may run on.
  int threads = 0;
  std::int64_t host_memory = 0;  ///< Bytes available on the host.
  int gpu = -1;                  ///< The CUDA device; -1 if there is none that this build can use.
  std::string gpu_name;
  std::string gpu_uuid;
  int compute_capability = 0;  ///< 90 for sm_90.
  int driver_version = 0;      ///< 13000 for CUDA 13.0.
  std::int64_t gpu_memory = 0;
  std::string gpu_problem;  ///< Why `gpu` is -1.
};

/// The result of passing a checked pattern between ranks.
struct ExchangeCheck {
  std::string transport;        ///< "nccl", "mpi", "threads" or "single".
  double bytes_per_second = 0;  ///< Sent by the slowest rank.
};

/// A library that is loaded when first needed.
struct LibraryInfo {
  std::string path;  ///< Empty if it was not found.
  std::string version;
  std::vector<std::string> searched;
};

/// What this build of Kith holds.
struct BuildInfo {
  std::string version;
  std::string cuda;               ///< The toolkit's version; empty in a build without CUDA.
  std::string gpu_architectures;  ///< As CMake was given them, with spaces between.
  std::string mpi;                ///< Empty in a build without MPI.
  std::string cpu_vectors;        ///< The instruction set that the CPU kernels use on this machine.
};

/// Describes the library that is loaded.
KITH_API BuildInfo buildInfo();

/// Looks for NCCL, which carries data between GPUs.
KITH_API LibraryInfo findNccl();

/// Looks for NVRTC, which compiles kernels at run time.
KITH_API LibraryInfo findNvrtc();

/// The ranks, devices and memory that trees work with. Use a context, and its trees, from one thread at a time;
/// separate contexts may work at once, but take turns at NCCL if they share a GPU. Copies of a context are the same
/// context.
///
/// A *collective* call must be made by every rank of the communicator, with the same options, in the same order.
class KITH_API Context {
 public:
  /// Collective.
  explicit Context(const ContextOptions& options = {});

  /// This rank's number, from 0.
  int rank() const;
  /// The number of ranks.
  int ranks() const;
  Comm comm() const;  ///< The context's own duplicate, which lives as long as it does.

  /// This rank's time, memory and traffic since the context was made, or since `resetStatistics`.
  [[gnu::abi_tag("v2")]] Statistics statistics() const;
  void resetStatistics();

  /// Gives cached memory back to the system. Trees and results keep theirs.
  void releaseMemory();

  /// A copy of `array` in host or device memory.
  Array copy(const Array& array, Memory to);

  /// Every rank's hardware, on every rank. Collective.
  std::vector<RankInfo> describeRanks();

  /// The transport that trees on the GPU use or, if there is none to use, trees on the CPU. Collective.
  std::string transport();

  /// Sends `bytes` over `transport()` from each rank to the eight before and after it, and to those a power of two
  /// further on. Throws if any arrive wrong. Collective.
  ExchangeCheck checkExchange(std::size_t bytes);

  class State;

 private:
  friend class Tree;
  friend State& stateOf(const Context& context) { return *context.state_; }
  std::shared_ptr<State> state_;
};

}  // namespace kith
