#pragma once

#include "domain/exchange/query_placement.hpp"
#include "src/device/rows.hpp"

namespace kith::KITH_BACKEND {

/// Where kernels write the rows for one result: the result itself if they can, and otherwise a buffer.
struct Outbox {
  Array result;
  PackedRows rows{};
  Buffer<u8> buffer;
};

/// The row of an outbox for each query.
struct RowTargets {
  PackedRows rows;
  const u32* rowOf;  ///< Null stands for 0, 1, 2, ...

  KITH_DEVICE Row operator()(i64 query) const { return rows[rowOf != nullptr ? rowOf[query] : query]; }
};

/// Takes the rows that were computed for some queries to where they belong in `results`.
class ResultScatter {
 public:
  /// Takes the rows of `some` of `queries` back to the ranks that gave them, and into the caller's order. Collective.
  template <class Real>
  ResultScatter(const Runtime& runtime, const std::vector<Array>& results, const Queries<Real>& queries,
                const PlacedQueries<Real>& some)
      : ResultScatter(runtime, results, 0, some.view.count) {
    planReturn(queries.offsets, some.globalIndices, some.view.localIndices, queries.staysLocal);
  }

  /// Keeps `count` rows on this rank and in their order, from row `first` of the results on.
  ResultScatter(const Runtime& runtime, const std::vector<Array>& results, i64 first, i64 count);

  /// If `small`, the values are integers that fit 32 bits, and cross the network and the bus as such.
  Outbox open(const Array& result, bool small = false) const;

  /// As in `RowTargets`.
  const u32* rowOf() const { return rowOf_; }

  /// Brings the rows of an outbox into its result. Collective.
  void send(Outbox outbox) const;

  /// Puts `convert` of each of `values`, which has a row for each query, in `result`. Collective.
  template <class T, class Convert>
  void deliver(const Array& result, StridedRows<T> values, Convert convert, bool small = false) const {
    Outbox outbox = open(result, small);
    convertRows(runtime_.device, values, RowTargets{outbox.rows, rowOf_}, convert);
    send(std::move(outbox));
  }

  /// The same, for packed rows as they are.
  void deliver(const Array& result, const void* rows) const;

 private:
  void planReturn(const std::vector<i64>& offsets, IndexMap globalIndices, const LocalIndex* localIndices,
                  bool staysLocal);

  const Runtime& runtime_;
  i64 first_;
  i64 count_;
  bool inPlace_;                      ///< Whether kernels write the results themselves.
  std::optional<ExchangePlan> plan_;  ///< None if the rows stay on this rank.
  const u32* rowOf_ = nullptr;
  Buffer<u32> rows_;                        ///< Holds `rowOf_`, unless that is the queries' local indices.
  std::optional<Buffer<u32>> arrivalRows_;  ///< Where a buffer's rows go, unless they are in order from `first_`.
};

}  // namespace kith::KITH_BACKEND
