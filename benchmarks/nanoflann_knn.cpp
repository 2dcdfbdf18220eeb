// nanoflann behind a C function, for compare.py.
#if __has_include(<nanoflann.hpp>)
#include <cstdint>
#include <nanoflann.hpp>

namespace {

// NOLINTBEGIN(readability-identifier-naming): nanoflann's names
struct Cloud {
  const float* xyz;
  std::size_t count;

  std::size_t kdtree_get_point_count() const { return count; }
  float kdtree_get_pt(std::size_t i, std::size_t axis) const { return xyz[3 * i + axis]; }

  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

extern "C" void nanoflannKnn(const float* xyz, std::size_t count, std::size_t k, float* squares,
                             std::uint32_t* indices) {
  const Cloud cloud{xyz, count};
  const nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<float, Cloud>, Cloud, 3> tree(3, cloud);
#pragma omp parallel for schedule(dynamic, 1024)
  for (std::size_t i = 0; i < count; ++i) tree.knnSearch(xyz + 3 * i, k, indices + i * k, squares + i * k);
}
#endif
