#pragma once

#include <vector>

#include "tests/api/session.hpp"
#include "tests/support/cloud.hpp"

namespace kith::test {

/// `ragged` leaves every third rank empty, from rank 1 on. `last` leaves all but the last empty.
enum class Split { even, ragged, last };

struct Layout {
  Split split = Split::even;
  Memory memory = nativeMemory();
  Context context = sharedContext();
};

/// Hands this rank's share of whole arrays to Kith, in the layout's memory, and reads results back.
/// The views that it returns last as long as it does.
class Dealer {
 public:
  struct Share {
    std::int64_t begin;
    std::int64_t end;
    std::int64_t size() const { return end - begin; }
  };

  explicit Dealer(Layout layout = {}) : layout_(std::move(layout)) {}

  const Layout& layout() const { return layout_; }
  Share shareOf(std::int64_t total) const;

  template <class T>
  std::vector<T> mine(const std::vector<T>& whole, std::int64_t width = 1) const {
    const Share share = shareOf(std::ssize(whole) / width);
    return {whole.begin() + share.begin * width, whole.begin() + share.end * width};
  }

  Points points(const Cloud& cloud);
  Field field(const Reals& values, Scalar type = Scalar::float64, int width = 1);
  Field ids(const Cloud& cloud);

  /// The values of a result, which must be in the layout's memory.
  Reals reals(const Array& result);
  Integers integers(const Array& result);

  Array onHost(const Array& array) {
    return array.memory() == Memory::host ? array : layout_.context.copy(array, Memory::host);
  }

 private:
  template <class T, class From>
  Array keep(const std::vector<From>& whole, int width);

  Layout layout_;
  std::vector<Array> kept_;
};

}  // namespace kith::test
