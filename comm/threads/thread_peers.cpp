#include "comm/threads/group.hpp"
#include "support/require.hpp"

namespace kith {
namespace comm {
namespace {

template <class T>
void reduceInto(Communicator::Bytes& into, const Communicator::Bytes& from, Reduction reduction) {
  for (std::size_t at = 0; at < into.size(); at += sizeof(T)) {
    T a{};
    T b{};
    std::memcpy(&a, &into[at], sizeof a);
    std::memcpy(&b, &from[at], sizeof b);
    a = reduction == Reduction::sum ? a + b : reduction == Reduction::min ? std::min(a, b) : std::max(a, b);
    std::memcpy(&into[at], &a, sizeof a);
  }
}

/// In each collective, every rank leaves its part on its seat, and the last to come works out the result for all. It
/// goes through the seats in order, so a sum does not depend on which rank came when.
class ThreadPeers final : public Communicator::Peers {
 public:
  explicit ThreadPeers(const Seat& original)
      : group_(original.group->duplicate(original.rank)),
        seats_(group_->seats()),
        mine_(seats_[original.rank]),
        departure_(std::make_exception_ptr(
            Error(ErrorCode::communication,
                  fmt::format("rank {} has destroyed its context, but other ranks still use theirs", mine_.rank)))) {}

  ~ThreadPeers() override { group_->close(departure_); }
  ThreadPeers(const ThreadPeers&) = delete;
  ThreadPeers& operator=(const ThreadPeers&) = delete;

  RankLayout layout() const override {
    const auto size = static_cast<int>(seats_.size());
    return {.rank = mine_.rank, .size = size, .localRank = mine_.rank, .localSize = size, .threads = true};
  }

  Comm handle() const override { return group_->handle(mine_.rank); }

  Letters vote(Ballot& ballot, Letters mail) override {
    mine_.ballot = ballot;
    mine_.outbox = std::move(mail);
    if (ballot.anyFailed()) group_->alarm = true;
    meet([&] {
      Ballot all = seats_.front().ballot;
      for (const Seat& seat : seats_.subspan(1)) all.add(seat.ballot);
      for (Seat& seat : seats_) {
        seat.ballot = all;
        while (!seat.outbox.empty()) {
          auto letter = seat.outbox.extract(seat.outbox.begin());
          Letters& inbox = seats_[std::exchange(letter.key(), seat.rank)].inbox;
          inbox.insert(inbox.end(), std::move(letter));
        }
      }
      group_->alarm = false;
    });
    ballot = mine_.ballot;
    return std::exchange(mine_.inbox, {});
  }

  bool isAlarmed() override { return group_->alarm; }

  void allReduce(Block& values, Scalar type, Reduction reduction) override {
    combine(values, 0, [&](Communicator::Bytes& result, const Seat& seat) {
      (type == Scalar::int64 ? reduceInto<std::int64_t> : reduceInto<double>)(result, *seat.block, reduction);
    });
  }

  void allGather(Block& all) override {
    combine(all, 0, [&](Communicator::Bytes& result, const Seat& seat) {
      const std::size_t bytes = result.size() / seats_.size();
      std::copy_n(seat.block->data() + seat.rank * bytes, bytes, result.data() + seat.rank * bytes);
    });
  }

  void allGatherUneven(Block& all, std::span<const std::int64_t> offsets) override {
    combine(all, 0, [&](Communicator::Bytes& result, const Seat& seat) {
      const std::int64_t start = offsets[seat.rank];
      std::copy_n(seat.block->data() + start, offsets[seat.rank + 1] - start, result.data() + start);
    });
  }

  void broadcast(Block& data, int root) override {
    combine(data, root, [](Communicator::Bytes& /*result*/, const Seat& /*seat*/) {});
  }

  /// The vote tells each rank where its data lies, and each then fetches its own.
  void exchange(std::span<const Send> sends, std::span<const Receive> receives, const Vote& vote,
                const Copier& copy) override {
    Mail<Send> addresses;
    for (const Send& send : sends) addresses[send.rank].push_back({mine_.rank, send.data, send.bytes});
    std::vector<Receive> wanted(receives.begin(), receives.end());
    std::ranges::stable_sort(wanted, {}, &Receive::rank);
    const Letters letters = vote(recast<std::byte>(addresses));

    // No rank may go on, for any reason, while another could still be reading its memory.
    const auto awaitReaders = [&] { group_->meet(std::numeric_limits<double>::infinity(), [] {}); };
    try {
      std::vector<Send> offered;
      for (const auto& [from, some] : recast<Send>(letters)) offered.insert(offered.end(), some.begin(), some.end());
      copy(pairUp(offered, wanted));
    } catch (...) {
      awaitReaders();
      throw;
    }
    awaitReaders();
  }

  bool holdsTurn() const override { return group_->turn() != nullptr && group_->turn()->isMine(); }

  bool takeTurn() override {
    if (group_->turn() == nullptr || holdsTurn()) return false;
    if (group_->turn()->take(timeout)) return true;
    group_->close(std::make_exception_ptr(timeoutError(timeout)));
    return false;
  }

  void passTurn() override { group_->turn()->pass(); }

 private:
  template <class Conclude>
  void meet(Conclude conclude) {
    if (seats_.size() > 1) ++traffic.collectives;
    group_->meet(timeout, std::ref(conclude));
  }

  /// Adds each other seat to the block of rank `first`, which all ranks then share.
  template <class Add>
  void combine(Block& block, int first, Add add) {
    mine_.block = std::move(block);
    meet([&] {
      const Block result = seats_[first].block;
      for (Seat& seat : seats_) {
        if (seat.rank != first) add(*result, seat);
        seat.block = result;
      }
    });
    block = std::move(mine_.block);
  }

  std::shared_ptr<ThreadGroup> group_;
  std::span<Seat> seats_;
  Seat& mine_;
  std::exception_ptr departure_;  ///< Made beforehand, since a destructor must not run out of memory.
};

}  // namespace

std::unique_ptr<Communicator::Peers> connectThreads(Comm comm) {
  require(comm.handle != 0, "the communicator is null");
  return std::make_unique<ThreadPeers>(*reinterpret_cast<Seat*>(comm.handle));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace comm

ThreadRanks::ThreadRanks(int count, bool take_turns) {
  require(count >= 1, "the number of thread ranks must be at least 1, not {}", count);
  group_ = std::make_shared<comm::ThreadGroup>(count, take_turns ? std::make_shared<comm::Turn>() : nullptr);
}

int ThreadRanks::size() const { return static_cast<int>(group_->seats().size()); }

Comm ThreadRanks::operator[](int rank) const {
  require(rank >= 0 && rank < size(), "there is no rank {} among {} thread ranks", rank, size());
  return group_->handle(rank);
}

}  // namespace kith
