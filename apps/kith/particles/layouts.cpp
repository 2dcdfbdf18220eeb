// Both compact layouts are a recursive bisection: bricks of the coordinates, and a curve of the Morton key alone.
#include "particles/layouts.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "io/arrays/host_arrays.hpp"
#include "particles/random.hpp"

namespace kith::cli {
namespace {

constexpr std::int64_t kMostSamples = 1 << 23;
constexpr std::int64_t kMostSamplesOfRank = 1 << 16;

/// What a point is divided by.
using Key = std::array<double, max_dimensions>;

/// Gives the key of each of this rank's points.
class Keys {
 public:
  /// Collective.
  Keys(comm::Communicator& ranks, const Array& positions, Layout layout)
      : positions_(positions),
        dimensions_(static_cast<int>(positions.columns())),
        onCurve_(layout == Layout::curve),
        bits_(std::numeric_limits<double>::digits / dimensions_),
        ranges_(io::rangesOf(ranks, positions)) {
    for (int axis = 0; axis < dimensions_; ++axis) side_ = std::max(side_, ranges_.high[axis] - ranges_.low[axis]);
    for (std::size_t byte = 0; byte < spread_.size(); ++byte) {
      for (int bit = 0; bit < 8; ++bit) spread_[byte] |= (byte >> bit & 1U) << bit * dimensions_;
    }
  }

  int width() const { return onCurve_ ? 1 : dimensions_; }

  Key operator()(std::int64_t row) const {
    Key position{};
    io::visitReals(positions_, [&](auto coordinates) {
      std::copy_n(coordinates.begin() + row * dimensions_, dimensions_, position.begin());
    });
    return onCurve_ ? Key{mortonKey(position)} : position;
  }

 private:
  /// It has no more bits than a double holds exactly.
  double mortonKey(const Key& position) const {
    const auto cells = static_cast<double>(std::uint64_t{1} << bits_);
    std::uint64_t key = 0;
    for (int axis = 0; axis < dimensions_; ++axis) {
      const double along = (position[axis] - ranges_.low[axis]) / side_;
      const auto cell = static_cast<std::uint64_t>(std::min(cells - 1, along * cells));
      for (int bit = 0; bit < bits_; bit += 8) key |= spread_[cell >> bit & 255U] << (bit * dimensions_ + axis);
    }
    return static_cast<double>(key);
  }

  const Array& positions_;
  int dimensions_;
  bool onCurve_;
  int bits_;  ///< Of a Morton key, for each axis.
  io::Ranges ranges_;
  double side_ = std::numeric_limits<double>::min();  ///< Of the cube that holds all points.
  std::array<std::uint64_t, 256> spread_{};           ///< The bits of each byte, set `dimensions_` apart.
};

/// Divides the points of a range of ranks between its halves. A list of them has each at the upper half's first rank.
struct Cut {
  std::int64_t axis = 0;
  double value = 0;
  double ties_below = 0;  ///< The share of the points on the cut that go to the lower half.

