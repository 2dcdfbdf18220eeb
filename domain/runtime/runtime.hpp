#pragma once

#include <deque>
#include <functional>
#include <string_view>

#include "comm/transport.hpp"
#include "kith/statistics.hpp"
#include "src/device/buffer.hpp"

namespace kith {

class Phase;

/// Records what a rank does, and reports its progress. All back ends of a context share one.
struct Monitor {
  /// Brings `statistics.seconds` up to date, which means waiting for the work of the phases that have ended.
  void settle();

  Statistics statistics;     ///< All but `peak_bytes`, which the devices keep.
  Phase* running = nullptr;  ///< The innermost phase.
  /// By phase, the times that are not yet in `statistics.seconds`, the oldest first.
  std::deque<std::pair<const char*, Interval>> unsettled;
  std::function<void(std::string_view, double)> onProgress;
};

/// The devices and the connections to other ranks that one back end of a context works with.
struct Runtime {
  Device& device;
  Device& host;  ///< The same as `device` on the CPU back end.
  comm::Communicator& comm;
  comm::Transport& transport;
  Monitor& monitor;

  Device& holding(Memory memory) const { return memory == Memory::host ? host : device; }

  /// The memory that a batch of work on `points` points should keep to.
  i64 batchBytes(i64 points) const;

  void reportProgress(const char* phase, i64 done, i64 total) const;
};

/// Adds the time of the work that is queued in its lifetime, less that of phases inside it, to the statistics under
/// `name`, a literal, and marks it for profilers. It waits for the device only if it ends by an exception.
class Phase {
 public:
  Phase(const Runtime& runtime, const char* name);
  ~Phase();
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;

  /// Adds time for which this phase's work ran alongside that of other phases.
  void addOverlapped(Interval time) const { runtime_.monitor.unsettled.emplace_back(name_, std::move(time)); }

 private:
  /// Adds the time up to now, and starts again from there.
  void record();

  /// A callback can start a phase on another device, whose moments cannot be compared with this one's.
  bool pausesOuter() const { return outer_ != nullptr && &outer_->runtime_.device == &runtime_.device; }

  const Runtime& runtime_;
  const char* name_;
  Phase* outer_;
  int exceptions_;
  std::shared_ptr<const Moment> since_;
};

}  // namespace kith
