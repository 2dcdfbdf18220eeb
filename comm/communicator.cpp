#include "comm/communicator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <new>
#include <numeric>
#include <thread>
#include <utility>

#include "comm/peers.hpp"
#include "support/environment.hpp"
#include "support/require.hpp"

namespace kith::comm {
namespace {

using Clock = std::chrono::steady_clock;

/// An error that every rank of `source` is throwing, so that the guards it passes need not share it again.
class AgreedError : public Error {
 public:
  AgreedError(const Error& error, const Communicator* agreedOn) : Error(error), source(agreedOn) {}
  const Communicator* source;
};

class SingleProcess final : public Communicator::Peers {
 public:
  RankLayout layout() const override { return {}; }
  Comm handle() const override { return {}; }
  Letters vote(Ballot&, Letters) override { return {}; }
  bool isAlarmed() override { return false; }
  void allReduce(Block&, Scalar, Reduction) override {}
  void allGather(Block&) override {}
  void allGatherUneven(Block&, std::span<const std::int64_t>) override {}
  void broadcast(Block&, int) override {}
  void exchange(std::span<const Send>, std::span<const Receive>, const Vote&, const Copier&) override {}
};

std::unique_ptr<Communicator::Peers> connect(Comm comm) {
  if (comm.kind == Comm::Kind::none) return std::make_unique<SingleProcess>();
  if (comm.kind == Comm::Kind::threads) return connectThreads(comm);
#if KITH_HAS_MPI
  return connectMpi(comm);
#else
  fail(ErrorCode::unavailable, "a communicator was given, but this Kith was built without MPI; rebuild it with MPI");
#endif
}

/// A block of `size` bytes that holds `bytes` from `start` on.
Block blockWith(std::span<const std::byte> bytes, std::size_t size, std::size_t start = 0) {
  auto block = std::make_shared<Communicator::Bytes>(size);
  std::ranges::copy(bytes, block->data() + start);
  return block;
}

std::string textOf(const Block& block, std::size_t start, std::size_t end) {
  return {reinterpret_cast<const char*>(block->data()) + start, end - start};
}

Error broadcastError(Communicator::Peers& peers, const std::optional<Error>& mine, int root) {
  const std::string_view message = peers.layout().rank == root && mine ? mine->what() : "";
  std::array<std::size_t, 2> codeAndLength{mine ? static_cast<std::size_t>(mine->code()) : 0, message.size()};
  Block block = blockWith(std::as_bytes(std::span(codeAndLength)), sizeof codeAndLength);
  peers.broadcast(block, root);
  std::memcpy(codeAndLength.data(), block->data(), sizeof codeAndLength);
  const auto [code, length] = codeAndLength;
  block = blockWith(std::as_bytes(std::span(message)), length);
  peers.broadcast(block, root);
  return {static_cast<ErrorCode>(code), textOf(block, 0, length)};
}

/// Turns the bits of a double into an integer that is ordered as the doubles are, and back.
std::int64_t flipIfNegative(std::int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

double secondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

}  // namespace

Error errorOf(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& thrown) {
    return thrown;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::out_of_memory, "out of host memory; use more nodes, or fewer ranks on each"};
  } catch (const std::exception& thrown) {
    return {ErrorCode::internal, thrown.what()};
  } catch (...) {
    return {ErrorCode::internal, "an exception of unknown type was thrown"};
  }
}

Error timeoutError(double seconds) {
  return {ErrorCode::communication, fmt::format("a rank did not answer within {} s (KITH_TIMEOUT sets this)", seconds)};
}

/// Marks the time in which a rank waits for others, or data is on its way. It does not have the turn then.
class Communicator::Waiting {
 public:
  explicit Waiting(Communicator& comm)
      : comm_(comm), counts_(comm.size() > 1 && !std::exchange(comm.waiting_, true)), hadTurn_(comm.passTurn()) {}
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;

  ~Waiting() {
    if (hadTurn_) comm_.peers_->takeTurn();
    if (!counts_) return;
    comm_.waiting_ = false;
    comm_.traffic().secondsWaiting += secondsSince(since_);
  }

 private:
  Communicator& comm_;
  bool counts_;  ///< False inside another wait.
  bool hadTurn_;
  Clock::time_point since_ = Clock::now();
};

Communicator::Working::Working(Communicator& comm) : comm_(comm) {
  ++comm_.guards_;
  const Clock::time_point since = Clock::now();
  tookTurn_ = comm_.peers_->takeTurn();
  if (tookTurn_) comm_.traffic().secondsWaiting += secondsSince(since);
}

Communicator::Working::~Working() {
  --comm_.guards_;
  if (tookTurn_) comm_.passTurn();
}

