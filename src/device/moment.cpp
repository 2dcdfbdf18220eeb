#include "src/device/moment.hpp"

#include <algorithm>

namespace kith {

bool Interval::isOver() const {
  return !start || (end->hasPassed() && start->hasPassed() && (!otherEnd || otherEnd->hasPassed()));
}

double Interval::seconds() const {
  if (!start) return 0;
  const double length = end->secondsAfter(*start);
  return otherEnd ? std::min(length, otherEnd->secondsAfter(*start)) : length;
}

}  // namespace kith
