#include "io/arrays/redistribute.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "io/arrays/host_arrays.hpp"
#include "support/interruption.hpp"
#include "support/require.hpp"

namespace kith::io {

Array spreadEvenly(comm::Communicator& world, const std::vector<Array>& lists) {
  return world.underGuard([&] {
    std::vector<std::vector<std::int64_t>> starts;
    std::int64_t total = 0;
    for (const Array& list : lists) total += starts.emplace_back(world.offsets(list.rows())).back();
    const Rows share = shareOf(total, world);
    Array result = hostArray(share.count, lists.at(0).columns(), lists[0].type());

    std::vector<comm::Send> sends;
    std::vector<comm::Receive> receives;
    std::int64_t listStart = 0;
    for (std::size_t i = 0; i < lists.size(); listStart += starts[i++].back()) {
      const auto heldBy = [&](int rank) {
        return Rows{listStart + starts[i][rank], starts[i][rank + 1] - starts[i][rank]};
      };
      const Rows mine = heldBy(world.rank());
      for (int rank = 0; rank < world.size(); ++rank) {
        if (const Rows out = mine.overlap(shareOf(total, rank, world.size())); out.count > 0) {
          const Array rows = rowsOf(lists[i], {out.first - mine.first, out.count});
          sends.push_back({rank, rows.data(), static_cast<std::int64_t>(rows.bytes())});
        }
        if (const Rows in = share.overlap(heldBy(rank)); in.count > 0) {
          const Array rows = rowsOf(result, {in.first - share.first, in.count});
          receives.push_back({rank, rows.data(), static_cast<std::int64_t>(rows.bytes())});
        }
      }
    }
    world.exchange(sends, receives);
    return result;
  });
}

Array firstRows(comm::Communicator& world, std::int64_t count, const std::vector<Array>& lists) {
  const std::vector<std::int64_t> starts = world.offsets(lists.at(0).rows());
  const std::int64_t first = starts[world.rank()];
  std::int64_t columns = 0;
  for (const Array& list : lists) columns += list.columns();
  Array result = hostArray(std::min(count, starts.back()), columns, Scalar::float64);
  const std::int64_t rows = std::min(lists[0].rows(), count - first);
  for (std::int64_t row = 0, to = first * columns; row < rows; ++row) {
    for (const Array& list : lists) {
      visitValues(list, [&](auto values) {
        for (const auto value : values.subspan(row * list.columns(), list.columns())) {
          result.as<double>()[to++] = static_cast<double>(value);
        }
      });
    }
  }
  world.allReduce(result.as<double>(), comm::Reduction::sum);
  return result;
}

RowFetcher::RowFetcher(comm::Communicator& world, std::int64_t total, std::span<const std::int64_t> wanted,
                       std::int64_t blockRows)
    : world_(world), share_(shareOf(total, world)), blockRows_(blockRows), wantedRows_(std::ssize(wanted)) {
  world.underGuard([&] {
    rounds_.resize((shareOf(total, 0, world.size()).count + blockRows - 1) / blockRows);
    std::vector<comm::Mail<std::uint32_t>> requests(rounds_.size());
    for (std::int64_t place = 0; place < wantedRows_; ++place) {
      const std::int64_t row = wanted[place];
      require(row >= 0 && row < total, "there is no row {} among {}", row, total);
      const int holder = ownerOf(row, total, world);
      const std::int64_t inShare = row - shareOf(total, holder, world.size()).first;
      requests[inShare / blockRows][holder].push_back(static_cast<std::uint32_t>(inShare % blockRows));
      rounds_[inShare / blockRows].places[holder].push_back(place);
    }
    for (std::size_t round = 0; round < rounds_.size(); ++round) {
      rounds_[round].asked = world.deliver(std::exchange(requests[round], {}));
    }
  });
}

std::vector<std::byte> RowFetcher::fetch(std::int64_t rowBytes, const Reader& read) const {
  return world_.underGuard([&] {
    std::vector<std::byte> result(wantedRows_ * rowBytes);
    std::vector<std::byte> block;
    std::int64_t blockStart = share_.first;
    for (const Round& round : rounds_) {
      Interruptible::throwIfStopped();
      std::int64_t low = std::numeric_limits<std::int64_t>::max();
      std::int64_t high = -1;
      for (const auto& [rank, rows] : round.asked) {
        const auto [least, most] = std::ranges::minmax(rows);
        low = std::min<std::int64_t>(low, least);
        high = std::max<std::int64_t>(high, most);
      }
      if (high >= 0) {
        block.resize((high + 1 - low) * rowBytes);
        read({blockStart + low, high + 1 - low}, block.data());
      }
      blockStart += blockRows_;

      comm::Mail<std::byte> outgoing;
      std::vector<comm::Send> sends;
      for (const auto& [rank, rows] : round.asked) {
        std::vector<std::byte>& packed = outgoing[rank];
        packed.resize(rows.size() * rowBytes);
        for (std::size_t i = 0; i < rows.size(); ++i) {
          std::memcpy(&packed[i * rowBytes], &block[(rows[i] - low) * rowBytes], rowBytes);
        }
        sends.push_back({rank, packed.data(), std::ssize(packed)});
      }
      comm::Mail<std::byte> incoming;
      std::vector<comm::Receive> receives;
      for (const auto& [rank, places] : round.places) {
        std::vector<std::byte>& packed = incoming[rank];
        packed.resize(places.size() * rowBytes);
        receives.push_back({rank, packed.data(), std::ssize(packed)});
      }
      world_.exchange(sends, receives);
      for (const auto& [rank, places] : round.places) {
        const std::vector<std::byte>& packed = incoming[rank];
        for (std::size_t i = 0; i < places.size(); ++i) {
          std::memcpy(&result[places[i] * rowBytes], &packed[i * rowBytes], rowBytes);
        }
      }
    }
    return result;
  });
}

}  // namespace kith::io
