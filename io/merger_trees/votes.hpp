// The members of haloes vote for the haloes that own them in another snapshot.
#pragma once

#include "io/catalogue/stored_catalogue.hpp"
#include "io/merger_trees/pairs.hpp"

namespace kith::io {

/// The members of one snapshot's haloes, each on the `meetingRank` of its id.
struct Voters {
  struct Member {
    std::int64_t id;
    std::uint64_t halo : 56;
    std::uint64_t place : 8;  ///< In its halo's list, up to the first place that has no vote.
  };

  Listing haloes = Listing::groups;
  std::int64_t total_haloes = 0;
  std::vector<std::int64_t> lengths;         ///< Of this rank's share of the haloes.
  std::vector<std::int64_t> most_bound_ids;  ///< Likewise; empty if the catalogue has none.
  std::vector<Member> members;               ///< By id, without those whose id repeats.
  std::vector<std::string> notices;
};

/// Collective.
Voters readVoters(comm::Communicator& world, const StoredCatalogue& catalogue, Listing haloes);

struct Election {
  std::vector<std::int64_t> winners;  ///< For this rank's share of the haloes that voted; `kNone` without votes.
  std::int64_t majorities = 0;        ///< The haloes on all ranks whose winner has over half of the possible votes.
};

/// Each subhalo's 16 most bound members vote, with weights that fall; in a group, every member has one vote. Ties go to
/// the lower number. Collective.
Election elect(comm::Communicator& world, const Voters& voters, const Voters& candidates);

}  // namespace kith::io
