#pragma once

#include <memory>

namespace kith {

/// A moment in the work of a device. It is noted without waiting, so it may still lie ahead.
class Moment {
 public:
  virtual ~Moment() = default;

  virtual bool hasPassed() const = 0;

  /// Waits until both moments, which are of one device, have passed.
  virtual double secondsAfter(const Moment& earlier) const = 0;
};

/// The time from `start` until `end`, or until `otherEnd` if that is given and comes first. By default, no time.
struct Interval {
  std::shared_ptr<const Moment> start;
  std::shared_ptr<const Moment> end;
  std::shared_ptr<const Moment> otherEnd;

  /// Whether `seconds` would return at once.
  bool isOver() const;
  double seconds() const;
};

}  // namespace kith
