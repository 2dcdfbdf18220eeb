#pragma once

#include "kith/queries.hpp"
#include "tests/support/oracle.hpp"

namespace kith::test {

/// The bins of pairs in (r_p, pi) or (s, mu), by the definitions in docs/pair-counts.md, to the bit.
class SightOracle {
 public:
  /// The arguments must outlive it.
  SightOracle(const Oracle& oracle, const Cloud& cloud, const PairOptions& options);

  std::int64_t size() const { return (std::ssize(first_) - 1) * (std::ssize(second_) - 1); }

  /// The bin of `query` with each of the first `count` points, or -1.
  std::vector<std::int64_t> binsOf(std::span<const double> query, std::int64_t count) const;

 private:
  template <class Real>
  std::int64_t binOf(const double* a, const double* b) const;

  const Oracle& oracle_;
  const Cloud& cloud_;
  const PairOptions& options_;
  std::vector<double> first_;  ///< Squared edges.
  std::vector<double> second_;
};

}  // namespace kith::test
