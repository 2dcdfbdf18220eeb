#include "domain/runtime/runtime.hpp"

#include <algorithm>
#include <exception>

namespace kith {
namespace {

void settleOldest(Monitor& monitor) {
  const auto [name, time] = std::move(monitor.unsettled.front());
  monitor.unsettled.pop_front();
  monitor.statistics.seconds[name] += time.seconds();
}

}  // namespace

void Monitor::settle() {
  while (!unsettled.empty()) settleOldest(*this);
}

i64 Runtime::batchBytes(i64 points) const {
  // A GPU needs large batches to be kept busy, and across ranks each batch costs an exchange of ghosts.
  const bool onGpu = device.memory() == Memory::device;
  const i64 bytesPerPoint = comm.size() == 1 ? 32 : onGpu ? 512 : 128;
  const i64 wanted = std::clamp<i64>(points * bytesPerPoint, onGpu ? 256 << 20 : 32 << 20, i64{16} << 30);
  return std::clamp<i64>(device.availableBytes() / 4, 1, wanted);
}

void Runtime::reportProgress(const char* phase, i64 done, i64 total) const {
  if (monitor.onProgress)
    monitor.onProgress(phase, total > 0 ? static_cast<double>(done) / static_cast<double>(total) : 1);
}

Phase::Phase(const Runtime& runtime, const char* name)
    : runtime_(runtime), name_(name), outer_(runtime.monitor.running), exceptions_(std::uncaught_exceptions()) {
  Monitor& monitor = runtime.monitor;
  while (!monitor.unsettled.empty() && monitor.unsettled.front().second.isOver()) settleOldest(monitor);
  if (pausesOuter()) outer_->record();
  since_ = pausesOuter() ? outer_->since_ : runtime.device.now();
  monitor.running = this;
  runtime.device.markRange(name);
}

Phase::~Phase() {
  try {
    record();
    // A call that has failed must leave no work behind that still reads or writes the caller's arrays.
    if (std::uncaught_exceptions() > exceptions_) runtime_.device.synchronize();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a GPU's failure lasts for the next call to report
  }
  runtime_.device.markRange(nullptr);
  runtime_.monitor.running = outer_;
  if (pausesOuter()) outer_->since_ = since_;
}

void Phase::record() {
  std::shared_ptr<const Moment> now = runtime_.device.now();
  runtime_.monitor.unsettled.emplace_back(name_, Interval{since_, now});
  since_ = std::move(now);
}

}  // namespace kith
