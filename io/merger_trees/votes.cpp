#include "io/merger_trees/votes.hpp"

#include <cmath>
#include <numeric>

namespace kith::io {
namespace {

using Member = Voters::Member;

constexpr std::int64_t kVotingPlaces = 16;

/// The vote of each place. These are integers, so that their sums do not depend on the order.
std::array<std::int64_t, kVotingPlaces + 1> weightsOf(Listing haloes) {
  std::array<std::int64_t, kVotingPlaces + 1> weights{};
  if (haloes == Listing::groups) {
    weights.fill(1);
  } else {
    for (int place = 0; place < kVotingPlaces; ++place) weights[place] = std::llround(0x1p52 / (1 + std::sqrt(place)));
  }
  return weights;
}

/// A halo's stretch of the member list.
struct Stretch {
  Rows rows;
  std::int64_t halo = 0;
  std::int64_t most_bound_id = 0;
  int rank = 0;  ///< One whose share of the list holds some of it.
};

/// The stretches that reach into this rank's share of the member list, in order.
std::vector<Stretch> findStretches(comm::Communicator& world, const StoredCatalogue& catalogue, const Voters& voters,
                                   const std::vector<Rows>& memberRows) {
  const std::int64_t listed = catalogue.count(Listing::members);
  const std::int64_t first = shareOf(voters.total_haloes, world).first;
  std::vector<Stretch> stretches;
  for (std::int64_t i = 0; i < std::ssize(memberRows); ++i) {
    const Rows rows = memberRows[i];
    if (rows.count == 0) continue;
    for (int rank = ownerOf(rows.first, listed, world); rank <= ownerOf(rows.end() - 1, listed, world); ++rank) {
      stretches.push_back({rows, first + i, voters.most_bound_ids.empty() ? 0 : voters.most_bound_ids[i], rank});
    }
  }
  stretches = deliver(world, stretches, [](const Stretch& stretch) { return stretch.rank; });
  std::ranges::stable_sort(stretches, {}, [](const Stretch& stretch) { return stretch.rows.first; });
  const auto overlap = [](const Stretch& one, const Stretch& next) { return one.rows.end() > next.rows.first; };
  if (const auto found = std::ranges::adjacent_find(stretches, overlap); found != stretches.end()) {
    refuse(catalogue.path(), "{0} {1} and {0} {2} claim the same rows of /IDs/ID", nounOf(voters.haloes), found[0].halo,
           found[1].halo);
  }
  return stretches;
}

/// Reads the member list in blocks, and sends each member to its rank. Returns whether each of these haloes that
/// starts here starts with its most bound id.
bool readMembers(comm::Communicator& world, const StoredCatalogue& catalogue, const std::vector<Stretch>& stretches,
                 Voters& voters) {
  constexpr std::int64_t kBlockRows = 1 << 20;
  const Rows share = shareOf(catalogue.count(Listing::members), world);
  const std::int64_t longestShare = shareOf(catalogue.count(Listing::members), 0, world.size()).count;
  voters.members.reserve(longestShare + longestShare / 16);
  bool ordered = true;
  auto next = stretches.begin();
  for (std::int64_t done = 0; done < longestShare; done += kBlockRows) {
    const Rows block = share.overlap({share.first + done, kBlockRows});
    const std::vector<std::int64_t> ids = catalogue.values<std::int64_t>(Listing::members, "ID", block);
    std::vector<Member> members;
    while (next != stretches.end() && next->rows.end() <= block.first) ++next;
    for (auto stretch = next; stretch != stretches.end() && stretch->rows.first < block.end(); ++stretch) {
      const Rows part = block.overlap(stretch->rows);
      for (std::int64_t row = part.first; row < part.end(); ++row) {
        const std::int64_t place = std::min(row - stretch->rows.first, kVotingPlaces);
        const std::int64_t id = ids[row - block.first];
        members.push_back({id, static_cast<std::uint64_t>(stretch->halo), static_cast<std::uint64_t>(place)});
        ordered = ordered && (place > 0 || id == stretch->most_bound_id);
      }
    }
    members = deliver(world, members, [&](const Member& member) { return meetingRank(member.id, world); });
    voters.members.insert(voters.members.end(), members.begin(), members.end());
  }
  return ordered;
}

/// A repeated id names no one particle, so it can neither vote nor be voted for.
void dropRepeatedIds(comm::Communicator& world, const StoredCatalogue& catalogue, Voters& voters) {
  std::vector<Member>& members = voters.members;
  const std::int64_t all = world.sum(std::ssize(members));
  auto kept = members.begin();
  for (auto first = members.begin(); first != members.end();) {
    const auto end = std::find_if(first, members.end(), [&](const Member& member) { return member.id != first->id; });
    if (end - first == 1) *kept++ = *first;
    first = end;
  }
  members.erase(kept, members.end());
  const std::int64_t repeated = all - world.sum(std::ssize(members));
  if (repeated == 0) return;
  const std::string finding = fmt::format("{} of its {} members share their id with another", repeated, all);
  if (2 * repeated > all) refuse(catalogue.path(), "{}; merger trees need an id for each particle", finding);
  voters.notices.push_back(fmt::format("{}: {}, and do not vote", catalogue.path(), finding));
}

struct Tally {
  std::int64_t voter = 0;
  std::int64_t candidate = 0;
  std::int64_t votes = 0;
};

/// Leaves one tally for each voter and candidate, in that order.
void addUp(std::vector<Tally>& tallies) {
  const auto keyOf = [](const Tally& tally) { return std::pair(tally.voter, tally.candidate); };
  std::ranges::sort(tallies, {}, keyOf);
  std::size_t kept = 0;
  for (const Tally& tally : tallies) {
    if (kept > 0 && keyOf(tallies[kept - 1]) == keyOf(tally)) {
      tallies[kept - 1].votes += tally.votes;
    } else {
      tallies[kept++] = tally;
    }
  }
  tallies.resize(kept);
}

/// The votes of this rank's members.
std::vector<Tally> castVotes(const Voters& voters, const Voters& candidates) {
  constexpr std::size_t kLeastBatch = 1 << 18;
  const auto weights = weightsOf(voters.haloes);
  std::vector<Tally> tallies;
  std::size_t limit = kLeastBatch;
  auto other = candidates.members.begin();
  for (const Member& member : voters.members) {
    if (weights[member.place] == 0) continue;
    while (other != candidates.members.end() && other->id < member.id) ++other;
    if (other == candidates.members.end()) break;
    if (other->id != member.id) continue;
    tallies.push_back(
        {static_cast<std::int64_t>(member.halo), static_cast<std::int64_t>(other->halo), weights[member.place]});
    if (tallies.size() < limit) continue;
    addUp(tallies);
    limit = std::max(kLeastBatch, 2 * tallies.size());
  }
  addUp(tallies);
  return tallies;
}

std::int64_t possibleVotes(Listing haloes, std::int64_t length) {
  if (haloes == Listing::groups) return length;
  static const auto weights = weightsOf(Listing::subhaloes);
  return std::reduce(weights.begin(), weights.begin() + std::min(length, kVotingPlaces));
}

}  // namespace

Voters readVoters(comm::Communicator& world, const StoredCatalogue& catalogue, Listing haloes) {
  Voters voters{haloes, catalogue.count(haloes)};
  if (voters.total_haloes == 0) return voters;
  const Rows share = shareOf(voters.total_haloes, world);
  const std::vector<Rows> memberRows = catalogue.memberRows(haloes, share);
  for (const Rows rows : memberRows) voters.lengths.push_back(rows.count);
  const bool hasMostBound = haloes == Listing::subhaloes && catalogue.find(haloes, "SubhaloIDMostbound") != nullptr;
  if (hasMostBound) voters.most_bound_ids = catalogue.values<std::int64_t>(haloes, "SubhaloIDMostbound", share);

  const bool ordered = readMembers(world, catalogue, findStretches(world, catalogue, voters, memberRows), voters);
  if (hasMostBound && world.any(!ordered)) {
    voters.notices.push_back(
        fmt::format("{}: /IDs/ID does not start each subhalo with its SubhaloIDMostbound, but the first 16 members "
                    "vote as if it did",
                    catalogue.path()));
  }
  std::ranges::sort(voters.members, {}, &Member::id);
  dropRepeatedIds(world, catalogue, voters);
  return voters;
}

Election elect(comm::Communicator& world, const Voters& voters, const Voters& candidates) {
  // The largest haloes come first, so their shares would draw most of the tallies. They meet on any rank instead.
  std::vector<Tally> tallies = deliver(world, castVotes(voters, candidates),
                                       [&](const Tally& tally) { return meetingRank(tally.voter, world); });
  addUp(tallies);
  std::vector<Tally> best;
  for (const Tally& tally : tallies) {
    if (best.empty() || best.back().voter != tally.voter) best.push_back(tally);
    if (tally.votes > best.back().votes) best.back() = tally;
  }

  const Rows share = shareOf(voters.total_haloes, world);
  Election election{std::vector(share.count, kNone)};
  const auto owner = [&](const Tally& tally) { return ownerOf(tally.voter, voters.total_haloes, world); };
  for (const auto& [voter, candidate, votes] : deliver(world, best, owner)) {
    election.winners[voter - share.first] = candidate;
    if (2 * votes > possibleVotes(voters.haloes, voters.lengths[voter - share.first])) ++election.majorities;
  }
  election.majorities = world.sum(election.majorities);
  return election;
}

}  // namespace kith::io
