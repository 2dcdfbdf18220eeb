#include "domain/exchange/direct_exchange.hpp"

#include "domain/input/checks.hpp"

namespace kith::KITH_BACKEND {
namespace {

Segments segmentsOfSorted(Device& device, const Buffer<u32>& ranks, int rankCount) {
  if (ranks.empty()) return {};
  if (rankCount == 1) return {{0, 0, ranks.size()}};
  const auto start = [at = ranks.data(), count = ranks.size()]
      KITH_DEVICE(i64 rank) { return firstWhere(count, [=](i64 i) { return at[i] >= rank; }); };
  const std::vector<u32> starts = tabulate<u32>(device, rankCount + 1, start).download();
  Segments segments;
  for (int rank = 0; rank < rankCount; ++rank) {
    if (starts[rank + 1] > starts[rank]) segments.push_back({rank, starts[rank], starts[rank + 1]});
  }
  return segments;
}

Buffer<i64> endsOf(Device& device, const Segments& segments) {
  std::vector<i64> ends;
  for (const Segment& segment : segments) ends.push_back(segment.end);
  return {device, ends};
}

/// The segments of the entries of lists, from those of the lists themselves.
Segments entriesOf(Device& device, Segments lists, const i64* offsets) {
  const Buffer<i64> ends = endsOf(device, lists);
  const std::vector<i64> entryEnds = tabulate<i64>(device, ends.size(), [=, at = ends.data()] KITH_DEVICE(i64 i) {
                                       return offsets[at[i]];
                                     }).download();
  for (std::size_t i = 0; i < lists.size(); ++i) lists[i] = {lists[i].rank, i > 0 ? entryEnds[i - 1] : 0, entryEnds[i]};
  return lists;
}

Buffer<u32> lengthsOf(Device& device, const Buffer<i64>& offsets) {
  return tabulate<u32>(device, offsets.size() - 1,
                       [at = offsets.data()] KITH_DEVICE(i64 i) { return at[i + 1] - at[i]; });
}

void transfer(const Runtime& runtime, const Segments& outgoing, const Segments& incoming,
              std::span<const Cargo> cargo) {
  Statistics& statistics = runtime.monitor.statistics;
  std::vector<comm::Send> sends;
  std::vector<comm::Receive> receives;
  for (const auto& [to, from, rowBytes] : cargo) {
    for (const auto& [rank, begin, end] : outgoing) {
      sends.push_back({rank, static_cast<const u8*>(from) + begin * rowBytes, (end - begin) * rowBytes});
      if (rank != runtime.comm.rank()) statistics.bytes_sent += sends.back().bytes;
    }
    for (const auto& [rank, begin, end] : incoming) {
      receives.push_back({rank, static_cast<u8*>(to) + begin * rowBytes, (end - begin) * rowBytes});
    }
  }
  runtime.transport.exchange(sends, receives);
  if (runtime.comm.size() > 1) ++statistics.exchanges;
}

}  // namespace

DirectExchange::DirectExchange(const Runtime& runtime, Buffer<u32> destinations, comm::Votes votes)
    : runtime_(&runtime) {
  const int ranks = runtime.comm.size();
  checkItemCount(destinations.size());
  sendOrder_ = sortedOrder(runtime.device, destinations, bitWidth(ranks - 1));
  outgoing_ = segmentsOfSorted(runtime.device, destinations, ranks);

  comm::Mail<i64> counts;
  for (const auto& [rank, begin, end] : outgoing_) counts[rank] = {end - begin};
  for (const auto& [rank, count] : runtime.comm.deliver(counts, votes)) {
    incoming_.push_back({rank, received(), received() + count.front()});
  }
}

Buffer<u32> DirectExchange::sources() const {
  const Buffer<Segment> segments(runtime_->device, incoming_);
  return tabulate<u32>(runtime_->device, received(),
                       [at = segments.data(), count = segments.size()] KITH_DEVICE(i64 i) {
                         const Segment* const first = at;
                         return first[firstWhere(count, [=](i64 segment) { return first[segment].end > i; })].rank;
                       });
}

void DirectExchange::forwardSorted(std::span<const Cargo> cargo) const {
  checkItemCount(received());
  transfer(*runtime_, outgoing_, incoming_, cargo);
}

void DirectExchange::backward(void* items, const void* answers, i64 rowBytes) const {
  Device& device = runtime_->device;
  if (runtime_->comm.size() == 1) return device.copy(items, answers, sent() * rowBytes);
  Buffer<u8> sorted(device, sent() * rowBytes);
  transfer(*runtime_, incoming_, outgoing_, {{{sorted.data(), answers, rowBytes}}});
  device.copyRows({items, sorted.data(), sent(), rowBytes, sendOrder_.data()});
}

ListReturn::ListReturn(const DirectExchange& exchange, const Buffer<i64>& offsets) : runtime_(*exchange.runtime_) {
  Device& device = runtime_.device;
  outgoing_ = entriesOf(device, exchange.incoming_, offsets.data());
  const Buffer<u32> lengths = lengthsOf(device, offsets);
  Buffer<u32> returned(device, exchange.sent());
  transfer(runtime_, exchange.incoming_, exchange.outgoing_, {{{returned.data(), lengths.data(), sizeof(u32)}}});
  starts_ = scannable(device, returned);
  received_ = scanCounts(device, starts_);
  incoming_ = entriesOf(device, exchange.outgoing_, starts_.data());
}

void ListReturn::send(std::span<const Cargo> cargo) const { transfer(runtime_, outgoing_, incoming_, cargo); }

}  // namespace kith::KITH_BACKEND
