#include "tests/api/functors.hpp"

#include "kith/sum.hpp"

namespace kith::test {
namespace {

template <class Real>
struct Probe {
  static constexpr int terms = kProbeTerms;
  int dimensions;

  KITH_HOST_DEVICE void operator()(const NeighbourPair<Real>& pair, Real* term) const {
    term[0] = 1;
    term[1] = pair.query[0] * pair.neighbour[1];
    term[2] = pair.separation[0];
    term[3] = pair.separation[dimensions - 1];
    term[4] = pair.square;
    term[5] = pair.neighbour_radius >= 0 ? pair.neighbour_radius : pair.query_radius;
  }
};

}  // namespace

Sums probe(const Tree& tree, const SumOptions& options, Scalar precision) {
  return precision == Scalar::float32 ? sum<float>(tree, options, Probe<float>{tree.dimensions()})
                                      : sum<double, 2>(tree, options, Probe<double>{tree.dimensions()});
}

}  // namespace kith::test
