#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "comm/messages.hpp"
#include "comm/placement.hpp"
#include "kith/resources.hpp"

namespace kith::comm {

enum class Reduction { sum, min, max };

struct RankLayout {
  int rank = 0;
  int size = 1;
  int localRank = 0;
  int localSize = 1;
  bool threads = false;
};

/// What a rank's communication has cost. `Statistics` describes the members.
struct Traffic {
  std::int64_t collectives = 0;
  std::int64_t messages = 0;
  std::int64_t controlBytes = 0;
  double secondsWaiting = 0;
};

/// Collectives on host memory, over MPI, among threads or on a single rank.
///
/// Each collective is, or starts with, a *vote*: a message of one fixed shape that says whether any rank has failed,
/// and has room for a few maxima and sums. A rank that throws inside `guard` votes from there, so the others throw the
/// same error at their next collective, whichever it is. Code that runs under a guard may therefore throw anywhere, on
/// any subset of ranks, with no risk of a hang.
class Communicator {
 public:
  /// Duplicates `comm`. Collective.
  explicit Communicator(Comm comm = {});
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  int rank() const { return layout_.rank; }
  int size() const { return layout_.size; }
  int localRank() const { return layout_.localRank; }  ///< Among the ranks on this host.
  int localSize() const { return layout_.localSize; }
  bool areThreads() const { return layout_.threads; }  ///< Whether the ranks are threads of this process.
  Comm handle() const;                                 ///< The duplicate, for libraries that take a communicator.

  /// Collective the first time.
  const HostShare& hostShare() { return hostShare_ ? *hostShare_ : hostShare_.emplace(shareHost(*this)); }

  /// Runs `work` on every rank. If it throws on any, throws on all: the `Error` of the lowest rank that failed.
  /// Guards may nest. Do not catch an exception between the collectives of one guard and carry on.
  template <class Work>
  auto guard(Work&& work) -> decltype(work()) {
    try {
      if constexpr (std::is_void_v<decltype(work())>) {
        asWork(work);
        agree();
      } else {
        auto result = asWork(work);
        agree();
        return result;
      }
    } catch (...) {
      shareFailure(std::current_exception());
    }
  }

  /// As `guard`, but inside another guard of this communicator it adds no collective. It may then return on one rank
  /// though `work` has failed on another, so the caller must keep nothing of it until the outer guard has ended.
  template <class Work>
  auto underGuard(Work&& work) -> decltype(work()) {
    return guards_ > 0 ? work() : guard(work);
  }

  /// What a guard does with an exception: tells all ranks, and throws the error that they all throw. This is for code
  /// that must tell the others before it cleans up.
  [[noreturn]] void shareFailure(const std::exception_ptr& failure);

  /// Polls `isDone` until it is true. If it throws, or another rank fails meanwhile, this throws the error that all
  /// ranks throw. It is not collective, sends nothing while all goes well, and has no timeout of its own.
  void awaitTogether(const std::function<bool()>& isDone);

  /// Waits for all ranks, and throws if any has failed. One MPI collective.
  void vote(Votes votes);
  void agree() { vote({}); }

  /// Sends each letter to its rank, and returns those that were sent here, empty ones too. A rank need not know who
  /// writes to it. One MPI collective, which also carries `votes`.
  template <class T>
  Mail<T> deliver(const Mail<T>& mail, Votes votes = {}) {
    return recast<T>(deliverBytes(recast<std::byte>(mail), votes));
  }

  /// Moves data of any size. Several sends to one rank match its receives in order, and empty ones are skipped. After
  /// one vote, this rank deals only with the ranks that it names. Among threads, `fetch` copies from the other ranks,
  /// so the data may be in any memory that it can reach.
  void exchange(std::span<const Send> sends, std::span<const Receive> receives, const Copier& fetch = copyOnHost);

  /// Throws unless every rank passes the same `settings`, a description for people to read. `votes` ride along;
  /// ranks with the same settings must pass equally many. One MPI collective, unless there are too many maxima for it.
  void requireSame(const std::string& settings, Votes votes = {});

