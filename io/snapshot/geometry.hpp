// How points lie in their box, and the notices for points and boxes that do not go together.
#pragma once

#include <optional>
#include <string>

#include "io/arrays/host_arrays.hpp"
#include "io/snapshot/axes.hpp"

namespace kith::io {

/// The space that the points on all ranks take up.
class Extent {
 public:
  /// `positions` are this rank's share. Collective.
  Extent(comm::Communicator& world, const Array& positions);

  /// Whether the points spread along some axes and, but for rounding, not along others.
  bool isFlat() const { return !flat_.empty(); }

  /// The mean spacing of the points if they fill `box`, or their own extent along its open axes. Axes on which they
  /// are flat do not count.
  double meanSpacingIn(const Box& box) const;

  /// "the points have no extent along z"
  std::string describeFlatness() const;

  /// Says that flat points were given too many dimensions, and how to choose fewer.
  std::string flatnessNotice() const;

  /// A notice if the points cannot belong in `box`, which a file's header gave.
  std::optional<std::string> misfitNotice(const Box& box) const;

 private:
  double span(int axis) const { return ranges_.high.at(axis) - ranges_.low.at(axis); }

  Ranges ranges_;
  std::int64_t total_;
  int dimensions_;
  Axes flat_;
  Axes spread_;  ///< The axes that are not flat.
};

/// Whether the points are found all over a periodic box of three dimensions, as those of a cut-out or of the inner part
/// of a zoom are not. Empty if there is no such box, or the points are too few to tell. Collective.
std::optional<bool> fillsBox(comm::Communicator& world, const Array& positions, const Box& box);

/// A notice if the file has no box, though it is of a kind that is usually periodic.
std::optional<std::string> missingBoxNotice(const Description& file);

}  // namespace kith::io
