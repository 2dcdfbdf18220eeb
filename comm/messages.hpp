// What ranks pass to each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace kith::comm {

/// Values that ride on a collective, and are replaced by their maxima and sums over all ranks.
struct Votes {
  static constexpr std::size_t kMostMaxima = 47;
  static constexpr std::size_t kMostSums = 16;

  std::span<std::int64_t> maxima = {};
  std::span<std::int64_t> sums = {};
};

/// Letters, by the rank that each goes to or came from.
template <class T>
using Mail = std::map<int, std::vector<T>>;

/// The same bytes, as values of another type.
template <class To, class From>
std::vector<To> recast(const std::vector<From>& from) {
  static_assert(std::is_trivially_copyable_v<To> && std::is_trivially_copyable_v<From>);
  std::vector<To> to(from.size() * sizeof(From) / sizeof(To));
  if (!to.empty()) std::memcpy(static_cast<void*>(to.data()), from.data(), to.size() * sizeof(To));
  return to;
}

template <class To, class From>
Mail<To> recast(const Mail<From>& from) {
  Mail<To> to;
  for (const auto& [rank, letter] : from) to.emplace_hint(to.end(), rank, recast<To>(letter));
  return to;
}

struct Send {
  int rank;
  const void* data;
  std::int64_t bytes;
};

struct Receive {
  int rank;
  void* data;
  std::int64_t bytes;
};

/// A send and the receive that it matches, within one process.
struct Copy {
  void* to;
  const void* from;
  std::int64_t bytes;
};

using Copier = std::function<void(std::span<const Copy>)>;

void copyOnHost(std::span<const Copy> copies);

/// Pairs each send with the receive in the same place. Throws unless they agree in rank and size.
std::vector<Copy> pairUp(std::span<const Send> sends, std::span<const Receive> receives);

/// Pairs the sends to `rank` with the receives from it, in order and without the empty ones.
std::vector<Copy> copiesToSelf(int rank, std::span<const Send> sends, std::span<const Receive> receives);

/// The sends or receives that carry data between `rank` and other ranks.
template <class Transfer>
std::vector<Transfer> betweenRanks(int rank, std::span<const Transfer> transfers) {
  std::vector<Transfer> remote;
  for (const Transfer& transfer : transfers) {
    if (transfer.rank != rank && transfer.bytes > 0) remote.push_back(transfer);
  }
  return remote;
}

/// Stands in for the memory of sends or receives with one block on the host.
template <class Transfer>
class Staging {
 public:
  explicit Staging(std::span<const Transfer> originals) : transfers_(originals.begin(), originals.end()) {
    std::int64_t bytes = 0;
    for (const Transfer& transfer : transfers_) {
      starts_.push_back(bytes);
      bytes += transfer.bytes;
    }
    block_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    for (std::size_t i = 0; i < transfers_.size(); ++i) transfers_[i].data = data(i);
  }

  std::span<const Transfer> transfers() const { return transfers_; }
  std::byte* data(std::size_t transfer) const { return block_.get() + starts_[transfer]; }

 private:
  std::vector<Transfer> transfers_;
  std::vector<std::int64_t> starts_;
  std::unique_ptr<std::byte[]> block_;
};

}  // namespace kith::comm