  /// One MPI collective if the values fit in a vote, as sums of doubles never do, and otherwise two.
  void allReduce(std::span<std::int64_t> values, Reduction reduction);
  void allReduce(std::span<double> values, Reduction reduction);

  std::int64_t sum(std::int64_t value) { return reduced(value, Reduction::sum); }
  std::int64_t min(std::int64_t value) { return reduced(value, Reduction::min); }
  std::int64_t max(std::int64_t value) { return reduced(value, Reduction::max); }
  bool any(bool value) { return max(value ? 1 : 0) != 0; }

  /// Where each rank's `count` items start when the ranks' items are laid end to end, and then the total.
  std::vector<std::int64_t> offsets(std::int64_t count);

  /// Every rank's values, end to end. All ranks pass the same number of them. Two MPI collectives.
  template <class T>
  std::vector<T> allGather(std::span<const T> values) {
    return recast<T>(*allGatherBytes(std::as_bytes(values)));
  }

  /// The same for any number of values on each rank. Three MPI collectives, or one if there are no values.
  template <class T>
  std::vector<T> allGatherUneven(std::span<const T> values) {
    std::vector<std::int64_t> starts;
    return recast<T>(*allGatherUnevenBytes(std::as_bytes(values), starts));
  }

  std::vector<std::string> allGather(const std::string& text);

  /// The bytes that `root` passes.
  std::string broadcast(const std::string& bytes, int root);

  /// Limits the wait for other ranks in each collective. By default it is KITH_TIMEOUT, or else unlimited.
  void setTimeout(double seconds);
  double timeout() const;

  /// Where ranks take turns, `finish` is called before this one hands its turn on. It must not throw.
  void beforePassingTurn(std::function<void()> finish) { finishTurn_ = std::move(finish); }

  /// Counts from the start, or from when it was last cleared. A transport adds the messages that it sends by itself.
  Traffic& traffic();

  /// Whether an MPI communicator of this process has given up on a collective. Its collectives then throw at once, and
  /// the only safe MPI call left is MPI_Abort, since a collective cannot be cancelled.
  static bool anyAbandoned();

  /// From now on, once one MPI communicator of this process has given up, all the others make no MPI call either.
  static void abandonAllTogether();

  /// The MPI library's name and version, or "" in a build without MPI.
  static std::string libraryVersion();

  class Peers;
  using Bytes = std::vector<std::byte>;

 private:
  /// Marks the time in which a rank runs the work of a guard. Where ranks take turns, it has the turn then.
  class Working {
   public:
    explicit Working(Communicator& comm);
    ~Working();
    Working(const Working&) = delete;
    Working& operator=(const Working&) = delete;

   private:
    Communicator& comm_;
    bool tookTurn_ = false;
  };

  class Waiting;

  template <class Work>
  auto asWork(Work& work) -> decltype(work()) {
    const Working working(*this);
    return work();
  }

  std::int64_t reduced(std::int64_t value, Reduction reduction) {
    allReduce({&value, 1}, reduction);
    return value;
  }

  Mail<std::byte> deliverBytes(Mail<std::byte> mail, Votes votes);
  Mail<std::byte> voteOrThrow(Mail<std::byte> mail, Votes votes, const std::optional<Error>& failure = {});
  void allReduceMany(std::span<std::byte> values, Scalar type, Reduction reduction);
  std::shared_ptr<Bytes> allGatherBytes(std::span<const std::byte> mine);
  std::shared_ptr<Bytes> allGatherUnevenBytes(std::span<const std::byte> mine, std::vector<std::int64_t>& starts);
  void checkRank(int rank) const;
  bool passTurn();

  std::unique_ptr<Peers> peers_;
  RankLayout layout_;
  std::optional<HostShare> hostShare_;
  int guards_ = 0;  ///< That are running their work.
  bool waiting_ = false;
  std::function<void()> finishTurn_;
};

}  // namespace kith::comm
