// A table of text, with a row on each line.
#include "io/snapshot/formats/formats.hpp"
#include "io/snapshot/parsing/cells.hpp"
#include "io/snapshot/parsing/text_piece.hpp"
#include "io/snapshot/parsing/text_style.hpp"

namespace kith::io {
namespace {

void requireCount(const std::string& path, const TextLine& line, std::int64_t rows) {
  const std::int64_t count = parseInteger(cellsOf(line.text, ' ')[0]).value_or(0);
  if (count == rows) return;
  const bool frames = line.location.line == 1 && count > 0 && rows >= 2 * count;
  refuse(path, "line {} holds one number, '{}', which is neither a row nor the count of the {} rows below it{}",
         line.location.line, excerpt(line.text), rows, frames ? "; of an XYZ trajectory, save one frame" : "");
}

/// Without a header, the first row might be one, or something else that is no point.
void noteDoubtfulFirstRow(const TextStyle& style, std::int64_t rows, std::vector<std::string>& notices) {
  const Cells cells = cellsOf(style.first_row.text, style.layout.separator);
  if (cells.size() < 2 || !std::ranges::all_of(style.columns, &std::string::empty, &Column::name)) return;
  const char* other = nullptr;
  if (!style.columns[0].whole && parseInteger(cells[0]) == rows - 1 && rows > 3)
    other = "the count of the rows below it";
  if (countsFromZero(cells)) other = "the columns' numbers";
  if (other == nullptr) return;
  notices.push_back(
      fmt::format("line {} is read as a point, though it could be {}", style.first_row.location.line, other));
}

void noteCommas(const TextStyle& style, std::vector<std::string>& notices) {
  const auto isBareInteger = [](const Column& column) { return column.whole && column.name.empty(); };
  if (style.layout.separator == ',' && style.columns.size() == 2 && std::ranges::all_of(style.columns, isBareInteger)) {
    notices.emplace_back("rows such as 1,5 are read as two columns, not as one with a decimal comma");
  }
  if (style.layout.decimal_mark == ',') notices.emplace_back("commas in numbers are read as decimal marks");
}

}  // namespace

std::unique_ptr<Piece> openText(comm::Communicator& comm, File file, const OpenOptions& options) {
  const std::string path = file.path();
  TextStyle style = styleOf(file, options);
  const Table table = interpretColumns(path, style.columns, options);
  style.layout.axes = table.fields[0].columns;
  style.layout.starts_with_words = !style.columns[0].numeric;
  // Comments just above the first row count as part of the body, which is searched for rows among its comments.
  if (!style.comments.empty()) style.layout.body = style.comments.front().location;

  auto piece = std::make_unique<TextPiece>(comm, std::move(file), style.layout);
  const std::int64_t rows = piece->bodyRows();
  if (style.count) requireCount(path, *style.count, rows);
  noteCommas(style, piece->notices);
  noteDoubtfulFirstRow(style, rows, piece->notices);
  piece->notices.insert(piece->notices.end(), style.notices.begin(), style.notices.end());
  piece->setTable({0, rows}, table);
  checkFirstRows(path, *piece, table);
  return piece;
}

}  // namespace kith::io
