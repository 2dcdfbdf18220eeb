// Turns the edges of a spanning tree into SciPy's linkage matrix.
#include "convert.hpp"
#include "support/disjoint_sets.hpp"
#include "support/require.hpp"

namespace kith::python {
namespace {

using Ends = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Matrix = nb::ndarray<double, nb::shape<-1, 4>, nb::c_contig, nb::device::cpu>;

/// Fills all columns but that of the lengths. Points are numbered from 0, and each row makes the next cluster.
void fillLinkage(const Ends& first, const Ends& second, const Matrix& matrix) {
  const auto edges = static_cast<std::int64_t>(matrix.shape(0));
  require(first.size() == matrix.shape(0) && second.size() == matrix.shape(0), "i, j and length differ in size");
  const std::int64_t points = edges + 1;
  DisjointSets<std::int64_t> clusters(points + edges);
  const auto clusterOf = [&](std::int64_t at) {
    require(at >= 0 && at < points, "a tree of {} edges has no point {}", edges, at);
    return clusters.rootOf(at);
  };
  const auto sizeOf = [&](std::int64_t cluster) { return cluster < points ? 1 : matrix(cluster - points, 3); };
  for (std::int64_t row = 0; row < edges; ++row) {
    const std::int64_t a = clusterOf(first(row));
    const std::int64_t b = clusterOf(second(row));
    require(a != b, "edge {} closes a loop, so these edges are no tree", row);
    clusters.attach(a, points + row);
    clusters.attach(b, points + row);
    matrix(row, 0) = static_cast<double>(std::min(a, b));
    matrix(row, 1) = static_cast<double>(std::max(a, b));
    matrix(row, 3) = sizeOf(a) + sizeOf(b);
  }
}

}  // namespace

void bindLinkage(nb::module_& module) { module.def("fill_linkage", fillLinkage); }

}  // namespace kith::python
