#include "io/catalogue/csv.hpp"

#include <fmt/format.h>

#include <iterator>

#include "io/arrays/host_arrays.hpp"

namespace kith::io {

std::string csvHeader(const HaloTable& table) {
  std::string line;
  for (const HaloColumn& column : table) {
    for (std::int64_t i = 0; i < column.values.columns(); ++i) {
      line += column.scalar ? column.name + ',' : fmt::format("{}_{},", column.name, i);
    }
  }
  line.back() = '\n';
  return line;
}

std::string csvRows(const HaloTable& table) {
  std::string lines;
  for (std::int64_t row = 0; row < table.front().values.rows(); ++row) {
    for (const HaloColumn& column : table) {
      const std::int64_t width = column.values.columns();
      visitValues(column.values, [&](auto values) {
        for (const auto value : values.subspan(row * width, width))
          fmt::format_to(std::back_inserter(lines), "{},", value);
      });
    }
    lines.back() = '\n';
  }
  return lines;
}

}  // namespace kith::io
