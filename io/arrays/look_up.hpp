// Reading any rows of a *list*, which holds the values of rank 0, then those of rank 1, and so on.
#pragma once

#include <algorithm>
#include <vector>

#include "io/arrays/delivery.hpp"

namespace kith::io {

/// Stands for no row.
inline constexpr std::int64_t kNone = -1;

/// The distinct rows, ascending, without `kNone`.
inline std::vector<std::int64_t> distinctRows(std::vector<std::int64_t> rows) {
  std::erase(rows, kNone);
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

/// The values of a list at `rows`, and `absent` for `kNone`. No rank asks for a row twice, so a row that many need does
/// not swamp its holder. Collective.
template <class T>
std::vector<T> lookUp(comm::Communicator& world, const std::vector<T>& list, const std::vector<std::int64_t>& rows,
                      T absent = kNone) {
  const std::vector<std::int64_t> starts = world.offsets(std::ssize(list));
  const std::vector<std::int64_t> distinct = distinctRows(rows);
  const Delivery plan = planDelivery(world, distinct, [&](std::int64_t row) {
    return static_cast<int>(std::ranges::upper_bound(starts, row) - starts.begin()) - 1;
  });
  std::vector<T> answers;
  for (const std::int64_t row : plan.send(distinct)) answers.push_back(list[row - starts[world.rank()]]);
  answers = plan.answer(answers);
  std::vector<T> values(rows.size(), absent);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] != kNone) values[i] = answers[std::ranges::lower_bound(distinct, rows[i]) - distinct.begin()];
  }
  return values;
}

}  // namespace kith::io
