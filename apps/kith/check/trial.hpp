#pragma once

#include <string>

#include "check/problem.hpp"
#include "comm/communicator.hpp"
#include "kith/kith.hpp"

namespace kith::cli::check {

/// What the library gives one rank, in host or device memory.
struct Answers {
  Neighbours nearest;
  Array labels;
  Array counts;
  std::int64_t pairs = 0;
};

/// One rank's part of a problem, and the right answers for it.
class Trial {
 public:
  /// Not collective. `type` is float32 or float64.
  Trial(const Problem& problem, Scalar type, int rank);

  /// This rank's positions, in host memory.
  const Array& positions() const { return positions_; }

  /// A tree of `positions`, which are this trial's in any memory. Collective.
  Tree build(const Context& context, const Array& positions) const;

  /// Collective.
  Answers ask(const Tree& tree) const;

  /// Throws on all `ranks` unless the answers are right on each. `context` brings them to the host, and `when`
  /// describes the trial for the message. Collective.
  void compare(comm::Communicator& ranks, Context& context, const Answers& answers, const std::string& when) const;

 private:
  template <class Real>
  void solve();

  Problem problem_;
  io::Rows share_;
  double radius_ = 0;
  Array positions_;
  Answers right_;  ///< Its `pairs` are those that start on this rank, so that each is counted from both ends.
};

}  // namespace kith::cli::check
