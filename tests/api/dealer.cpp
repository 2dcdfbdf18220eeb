#include "tests/api/dealer.hpp"

namespace kith::test {
namespace {

/// Calls `work` with a zero of the C++ type for `type`.
template <class Work>
auto withType(Scalar type, Work work) {
  if (type == Scalar::float32) return work(float{});
  if (type == Scalar::float64) return work(double{});
  return type == Scalar::int32 ? work(std::int32_t{}) : work(std::int64_t{});
}

template <class To>
std::vector<To> valuesOf(const Array& array) {
  return withType(array.type(),
                  [&]<class T>(T) { return std::vector<To>(array.as<T>().begin(), array.as<T>().end()); });
}

}  // namespace

Dealer::Share Dealer::shareOf(std::int64_t total) const {
  const int ranks = layout_.context.ranks();
  Integers starts{0};
  for (int rank = 0; rank < ranks; ++rank) {
    std::int64_t weight = 1;
    if (layout_.split == Split::ragged) weight = rank % 3 == 1 ? 0 : 1 + rank * rank;
    if (layout_.split == Split::last) weight = rank == ranks - 1 ? 1 : 0;
    starts.push_back(starts.back() + weight);
  }
  const int me = layout_.context.rank();
  return {total * starts[me] / starts[ranks], total * starts[me + 1] / starts[ranks]};
}

template <class T, class From>
Array Dealer::keep(const std::vector<From>& whole, int width) {
  const Share share = shareOf(std::ssize(whole) / width);
  const auto values =
      std::make_shared<std::vector<T>>(whole.begin() + share.begin * width, whole.begin() + share.end * width);
  const Array host({values, values->data()}, share.size(), width, scalar_of<T>, Memory::host);
  return kept_.emplace_back(layout_.memory == Memory::host ? host : layout_.context.copy(host, layout_.memory));
}

Field Dealer::field(const Reals& values, Scalar type, int width) {
  return withType(type, [&]<class T>(T) { return keep<T>(values, width).field(); });
}

Field Dealer::ids(const Cloud& cloud) { return cloud.ids.empty() ? Field{} : keep<std::int64_t>(cloud.ids, 1).field(); }

Points Dealer::points(const Cloud& cloud) {
  const Field rows = field(cloud.coordinates, cloud.space.type, cloud.space.dimensions);
  if (rows.type == Scalar::float32) {
    return Points::interleaved(static_cast<const float*>(rows.data), rows.count, rows.width, rows.memory);
  }
  return Points::interleaved(static_cast<const double*>(rows.data), rows.count, rows.width, rows.memory);
}

Reals Dealer::reals(const Array& result) {
  EXPECT_EQ(result.memory(), layout_.memory);
  return valuesOf<double>(onHost(result));
}

Integers Dealer::integers(const Array& result) {
  EXPECT_EQ(result.memory(), layout_.memory);
  return valuesOf<std::int64_t>(onHost(result));
}

}  // namespace kith::test
