#include "io/output/text_table.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <mutex>

#include "io/arrays/blocks.hpp"
#include "io/arrays/host_arrays.hpp"

namespace kith::io {
namespace {

char separatorOf(const std::string& path) {
  const std::string suffix = suffixOf(path);
  return suffix == ".csv" ? ',' : suffix == ".tsv" ? '\t' : ' ';
}

/// A field of the input may have any name, and no reader should need quotes for it.
std::string asOneWord(std::string name) {
  const auto confuses = [](unsigned char c) { return std::isspace(c) != 0 || c == ',' || c == '"' || c == '#'; };
  std::ranges::replace_if(name, confuses, '_');
  return name;
}

std::string linesOf(const std::vector<TextColumn>& columns, Rows rows, char separator) {
  std::string lines;
  std::array<char, 32> cell{};
  for (std::int64_t row = rows.first; row < rows.end(); ++row) {
    for (const TextColumn& column : columns) {
      const std::int64_t width = column.values.columns();
      visitValues(column.values, [&](auto values) {
        for (const auto value : values.subspan(row * width, width)) {
          lines.append(cell.data(), fmt::format_to(cell.data(), FMT_COMPILE("{}"), value));
          lines += separator;
        }
      });
    }
    lines.back() = '\n';
  }
  return lines;
}

}  // namespace

double mostTextBytes(Scalar type) {
  if (isReal(type)) return type == Scalar::float32 ? 18 : 25;
  return type == Scalar::int32 ? 12 : 21;
}

TextTable::TextTable(comm::Communicator& world, const std::string& path, const std::vector<std::string>& inputs,
                     Sync sync)
    : file_(world, path, inputs, Contents::results, sync),
      threads_(world.hostShare().threads),
      separator_(separatorOf(path)),
      owesHeader_(world.rank() == 0) {}

void TextTable::append(const std::vector<TextColumn>& columns) {
  std::mutex mutex;
  std::map<std::int64_t, std::string> blocks;
  std::size_t bytes = 0;
  forEachBlock(threads_, columns.front().values.rows(), [&](Rows block) {
    std::string text = linesOf(columns, block, separator_);
    const std::scoped_lock lock(mutex);
    bytes += text.size();
    blocks[block.first] = std::move(text);
  });
  std::string lines = std::exchange(owesHeader_, false) ? header(columns) : "";
  lines.reserve(lines.size() + bytes);
  for (; !blocks.empty(); blocks.erase(blocks.begin())) lines += blocks.begin()->second;
  file_.append(lines);
}

std::string TextTable::header(const std::vector<TextColumn>& columns) const {
  // numpy.loadtxt passes over a comment. A space after the '#' would make pandas shift every name by one column.
  std::string line = separator_ == ' ' ? "#" : "";
  for (const TextColumn& column : columns) {
    for (std::int64_t i = 0; i < column.values.columns(); ++i) {
      line += asOneWord(column.scalar ? column.name : fmt::format("{}_{}", column.name, i)) + separator_;
    }
  }
  line.back() = '\n';
  return line;
}

}  // namespace kith::io
