#pragma once

#include "domain/runtime.hpp"

namespace kith::KITH_BACKEND {

/// Pairs of labels that belong to one group, as each rank finds them. Labels are below 2^bits.
class LabelGraph {
 public:
  LabelGraph(const Runtime& runtime, int bits) : runtime_(runtime), bits_(bits) {}

  /// Adds pairs, laid end to end. What is kept never exceeds one pair for each distinct label.
  void join(const Buffer<i64>& pairs);

  /// The smallest label that each of `labels` is joined to, through the pairs of all ranks. Empties the graph.
  /// Collective.
  Buffer<i64> resolve(Buffer<i64> labels);

 private:
  const Runtime& runtime_;
  int bits_;
  Buffer<i64> pairs_;  ///< Each label, then the smallest that this rank knows it to be joined to.
};

}  // namespace kith::KITH_BACKEND
