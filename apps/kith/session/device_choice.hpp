// Which back end --device auto takes for a job, and starting the GPU while the input is read.
#pragma once

#include <cstdint>
#include <future>
#include <optional>

#include "comm/communicator.hpp"
#include "kith/context.hpp"

namespace kith::cli {

/// The seconds that one CPU thread takes for each kind of work, to within a factor of two or so.
namespace cpu_seconds {

constexpr double toBuild(std::int64_t points) { return 0.1e-6 * static_cast<double>(points); }
constexpr double toLink(std::int64_t points) { return 0.2e-6 * static_cast<double>(points); }

constexpr double toFindNeighbours(std::int64_t queries, std::int64_t k) {
  return (0.35e-6 + 0.025e-6 * static_cast<double>(k)) * static_cast<double>(queries);
}

constexpr double toFillGrid(std::int64_t points, double cells) {
  return 2e-6 * static_cast<double>(points) + 0.4e-6 * cells;
}

constexpr double toCountPairs(double pairs) { return 1e-9 * pairs; }

}  // namespace cpu_seconds

/// A GPU does any search in a small part of the CPU's time, so it is the faster for a job that would take the CPU
/// longer than the GPU takes to start. Every member function is collective.
class DeviceChoice {
 public:
  /// `asked` is what --device says.
  DeviceChoice(comm::Communicator& world, Backend asked) : world_(world), asked_(asked) {}

  /// Adds to the work that lies ahead, in `cpu_seconds` for all ranks together. If that settles it for the GPU, a
  /// thread begins to start it.
  void expect(double seconds);

  /// Waits for that thread. The result is `automatic` if no work was expected, or if a rank could not start its GPU.
  Backend settle();

 private:
  bool favoursGpu(double seconds);

  comm::Communicator& world_;
  Backend asked_;
  std::optional<double> seconds_;
  std::optional<Context> starter_;  ///< A GPU that it has opened stays open for the next context.
  std::future<bool> started_;       ///< After `starter_`, so that its thread ends first.
};

}  // namespace kith::cli
