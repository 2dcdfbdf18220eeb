// Neighbours and pairs as Python's own lists, sets and dictionaries, which SciPy's interface gives. Making these takes
// longer than the search, so it is not left to Python code.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "convert.hpp"

namespace kith::python {
namespace {

template <class T>
using Column = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// The rows of "domain/range/close_pairs.hpp": i, j, and in a third column the bits of the distance.
template <nb::ssize_t Columns>
using Pairs = nb::ndarray<const std::int64_t, nb::shape<-1, Columns>, nb::c_contig, nb::device::cpu>;

/// Takes over the result of a call to Python, which is null if that failed.
nb::object take(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

/// Long lists are sorted a byte at a time, which is several times as fast as comparing. No index is negative.
void sortIndices(std::span<std::int32_t> indices, std::vector<std::int32_t>& spare) {
  constexpr std::size_t kShortestForRadix = 48;
  if (indices.size() < kShortestForRadix) return std::sort(indices.begin(), indices.end());
  const int bits = std::bit_width(static_cast<std::uint32_t>(std::ranges::max(indices)));
  for (int shift = 0; shift < bits; shift += 8) {
    std::array<std::uint32_t, 256> next{};
    for (const std::int32_t index : indices) ++next[index >> shift & 255];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    spare.assign(indices.begin(), indices.end());
    for (const std::int32_t index : spare) indices[next[index >> shift & 255]++] = index;
  }
}

/// Sorts each stretch of `indices` in place, and gives a list of it.
nb::object makeLists(std::span<const std::int64_t> offsets, std::span<std::int32_t> indices) {
  const Py_ssize_t rows = std::ssize(offsets) - 1;
  nb::object lists = take(PyList_New(rows));
  std::vector<std::int32_t> spare;
  for (Py_ssize_t row = 0; row < rows; ++row) {
    const auto own = indices.subspan(offsets[row], offsets[row + 1] - offsets[row]);
    sortIndices(own, spare);
    nb::object list = take(PyList_New(std::ssize(own)));
    for (Py_ssize_t i = 0; i < std::ssize(own); ++i)
      PyList_SetItem(list.ptr(), i, take(PyLong_FromLong(own[i])).release().ptr());
    PyList_SetItem(lists.ptr(), row, list.release().ptr());
  }
  return lists;
}

nb::object sortedLists(const Column<const std::int64_t>& offsets, const Column<std::int32_t>& indices) {
  const std::span starts(offsets.data(), offsets.size());
  const std::span all(indices.data(), indices.size());
  if (starts.empty() || starts.front() != 0 || starts.back() != std::ssize(all) || !std::ranges::is_sorted(starts))
    throw nb::value_error("the offsets do not divide the indices");
  return makeLists(starts, all);
}

/// For each i below `count`, the ascending list of the j that it pairs with.
nb::object listsOfPairs(const Pairs<2>& pairs, std::size_t count) {
  const auto rows = pairs.view();
  std::vector<std::int64_t> offsets(count + 1);
  for (std::size_t row = 0; row < rows.shape(0); ++row) ++offsets.at(rows(row, 0));
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  // Filling each list from its end turns the offset of its end into that of its start.
  std::vector<std::int32_t> indices(rows.shape(0));
  for (std::size_t row = 0; row < rows.shape(0); ++row)
    indices[--offsets[rows(row, 0)]] = static_cast<std::int32_t>(rows(row, 1));
  return makeLists(offsets, indices);
}

/// Makes the tuples (i, j). Pairs come in the order of the tree, so most can share the integers of a recent one.
class Keys {
 public:
  nb::object of(std::int64_t i, std::int64_t j) {
    const nb::object first = integer(i);
    const nb::object second = integer(j);
    nb::object key = take(PyTuple_Pack(2, first.ptr(), second.ptr()));
    // It can be in no cycle, which the garbage collector would otherwise visit it to find out.
    PyObject_GC_UnTrack(key.ptr());
    return key;
  }

 private:
  struct Recent {
    std::int64_t value = 0;
    nb::object object;
  };

  nb::object integer(std::int64_t value) {
    Recent& recent = recent_[static_cast<std::size_t>(value) % recent_.size()];
    if (!recent.object.is_valid() || recent.value != value) recent = {value, take(PyLong_FromLongLong(value))};
    return recent.object;
  }

  std::array<Recent, 1024> recent_;
};

nb::set setOfPairs(const Pairs<2>& pairs) {
  const auto rows = pairs.view();
  Keys keys;
  nb::set all;
  for (std::size_t row = 0; row < rows.shape(0); ++row) all.add(keys.of(rows(row, 0), rows(row, 1)));
  return all;
}

nb::dict distancesByPair(const Pairs<3>& pairs) {
  const auto rows = pairs.view();
  Keys keys;
  nb::dict all;
  for (std::size_t row = 0; row < rows.shape(0); ++row)
    all[keys.of(rows(row, 0), rows(row, 1))] = nb::float_(std::bit_cast<double>(rows(row, 2)));
  return all;
}

}  // namespace

void bindContainers(nb::module_& module) {
  module.def("sorted_lists", sortedLists);
  module.def("lists_of_pairs", listsOfPairs);
  module.def("set_of_pairs", setOfPairs);
  module.def("distances_by_pair", distancesByPair);
}

}  // namespace kith::python
