#pragma once

#include <algorithm>

#include "src/search/sums/sum_search.hpp"

namespace kith::cpu {

/// One query's sums on the CPU. Its neighbours go to the functor in batches, so that the search need not know that.
template <class Real>
class BatchedTotals {
 public:
  using Sum = ReproducibleSum<Real>;

  static i64 scratchBytes(const SumTask<Real>& task) { return task.terms * i64{sizeof(Sum)}; }

  BatchedTotals(const SumTask<Real>& task, u8* scratch) : task_(task), totals_(reinterpret_cast<Sum*>(scratch)) {}

  void start(TreeIndex query, const Point<Real>& /*point*/) {
    query_ = query;
    count_ = 0;
    std::fill_n(totals_, task_.terms, Sum{});
  }

  void add(SumHit<Real> hit) {
    hits_[count_++] = hit;
    if (count_ == kBatch) flush();
  }

  void store(u32 row) {
    if (count_ > 0) flush();
    for (int term = 0; term < task_.terms; ++term) task_.store(row, term, totals_[term]);
  }

 private:
  static constexpr u32 kBatch = 128;

  void flush() {
    task_.addHits(task_, query_, hits_, count_, totals_);
    count_ = 0;
  }

  const SumTask<Real>& task_;
  Sum* totals_;
  TreeIndex query_ = 0;
  u32 count_ = 0;
  SumHit<Real> hits_[kBatch]{};
};

template <class Team, class Real>
using BatchedSumSearch = SumSearch<Team, BatchedTotals<Real>>;

}  // namespace kith::cpu
