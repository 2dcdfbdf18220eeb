#include <mpi.h>

#include <algorithm>
#include <array>
#include <list>
#include <mutex>
#include <new>
#include <utility>

#include "comm/peers.hpp"
#include "support/environment.hpp"
#include "support/require.hpp"

namespace kith::comm {
namespace {

/// MPI counts are ints, so longer messages go in pieces.
constexpr std::int64_t kLargestPiece = std::int64_t{1} << 30;

/// One rank may be a vote ahead of another, but never two, so the letters of successive votes alternate in their tag.
enum Tag : std::uint8_t { kBulk, kAlarm, kEvenLetter, kOddLetter };

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail(ErrorCode::communication, "MPI failed: {}", text.data());
}

bool mpiIsRunning() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

bool allAreAbandoned() { return anyMpiAbandoned && mpiIsAbandonedTogether; }

int narrow(std::size_t count) {
  if (count > kLargestPiece) fail(ErrorCode::internal, "a control message of {} items is too long for MPI", count);
  return static_cast<int>(count);
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
void combineBallots(void* from, void* into, int* count, MPI_Datatype* /*type*/) {
  // MPI's own buffers need not be aligned for a type that is made of bytes.
  for (int i = 0; i < *count; ++i) {
    std::array<Ballot, 2> pair;
    std::memcpy(&pair.front(), static_cast<std::byte*>(into) + i * sizeof(Ballot), sizeof(Ballot));
    std::memcpy(&pair.back(), static_cast<std::byte*>(from) + i * sizeof(Ballot), sizeof(Ballot));
    pair.front().add(pair.back());
    std::memcpy(static_cast<std::byte*>(into) + i * sizeof(Ballot), &pair.front(), sizeof(Ballot));
  }
}

void keepForever(const std::shared_ptr<void>& memory) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<std::shared_ptr<void>>;  // MPI may outlive the static objects
  const std::scoped_lock lock(mutex);
  kept->push_back(memory);
}

bool areDone(std::span<MPI_Request> requests) {
  int done = 0;
  check(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE));
  return done != 0;
}

/// The memory that MPI works on during a vote.
struct VoteBuffers {
  Ballot ballot;
  Letters outgoing;
  std::list<std::pair<int, Communicator::Bytes>> incoming;  ///< Pieces of letters, each with its sender.
  bool lostLetter = false;
};

/// Copies of the caller's data, for an exchange that may time out.
struct ExchangeBuffers {
  Staging<Send> outgoing;
  Staging<Receive> incoming;
};

class MpiPeers final : public Communicator::Peers {
 public:
  explicit MpiPeers(Comm given) {
    require(mpiIsRunning(), "a communicator was given, but MPI is not running; call MPI_Init first");
    MPI_Comm original = given.kind == Comm::Kind::fortran ? MPI_Comm_f2c(static_cast<MPI_Fint>(given.handle))
                                                          : (MPI_Comm)given.handle;  // NOLINT: a pointer or an int
    require(original != MPI_COMM_NULL && original != MPI_Comm{}, "the communicator is null");
    check(MPI_Comm_dup(original, &comm_));
    check(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(comm_, &layout_.rank));
    check(MPI_Comm_size(comm_, &layout_.size));

    MPI_Comm host = MPI_COMM_NULL;
    check(MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host));
    check(MPI_Comm_rank(host, &layout_.localRank));
    check(MPI_Comm_size(host, &layout_.localSize));
    check(MPI_Comm_free(&host));

