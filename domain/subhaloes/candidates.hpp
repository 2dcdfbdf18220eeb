// Candidates are unbound in *waves*. Those of one wave are disjoint, and a particle is offered to its candidates in
// order of wave until one binds it.
#pragma once

#include "domain/catalogue/members.hpp"
#include "domain/subhaloes/branches.hpp"
#include "domain/subhaloes/edges.hpp"

namespace kith::KITH_BACKEND {

class SubhaloCandidates {
 public:
  /// Those that the caller gave.
  explicit SubhaloCandidates(const Members& members) : members_(members), waves_(members.layout.candidates + 1) {}

  /// SUBFIND's: the branches of at least `smallest` members that are swallowed at saddles. Collective.
  SubhaloCandidates(const Members& members, const Ranges& rows, DensityGraph graph, i64 smallest);

  /// The same on all ranks. The candidates of the last are the whole groups.
  int waves() const { return waves_; }

  /// For each member, what tells its candidate in a wave from the others of its group; negative if it is in none.
  Buffer<int> labels(int wave) const;

 private:
  const Members& members_;
  int waves_;
  Buffer<u32> innermost_;  ///< Of each member, as a row of `nested_`.
  Buffer<NestedCandidate> nested_;
};

}  // namespace kith::KITH_BACKEND
