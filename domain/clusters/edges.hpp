// The edges of a spanning tree, as they are compared, kept and sorted.
#pragma once

#include "domain/exchange/sample_sort.hpp"
#include "src/search/spanning/edge_task.hpp"

namespace kith::KITH_BACKEND {

/// No two edges are equal in this order, so there is just one minimum spanning tree. An edge is also a record to sort.
struct Edge {
  u64 square;  ///< As `SquareBits`.
  u64 i;       ///< The smaller of the two ids.
  u64 j;

  template <class Real>
  KITH_DEVICE static Edge between(i64 a, i64 b, Real square) {
    return {static_cast<u64>(bitCast<SquareBits<Real>>(square)), static_cast<u64>(lesser(a, b)),
            static_cast<u64>(greater(a, b))};
  }

  /// Comes after all edges.
  KITH_DEVICE static Edge none() { return {~u64{0}, 0, 0}; }
  KITH_DEVICE bool exists() const { return square != ~u64{0}; }

  KITH_HOST_DEVICE bool operator<(const Edge& other) const {
    return square != other.square ? square < other.square : i != other.i ? i < other.i : j < other.j;
  }
};

/// For `sortByKeys`.
struct EdgeKeys {
  const Edge* edges;

  KITH_DEVICE u64 key(i64 item, int word) const {
    return word == 0 ? edges[item].square : word == 1 ? edges[item].i : edges[item].j;
  }
};

/// A list that grows at its end.
class EdgeList {
 public:
  static constexpr int kWords = sizeof(Edge) / sizeof(u64);

  EdgeList(Device& device, i64 expected) : device_(device), words_(device, expected * kWords) {}

  /// Adds `count` edges, which the caller must then write.
  Edge* extend(i64 count) {
    const i64 needed = (size_ + count) * kWords;
    if (needed > words_.size()) words_ = enlarged(device_, words_, size_ * kWords, needed + needed / 8);
    return reinterpret_cast<Edge*>(words_.data()) + std::exchange(size_, size_ + count);
  }

  Records takeRecords() && {
    if (words_.size() != size_ * kWords) words_ = copyOf(device_, words_.data(), size_ * kWords);
    return {std::move(words_), kWords};
  }

 private:
  Device& device_;
  Buffer<u64> words_;
  i64 size_ = 0;
};

inline const Edge* edgesIn(const Records& records) { return reinterpret_cast<const Edge*>(records.words.data()); }

}  // namespace kith::KITH_BACKEND
