// Union-find on the host, where the caller chooses which root goes under which.
#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

namespace kith {

template <class Index>
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), Index{0}); }

  Index rootOf(Index item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }

  void attach(Index root, Index to) { parents_[root] = to; }

 private:
  std::vector<Index> parents_;
};

}  // namespace kith