  bool isBelow(const double* key, Random& random) const {
    return key[axis] == value ? random.uniform() < ties_below : key[axis] < value;
  }
};

/// The cut across the longest side that has `share` of the sample below it. The sample has `width` values a point.
Cut cutAt(const std::vector<double>& sample, int width, double share) {
  const std::int64_t count = std::ssize(sample) / width;
  if (count == 0) return {};
  Cut cut;
  double longest = 0;
  for (int axis = 0; axis < width; ++axis) {
    double low = sample[axis];
    double high = low;
    for (std::int64_t i = 0; i < count; ++i) {
      low = std::min(low, sample[i * width + axis]);
      high = std::max(high, sample[i * width + axis]);
    }
    if (high - low > longest) cut.axis = axis;
    longest = std::max(longest, high - low);
  }

  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = sample[i * width + cut.axis];
  const auto middle = values.begin() + static_cast<std::int64_t>(share * static_cast<double>(count));
  std::ranges::nth_element(values, middle);
  cut.value = *middle;
  const auto below = static_cast<double>(std::count(values.begin(), middle, cut.value));
  cut.ties_below = below / (below + static_cast<double>(std::count(middle, values.end(), cut.value)));
  return cut;
}

/// Sets the cuts that divide `sample` evenly among as many ranks as `cuts` has entries.
void bisect(std::vector<double> sample, int width, std::span<Cut> cuts, Random& random) {
  if (cuts.size() < 2) return;
  const std::size_t middle = cuts.size() / 2;
  const Cut& cut = cuts[middle] = cutAt(sample, width, static_cast<double>(middle) / static_cast<double>(cuts.size()));
  std::vector<double> upper;
  upper.reserve(sample.size());
  auto lowerEnd = sample.begin();
  for (auto key = sample.begin(); key != sample.end(); key += width) {
    const bool below = cut.isBelow(&*key, random);
    for (int axis = 0; axis < width; ++axis) {
      if (below) *lowerEnd++ = key[axis];
      if (!below) upper.push_back(key[axis]);
    }
  }
  sample.erase(lowerEnd, sample.end());
  bisect(std::move(sample), width, cuts.first(middle), random);
  bisect(std::move(upper), width, cuts.subspan(middle), random);
}

int rankOf(const Key& key, std::span<const Cut> cuts, Random& random) {
  std::size_t first = 0;
  for (std::size_t count = cuts.size(); count > 1;) {
    const std::size_t middle = count / 2;
    const bool below = cuts[first + middle].isBelow(key.data(), random);
    first += below ? 0 : middle;
    count = below ? middle : count - middle;
  }
  return static_cast<int>(first);
}

/// The first rank finds the cuts from a sample of every rank's `count` points. Collective.
std::vector<Cut> findCuts(comm::Communicator& ranks, const Keys& keys, std::int64_t count, Random& random) {
  const std::int64_t taken = std::min({count, kMostSamplesOfRank, kMostSamples / ranks.size()});
  comm::Mail<double> mail;
  for (std::int64_t i = 0; i < taken; ++i) {
    // One point at random from each stretch, since a fixed stride could fall in step with a lattice.
    const std::int64_t first = count * i / taken;
    const std::int64_t stretch = count * (i + 1) / taken - first;
    const Key key = keys(first + static_cast<std::int64_t>(random.uniform() * static_cast<double>(stretch)));
    mail[0].insert(mail[0].end(), key.begin(), key.begin() + keys.width());
  }
  std::vector<double> sample;
  for (const auto& [rank, part] : ranks.deliver(mail)) sample.insert(sample.end(), part.begin(), part.end());
  std::vector<Cut> cuts(ranks.rank() == 0 ? ranks.size() : 0);
  bisect(std::move(sample), keys.width(), cuts, random);
  return ranks.allGatherUneven<Cut>(cuts);
}

/// Sends each row to its rank, and returns the rows that came. Collective.
Array sendRows(comm::Communicator& ranks, const Array& rows, const std::vector<int>& rankOfRow) {
  const auto rowBytes = static_cast<std::int64_t>(rows.columns() * sizeOf(rows.type()));
  std::vector<std::vector<std::byte>> outgoing(ranks.size());
  const auto* row = static_cast<const std::byte*>(rows.data());
  for (const int rank : rankOfRow) {
    outgoing[rank].insert(outgoing[rank].end(), row, row + rowBytes);
    row += rowBytes;
  }

  comm::Mail<std::int64_t> sizes;
  std::vector<comm::Send> sends;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (outgoing[rank].empty()) continue;
    sizes[rank] = {std::ssize(outgoing[rank])};
    sends.push_back({rank, outgoing[rank].data(), std::ssize(outgoing[rank])});
  }
  sizes = ranks.deliver(sizes);

  std::int64_t bytes = 0;
  for (const auto& [rank, size] : sizes) bytes += size.front();
  Array received = io::hostArray(bytes / rowBytes, rows.columns(), rows.type());
  std::vector<comm::Receive> receives;
  auto* place = static_cast<std::byte*>(received.data());
  for (const auto& [rank, size] : sizes) {
    receives.push_back({rank, place, size.front()});
    place += size.front();
  }
  ranks.exchange(sends, receives);
  return received;
}

}  // namespace

std::vector<std::pair<std::string, Layout>> layoutNames() {
  return {{"scattered", Layout::scattered}, {"bricks", Layout::bricks}, {"curve", Layout::curve}};
}

std::string nameOf(Layout layout) { return layoutNames().at(static_cast<std::size_t>(layout)).first; }

Array layOut(comm::Communicator& ranks, const Array& positions, Layout layout, const Array& rows) {
  if (layout == Layout::scattered || ranks.size() == 1) return rows;
  const Keys keys(ranks, positions, layout);
  Random random(~std::uint64_t{0} / 3, ranks.rank());  // a seed that is unlikely to have made the points
  const std::vector<Cut> cuts = findCuts(ranks, keys, positions.rows(), random);
  std::vector<int> rankOfRow(positions.rows());
  for (std::int64_t row = 0; row < positions.rows(); ++row) rankOfRow[row] = rankOf(keys(row), cuts, random);
  return sendRows(ranks, rows, rankOfRow);
}

}  // namespace kith::cli