    check(MPI_Type_contiguous(sizeof(Ballot), MPI_BYTE, &ballotType_));
    check(MPI_Type_commit(&ballotType_));
    check(MPI_Op_create(combineBallots, /*commute=*/1, &combine_));
  }

  ~MpiPeers() override {
    if (abandoned_ || allAreAbandoned() || !mpiIsRunning()) return;
    MPI_Op_free(&combine_);
    MPI_Type_free(&ballotType_);
    MPI_Comm_free(&comm_);
  }

  MpiPeers(const MpiPeers&) = delete;
  MpiPeers& operator=(const MpiPeers&) = delete;

  RankLayout layout() const override { return layout_; }

  Comm handle() const override {
    throwIfAbandoned();
    return comm_;
  }

  /// The non-blocking consensus of Hoefler, Siebert and Lumsdaine (2010). A synchronous send ends once its receiver has
  /// taken it up, and a rank joins the reduction once all of its sends have ended. So when the reduction ends, every
  /// letter has been taken up.
  Letters vote(Ballot& ballot, Letters mail) override {
    if (layout_.size == 1) return {};
    const auto buffers = std::make_shared<VoteBuffers>(VoteBuffers{.ballot = ballot, .outgoing = std::move(mail)});
    const int tag = votes_++ % 2 == 0 ? kEvenLetter : kOddLetter;
    operate(buffers, [&] {
      if (ballot.anyFailed()) raiseAlarm();
      for (const auto& [to, letter] : buffers->outgoing) {
        inPieces(std::ssize(letter), [&, &to = to, &letter = letter](std::int64_t start, int bytes) {
          check(MPI_Issend(letter.data() + start, bytes, MPI_BYTE, to, tag, comm_, &sends_.emplace_back()));
        });
      }
      const auto whileListening = [&](std::span<MPI_Request> requests) {
        await([&] {
          if (areDone(requests)) return true;
          receiveLetters(tag, *buffers);
          passOnAlarm();
          return false;
        });
      };
      whileListening(sends_);
      MPI_Request reduction = start(MPI_Iallreduce, MPI_IN_PLACE, &buffers->ballot, 1, ballotType_, combine_);
      whileListening({&reduction, 1});
      if (buffers->ballot.anyFailed()) endAlarm();
      awaitTransfers();
    });

    ballot = buffers->ballot;
    if (ballot.anyFailed()) return {};
    if (buffers->lostLetter) throw std::bad_alloc();
    Letters letters;
    for (auto& [from, piece] : buffers->incoming) {
      Communicator::Bytes& letter = letters[from];
      if (letter.empty()) {
        letter = std::move(piece);
      } else {
        letter.insert(letter.end(), piece.begin(), piece.end());
      }
    }
    return letters;
  }

  bool isAlarmed() override {
    operate(nullptr, [&] { passOnAlarm(); });
    return alarmed_;
  }

  void allReduce(Block& values, Scalar type, Reduction reduction) override {
    MPI_Op operation = reduction == Reduction::sum ? MPI_SUM : reduction == Reduction::min ? MPI_MIN : MPI_MAX;
    MPI_Datatype datatype = type == Scalar::int64 ? MPI_INT64_T : MPI_DOUBLE;
    const int count = narrow(values->size() / sizeOf(type));
    runCollective(values, MPI_Iallreduce, MPI_IN_PLACE, values->data(), count, datatype, operation);
  }

  void allGather(Block& all) override {
    runCollective(all, MPI_Iallgather, MPI_IN_PLACE, 0, MPI_BYTE, all->data(), narrow(all->size() / layout_.size),
                  MPI_BYTE);
  }

  void allGatherUneven(Block& all, std::span<const std::int64_t> offsets) override {
    struct Buffers {
      Block all;
      std::vector<int> starts;
      std::vector<int> sizes;
    };
    const auto buffers = std::make_shared<Buffers>(Buffers{.all = all});
    for (int rank = 0; rank < layout_.size; ++rank) {
      buffers->starts.push_back(narrow(offsets[rank]));
      buffers->sizes.push_back(narrow(offsets[rank + 1] - offsets[rank]));
    }
    runCollective(buffers, MPI_Iallgatherv, MPI_IN_PLACE, 0, MPI_BYTE, all->data(), buffers->sizes.data(),
                  buffers->starts.data(), MPI_BYTE);
  }

  void broadcast(Block& data, int root) override {
    runCollective(data, MPI_Ibcast, data->data(), narrow(data->size()), MPI_BYTE, root);
  }

  void exchange(std::span<const Send> sends, std::span<const Receive> receives, const Vote& vote,
                const Copier& /*copy*/) override {
    if (std::isinf(timeout)) {
      vote({});
      return transfer(sends, receives, nullptr);
    }
    // A transfer that has begun cannot be cancelled, and after a timeout the caller will free its memory.
    const auto copies = std::make_shared<ExchangeBuffers>(ExchangeBuffers{Staging(sends), Staging(receives)});
    for (std::size_t i = 0; i < sends.size(); ++i) std::memcpy(copies->outgoing.data(i), sends[i].data, sends[i].bytes);
    vote({});
    transfer(copies->outgoing.transfers(), copies->incoming.transfers(), copies);
    for (std::size_t i = 0; i < receives.size(); ++i) {
      std::memcpy(receives[i].data, copies->incoming.data(i), receives[i].bytes);
    }
  }

 private:
  void throwIfAbandoned() const {
    if (abandoned_) throw Error(*abandoned_);
    if (allAreAbandoned()) fail(ErrorCode::communication, "a rank did not answer on another communicator");
  }

  /// Runs `work`, which starts requests on `buffers` and waits for them. If it fails, the requests may stay live, so
  /// the buffers are never freed and this communicator is never used again.
  template <class Work>
  void operate(const std::shared_ptr<void>& buffers, Work work) {
    throwIfAbandoned();
    try {
      work();
    } catch (...) {
      abandoned_ = errorOf(std::current_exception());
      anyMpiAbandoned = true;
      for (MPI_Request& request : receives_) {
        if (request != MPI_REQUEST_NULL) MPI_Cancel(&request);
      }
      keepForever(buffers);
      throw;
    }
  }

  template <class Start, class... Arguments>
  MPI_Request start(Start collective, Arguments... arguments) {
    MPI_Request request = MPI_REQUEST_NULL;
    check(collective(arguments..., comm_, &request));
    ++traffic.collectives;
    return request;
  }

  template <class Start, class... Arguments>
  void runCollective(const std::shared_ptr<void>& buffers, Start collective, Arguments... arguments) {
    operate(buffers, [&] {
      MPI_Request request = start(collective, arguments...);
      await([&] { return areDone({&request, 1}); });
    });
  }

  template <class IsDone>
  void await(IsDone isDone) const {
    for (const double deadline = MPI_Wtime() + timeout; !isDone();) {
      if (MPI_Wtime() > deadline) throw timeoutError(timeout);
    }
  }

  void awaitTransfers() {
    await([&] { return areDone(receives_) && areDone(sends_); });
    sends_.clear();
    receives_.clear();
  }

  void transfer(std::span<const Send> sends, std::span<const Receive> receives, const std::shared_ptr<void>& buffers) {
    operate(buffers, [&] {
      for (const Receive& receive : receives) {
        inPieces(receive.bytes, [&](std::int64_t start, int bytes) {
          check(MPI_Irecv(static_cast<std::byte*>(receive.data) + start, bytes, MPI_BYTE, receive.rank, kBulk, comm_,
                          &receives_.emplace_back()));
        });
      }
      // Each rank starts with the ranks after it, so that no rank is everyone's first.
      for (const bool later : {true, false}) {
        for (const Send& send : sends) {
          if ((send.rank > layout_.rank) != later) continue;
          inPieces(send.bytes, [&](std::int64_t start, int bytes) {
            check(MPI_Isend(static_cast<const std::byte*>(send.data) + start, bytes, MPI_BYTE, send.rank, kBulk, comm_,
                            &sends_.emplace_back()));
          });
        }
      }
      awaitTransfers();
    });
  }

  /// Nothing at all is one empty piece.
  template <class Post>
  void inPieces(std::int64_t bytes, Post post) const {
    for (std::int64_t start = 0; start == 0 || start < bytes; start += piece_) {
      post(start, static_cast<int>(std::min(piece_, bytes - start)));
    }
  }

  void receiveLetters(int tag, VoteBuffers& buffers) {
    while (true) {
      int found = 0;
      int bytes = 0;
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      check(MPI_Improbe(MPI_ANY_SOURCE, tag, comm_, &found, &message, &status));
      if (found == 0) return;
      check(MPI_Get_count(&status, MPI_BYTE, &bytes));
      try {
        auto& [from, piece] = buffers.incoming.emplace_back(status.MPI_SOURCE, bytes);
        check(MPI_Imrecv(piece.data(), bytes, MPI_BYTE, &message, &receives_.emplace_back()));
      } catch (const std::bad_alloc&) {
        // The sender is waiting, so the letter must be taken. MPI reports that it was cut short.
        buffers.lostLetter = true;
        MPI_Mrecv(nullptr, 0, MPI_BYTE, &message, MPI_STATUS_IGNORE);
      }
    }
  }

  /// An alarm spreads along a binary tree of the ranks, from a rank that has failed to those that are waiting for
  /// something other than a vote. By the end of the vote that follows, one has passed each way along every edge.
  template <class Visit>
  void forEachTreeNeighbour(Visit visit) const {
    const int me = layout_.rank;
    if (me > 0) visit((me - 1) / 2);
    for (const int child : {2 * me + 1, 2 * me + 2}) {
      if (child < layout_.size) visit(child);
    }
  }

  void raiseAlarm() {
    if (std::exchange(alarmed_, true)) return;
    forEachTreeNeighbour(
        [&](int to) { check(MPI_Isend(nullptr, 0, MPI_BYTE, to, kAlarm, comm_, &alarms_.emplace_back())); });
  }

  void passOnAlarm() {
    int found = 0;
    if (!alarmed_) check(MPI_Iprobe(MPI_ANY_SOURCE, kAlarm, comm_, &found, MPI_STATUS_IGNORE));
    if (found != 0) raiseAlarm();
  }

  void endAlarm() {
    raiseAlarm();
    forEachTreeNeighbour(
        [&](int from) { check(MPI_Irecv(nullptr, 0, MPI_BYTE, from, kAlarm, comm_, &receives_.emplace_back())); });
    await([&] { return areDone(alarms_); });
    alarms_.clear();
    alarmed_ = false;
  }

  std::int64_t piece_ = static_cast<std::int64_t>(
      std::clamp<double>(environmentNumber("KITH_MAX_MESSAGE_BYTES", kLargestPiece), 1, kLargestPiece));
  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Datatype ballotType_ = MPI_DATATYPE_NULL;
  MPI_Op combine_ = MPI_OP_NULL;
  RankLayout layout_;
  std::uint64_t votes_ = 0;
  std::vector<MPI_Request> sends_;
  std::vector<MPI_Request> receives_;
  std::vector<MPI_Request> alarms_;
  bool alarmed_ = false;
  std::optional<Error> abandoned_;  ///< Why.
};

}  // namespace

std::unique_ptr<Communicator::Peers> connectMpi(Comm comm) { return std::make_unique<MpiPeers>(comm); }

std::string mpiVersion() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string version = text.data();
  return version.substr(0, version.find_first_of(",\n"));
}

}  // namespace kith::comm