/// Returns whether this rank had the turn.
bool Communicator::passTurn() {
  if (!peers_->holdsTurn()) return false;
  if (finishTurn_) finishTurn_();
  const Clock::time_point since = Clock::now();
  peers_->passTurn();  // the rank that this wakes may take the core at once
  traffic().secondsWaiting += secondsSince(since);
  return true;
}

Communicator::Communicator(Comm comm) : peers_(connect(comm)), layout_(peers_->layout()) {
  guard([&] { setTimeout(environmentNumber("KITH_TIMEOUT", peers_->timeout)); });
}

Communicator::~Communicator() = default;

Comm Communicator::handle() const { return peers_->handle(); }

std::string Communicator::libraryVersion() {
#if KITH_HAS_MPI
  return mpiVersion();
#else
  return "";
#endif
}

void Communicator::setTimeout(double seconds) { peers_->timeout = seconds; }

double Communicator::timeout() const { return peers_->timeout; }

Traffic& Communicator::traffic() { return peers_->traffic; }

bool Communicator::anyAbandoned() { return anyMpiAbandoned; }

void Communicator::abandonAllTogether() { mpiIsAbandonedTogether = true; }

void Communicator::checkRank(int rank) const {
  if (rank < 0 || rank >= size()) fail(ErrorCode::internal, "a message names rank {} of {}", rank, size());
}

Letters Communicator::voteOrThrow(Letters mail, Votes votes, const std::optional<Error>& failure) {
  if (votes.maxima.size() > Votes::kMostMaxima || votes.sums.size() > Votes::kMostSums) {
    fail(ErrorCode::internal, "{} maxima and {} sums do not fit in a vote", votes.maxima.size(), votes.sums.size());
  }
  Ballot ballot;
  if (failure) ballot.firstFailed = rank();
  std::ranges::copy(votes.maxima, ballot.maxima.begin());
  std::ranges::copy(votes.sums, ballot.sums.begin());

  const Waiting waiting(*this);
  mail = peers_->vote(ballot, std::move(mail));
  if (ballot.anyFailed()) {
    throw AgreedError(broadcastError(*peers_, failure, static_cast<int>(ballot.firstFailed)), this);
  }
  std::copy_n(ballot.maxima.begin(), votes.maxima.size(), votes.maxima.begin());
  std::copy_n(ballot.sums.begin(), votes.sums.size(), votes.sums.begin());
  return mail;
}

void Communicator::vote(Votes votes) { voteOrThrow({}, votes); }

void Communicator::shareFailure(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const AgreedError& agreed) {
    if (agreed.source == this) throw;
  } catch (...) {  // NOLINT(bugprone-empty-catch): every other failure is shared below
  }
  const Error error = errorOf(failure);
  try {
    voteOrThrow({}, {}, error);
  } catch (const AgreedError&) {
    throw;
  } catch (const Error& unheard) {
    // The others cannot be told. That must not hide what went wrong first.
    if (error.code() != ErrorCode::communication) fail(unheard.code(), "{}; then {}", error.what(), unheard.what());
  }
  throw Error(error);
}

void Communicator::awaitTogether(const std::function<bool()>& isDone) {
  const Waiting waiting(*this);
  try {
    while (!isDone()) {
      if (peers_->isAlarmed()) agree();  // throws the failure that raised the alarm
      std::this_thread::yield();
    }
  } catch (...) {
    shareFailure(std::current_exception());
  }
}

Letters Communicator::deliverBytes(Letters mail, Votes votes) {
  auto toSelf = mail.extract(rank());
  for (const auto& [to, letter] : mail) {
    checkRank(to);
    ++traffic().messages;
    traffic().controlBytes += std::ssize(letter);
  }
  mail = voteOrThrow(std::move(mail), votes);
  mail.insert(std::move(toSelf));
  return mail;
}

void Communicator::exchange(std::span<const Send> sends, std::span<const Receive> receives, const Copier& fetch) {
  const std::vector<Send> outgoing = betweenRanks(rank(), sends);
  const std::vector<Receive> incoming = betweenRanks(rank(), receives);
  for (const Send& send : outgoing) checkRank(send.rank);
  for (const Receive& receive : incoming) checkRank(receive.rank);
  copyOnHost(copiesToSelf(rank(), sends, receives));
  traffic().messages += std::ssize(outgoing);
  const Waiting waiting(*this);
  peers_->exchange(outgoing, incoming, [&](Letters mail) { return voteOrThrow(std::move(mail), {}); }, fetch);
}

