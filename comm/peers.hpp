#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>

#include "comm/communicator.hpp"

namespace kith::comm {

using Letters = Mail<std::byte>;

/// The memory of a collective. It is shared, so that it can outlive a call that has timed out.
using Block = std::shared_ptr<Communicator::Bytes>;

/// What each rank puts into a vote. A rank that has failed cannot know which collective the others are in, so this has
/// one size for all.
struct Ballot {
  static constexpr std::int64_t kNoRank = std::numeric_limits<std::int64_t>::max();

  bool anyFailed() const { return firstFailed != kNoRank; }

  void add(const Ballot& other) {
    firstFailed = std::min(firstFailed, other.firstFailed);
    for (std::size_t i = 0; i < maxima.size(); ++i) maxima[i] = std::max(maxima[i], other.maxima[i]);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += other.sums[i];
  }

  std::int64_t firstFailed = kNoRank;
  std::array<std::int64_t, Votes::kMostMaxima> maxima{};
  std::array<std::int64_t, Votes::kMostSums> sums{};
};

/// The raw collectives under a `Communicator`. All but `vote` count on every rank making the same call.
class Communicator::Peers {
 public:
  /// A vote that throws if any rank has failed.
  using Vote = std::function<Letters(Letters)>;

  virtual ~Peers() = default;
  virtual RankLayout layout() const = 0;
  virtual Comm handle() const = 0;

  /// Adds up the ballots, and delivers letters to other ranks. The ballot of a failed rank also raises the alarm.
  virtual Letters vote(Ballot& ballot, Letters mail) = 0;

  /// Whether word has come that a rank has failed, and is waiting in a vote. Not collective.
  virtual bool isAlarmed() = 0;

  // Each of these takes a block of the result's size, with this rank's part in its place. It may put another block in
  // its stead, which is only to be read.
  virtual void allReduce(Block& values, Scalar type, Reduction reduction) = 0;
  virtual void allGather(Block& all) = 0;
  virtual void allGatherUneven(Block& all, std::span<const std::int64_t> offsets) = 0;
  virtual void broadcast(Block& data, int root) = 0;

  /// Gets ready, calls `vote` once, and moves the data, none of which is empty or for this rank itself. Ranks that can
  /// read each other's memory do that with `copy`.
  virtual void exchange(std::span<const Send> sends, std::span<const Receive> receives, const Vote& vote,
                        const Copier& copy) = 0;

  // For ranks that take turns.
  virtual bool holdsTurn() const { return false; }
  /// Whether this call took the turn. If it timed out, the next collective throws.
  virtual bool takeTurn() { return false; }
  virtual void passTurn() {}

  /// Seconds that a collective may take. Once one has timed out, all later ones throw at once.
  double timeout = std::numeric_limits<double>::infinity();
  Traffic traffic;
};

/// Any exception, as the error that Kith reports for it.
Error errorOf(const std::exception_ptr& failure);

Error timeoutError(double seconds);

inline std::atomic<bool> anyMpiAbandoned = false;
inline std::atomic<bool> mpiIsAbandonedTogether = false;

std::unique_ptr<Communicator::Peers> connectMpi(Comm comm);
std::unique_ptr<Communicator::Peers> connectThreads(Comm comm);
std::string mpiVersion();

}  // namespace kith::comm