void Communicator::requireSame(const std::string& settings, Votes votes) {
  if (size() == 1) return;
  const std::span maxima = votes.maxima;
  const auto hash = static_cast<std::int64_t>(std::hash<std::string>{}(settings) >> 1U);
  std::vector extremes{hash, -hash};
  const bool fit = extremes.size() + maxima.size() <= Votes::kMostMaxima;
  if (fit) extremes.insert(extremes.end(), maxima.begin(), maxima.end());
  vote({.maxima = extremes, .sums = votes.sums});
  if (extremes[0] != -extremes[1]) {
    const std::string first = broadcast(settings, 0);
    const auto odd = static_cast<int>(min(settings == first ? size() : rank()));
    const std::string other = broadcast(settings, odd);
    fail(ErrorCode::invalid_argument, "ranks disagree: rank 0 has {}, but rank {} has {}", first, odd, other);
  }
  if (!fit) return allReduce(maxima, Reduction::max);
  std::copy(extremes.begin() + 2, extremes.end(), maxima.begin());
}

void Communicator::allReduce(std::span<std::int64_t> values, Reduction reduction) {
  if (values.size() > (reduction == Reduction::sum ? Votes::kMostSums : Votes::kMostMaxima)) {
    return allReduceMany(std::as_writable_bytes(values), Scalar::int64, reduction);
  }
  if (reduction == Reduction::sum) return vote({.sums = values});
  const std::int64_t flip = reduction == Reduction::min ? -1 : 0;  // min(x) is ~max(~x)
  for (std::int64_t& value : values) value ^= flip;
  vote({.maxima = values});
  for (std::int64_t& value : values) value ^= flip;
}

void Communicator::allReduce(std::span<double> values, Reduction reduction) {
  if (reduction == Reduction::sum) return allReduceMany(std::as_writable_bytes(values), Scalar::float64, reduction);
  std::vector<std::int64_t> keys(values.size());
  std::ranges::transform(values, keys.begin(), [](double x) { return flipIfNegative(std::bit_cast<std::int64_t>(x)); });
  allReduce(keys, reduction);
  std::ranges::transform(keys, values.begin(), [](auto key) { return std::bit_cast<double>(flipIfNegative(key)); });
}

void Communicator::allReduceMany(std::span<std::byte> values, Scalar type, Reduction reduction) {
  if (size() == 1) return;
  Block block = blockWith(values, values.size());
  {
    const Waiting waiting(*this);
    agree();
    peers_->allReduce(block, type, reduction);
  }
  std::ranges::copy(*block, values.begin());
}

Block Communicator::allGatherBytes(std::span<const std::byte> mine) {
  Block all = blockWith(mine, mine.size() * size(), mine.size() * rank());
  const Waiting waiting(*this);
  agree();
  peers_->allGather(all);
  return all;
}

Block Communicator::allGatherUnevenBytes(std::span<const std::byte> mine, std::vector<std::int64_t>& starts) {
  constexpr std::int64_t kNoRoom = -1;
  starts.assign(size() + 1, 0);
  Block counts = blockWith({}, size() * sizeof(std::int64_t));
  const Waiting waiting(*this);
  const std::int64_t total = sum(std::ssize(mine));
  if (total == 0) return blockWith({}, 0);

  // A rank that has no room for the result says so in place of its count, which saves a vote.
  Block all;
  std::int64_t count = std::ssize(mine);
  try {
    all = blockWith({}, total);
  } catch (const std::bad_alloc&) {
    count = kNoRoom;
  }
  std::memcpy(counts->data() + rank() * sizeof count, &count, sizeof count);
  peers_->allGather(counts);
  std::memcpy(starts.data(), counts->data(), counts->size());
  if (std::ranges::count(starts, kNoRoom) > 0) throw std::bad_alloc();

  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::int64_t{0});
  std::ranges::copy(mine, all->begin() + starts[rank()]);
  peers_->allGatherUneven(all, starts);
  return all;
}

std::vector<std::int64_t> Communicator::offsets(std::int64_t count) {
  std::vector<std::int64_t> starts = allGather<std::int64_t>({&count, 1});
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::int64_t{0});
  return starts;
}

std::vector<std::string> Communicator::allGather(const std::string& text) {
  std::vector<std::int64_t> starts;
  const Block all = allGatherUnevenBytes(std::as_bytes(std::span(text)), starts);
  std::vector<std::string> texts(size());
  for (int r = 0; r < size(); ++r) texts[r] = textOf(all, starts[r], starts[r + 1]);
  return texts;
}

std::string Communicator::broadcast(const std::string& bytes, int root) {
  const auto given = std::as_bytes(std::span(bytes)).first(rank() == root ? bytes.size() : 0);
  Block block = blockWith(given, max(std::ssize(given)));
  {
    const Waiting waiting(*this);
    agree();
    peers_->broadcast(block, root);
  }
  return textOf(block, 0, block->size());
}

}  // namespace kith::comm
