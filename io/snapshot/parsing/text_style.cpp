#include "io/snapshot/parsing/text_style.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/snapshot/parsing/cells.hpp"
#include "io/snapshot/parsing/column_names.hpp"
#include "io/snapshot/parsing/lines.hpp"

namespace kith::io {
namespace {

constexpr std::string_view kSeparators = "; \t,|";  // in order of preference

/// Numbers with thousands separators count too, so that a row of them is refused and not skipped as a title.
bool looksNumeric(std::string_view cell) {
  if (cell.starts_with(',') || cell.ends_with(',')) return false;  // that comma is a separator
  if (parseReal(cell, '.') || parseReal(cell, ',')) return true;
  const bool bothMarks = cell.find('.') != std::string_view::npos && cell.find(',') != std::string_view::npos;
  return bothMarks && cell.find_first_not_of("+-.,0123456789") == std::string_view::npos;
}

/// What R, spreadsheets, Python and Fortran write in place of a number.
bool marksMissingNumber(std::string_view cell) {
  constexpr std::array<std::string_view, 6> kMarks{"NA", "N/A", "n/a", "null", "NULL", "None"};
  return std::ranges::count(kMarks, cell) > 0 || cell.starts_with('#') || cell.starts_with("****");
}

bool startsLikeNumber(std::string_view cell) {
  const std::size_t first = cell.find_first_not_of("+-.");
  return first != std::string_view::npos && isDigit(cell[first]);
}

/// pandas heads a frame that has no names with an empty cell, for its index, and then 0, 1, 2, ...
bool isNumberedHeader(const Cells& cells) {
  return cells.size() > 1 && cells[0].empty() && countsFromZero(std::span(cells).subspan(1));
}

/// The words of a line that could name columns, without a comment's mark, a label such as "columns:", or units.
std::vector<std::string> namesIn(std::string_view line, char separator) {
  line.remove_prefix(std::min(line.find_first_not_of("#%!/ "), line.size()));
  std::vector<std::string> names;
  bool inUnit = false;
  for (const std::string_view cell : cellsOf(line, separator)) {
    if (separator == ' ' && cell.ends_with(':')) {
      names.clear();
    } else if (separator == ' ' && (inUnit || cell.starts_with('[') || cell.starts_with('('))) {
      inUnit = !cell.ends_with(']') && !cell.ends_with(')');
    } else {
      names.emplace_back(cell);
    }
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

/// Finds the separator, the decimal mark, the names of the columns and the first row.
class Sniffer {
 public:
  Sniffer(const File& file, const OpenOptions& options) : path_(file.path()), options_(options) {
    sample(file);
    findModelRow();
    preferTabs();
    findBody();
    findNames();
    findDecimalMark();
  }

  TextStyle style() const {
    TextStyle style{layout_, columns(), *body_};
    if (countLine_ != nullptr) style.count = *countLine_;
    for (const Line& line : preamble()) {
      line.content ? style.comments.clear() : style.comments.push_back(line);
    }
    if (options_.columns.empty()) checkUnusedHeaders(style);
    noteTitles(style.notices);
    return style;
  }

 private:
  using Line = TextLine;

  std::span<const Line> preamble() const { return {lines_.data(), body_}; }

  std::vector<Column> columns() const {
    std::vector<Column> columns(layout_.columns, {.numeric = false, .whole = true});
    for (std::size_t column = 0; column < names_.size(); ++column) columns[column].name = names_[column];
    forSampledRows([&](const Cells& cells) {
      for (std::size_t column = 0; column < cells.size(); ++column) {
        if (!looksNumeric(cells[column])) continue;
        const double value = parseReal(cells[column], layout_.decimal_mark).value_or(0);
        columns[column].numeric = true;
        columns[column].whole = columns[column].whole && value == std::trunc(value);
        // A double would round keys as long as those of Gaia and SDSS.
        if (std::abs(value) >= 0x1p53 && parseInteger(cells[column]))
          columns[column].stored.kind = StoredType::Kind::signed_integer;
      }
    });
    for (Column& column : columns) {
      if (!column.whole) column.stored = {};
    }
    const auto isVoid = [](const Column& column) { return !column.numeric && column.name.empty(); };
    while (columns.size() > layout_.filled_columns && isVoid(columns.back())) columns.pop_back();
    return columns;
  }

  /// Reads the start of the file, up to a fixed number of lines that hold digits.
  void sample(const File& file) {
    constexpr int kSampledRows = 1000;
    Lines lines(file);
    int rows = 0;
    for (std::int64_t number = 1; rows < kSampledRows && lines.offset() < kMaxHeaderBytes; ++number) {
      const TextLocation location{lines.offset(), number};
      const std::optional<std::string_view> line = lines.next();
      if (!line) break;
      if (line->empty()) continue;
      lines_.push_back({std::string(*line), location, hasContent(*line)});
      rows += lines_.back().content && line->find_first_of(kDigits) != std::string_view::npos ? 1 : 0;
    }
  }

  static bool isCount(const Line& line) {
    const Cells cells = cellsOf(line.text, ' ');
    return line.content && cells.size() == 1 && parseInteger(cells[0]);
  }

  /// In the XYZ format of chemistry, the first line is the number of atoms and the second is free text.
  bool mayBeXyzComment(const Line& line) const {
    return line.location.line == 2 && &line != lines_.data() && isCount(lines_[0]) &&
           std::any_of(&line + 1, lines_.data() + lines_.size(), [](const Line& later) { return later.content; });
  }

  /// Picks the separator and the typical row that give most numbers and fewest words. Other lines are compared with it.
  void findModelRow() {
    constexpr int kCandidates = 8;
    std::optional<std::ptrdiff_t> best;
    int tried = 0;
    for (auto line = lines_.rbegin(); line != lines_.rend() && tried < kCandidates; ++line) {
      bool numeric = false;
      for (const char separator : line->content && !mayBeXyzComment(*line) ? kSeparators : "") {
        if (separator != ' ' && line->text.find(separator) == std::string::npos) continue;
        const Cells cells = cellsOf(line->text, separator);
        const std::ptrdiff_t numbers = std::ranges::count_if(cells, looksNumeric);
        const std::ptrdiff_t words = std::ssize(cells) - numbers - std::ranges::count(cells, "");
        const std::ptrdiff_t score = 4 * numbers - words;
        numeric = numeric || numbers > 0;
        if (numbers == 0 || score <= best) continue;
        best = score;
        model_ = &*line;
        useSeparator(separator);
      }
      tried += numeric ? 1 : 0;
    }
    if (!best) {
      refuse(path_, "found no rows of numbers (within the first {} bytes, and outside comments such as those after #)",
             kMaxHeaderBytes);
    }
    if (layout_.columns > kMaxColumns) {
      refuse(path_, "line {} has more than the limit of {} columns", model_->location.line, kMaxColumns);
    }
  }

  void useSeparator(char separator) {
    names_.clear();  // names that were found before were for another number of columns
    modelCells_ = cellsOf(model_->text, separator);
    layout_.separator = separator;
    layout_.columns = modelCells_.size();
    layout_.filled_columns = countFilled(modelCells_);
  }

  /// Under a header with tabs, only tabs part the cells, if that makes a difference: a cell may be empty or hold
  /// spaces.
  void preferTabs() {
    const Cells cells = cellsOf(model_->text, '\t');
    if (layout_.separator != ' ' || cells.size() < 2) return;
    const auto headsCells = [&](const Line& line) {
      const Cells words = cellsOf(line.text, '\t');
      const std::vector<std::string> names = namesIn(line.text, '\t');
      const bool header =
          line.content ? std::ranges::none_of(words, looksNumeric) || isNumberedHeader(words) : countKnown(names) >= 2;
      return header && names.size() == cells.size();
    };
    const auto differs = [&](const Line& line) {
      return line.content && cellsOf(line.text, '\t') != cellsOf(line.text, ' ');
    };
    const auto fitsTabs = [&](const Line& line) {
      return !line.content || cellsOf(line.text, '\t').size() == cells.size();
    };
    const Line* end = lines_.data() + lines_.size();
    const Line* header = std::find_if(std::as_const(lines_).data(), model_, headsCells);
    if (header == model_) return;
    const bool spacesToo = cells.size() < modelCells_.size() && std::ranges::all_of(modelCells_, looksNumeric);
    if (spacesToo && countKnown(namesIn(header->text, ' ')) == std::ssize(modelCells_)) return;
    const std::string first = namesIn(header->text, '\t')[0];
    const bool needed = first.empty() || meaningOf(first).role == kLabel || std::any_of(header + 1, end, differs);
    if (differs(*model_) || (needed && std::all_of(header + 1, end, fitsTabs))) useSeparator('\t');
  }

  bool isShapedLikeModel(const Line& line) const {
    return std::ranges::equal(cellsOf(line.text, layout_.separator), modelCells_, {}, looksNumeric, looksNumeric);
  }

  /// A damaged row must count as a row, so that it is reported. Only a line that is mostly words is a title.
  bool isRow(const Line& line) const {
    return std::ranges::any_of(kSeparators, [&](char separator) {
      const Cells cells = cellsOf(line.text, separator);
      const bool fits = separator == layout_.separator && cells.size() == layout_.columns;
      const auto isValue = [&](auto cell) { return looksNumeric(cell) || (fits && marksMissingNumber(cell)); };
      int balance = 0;
      for (std::size_t column = 0; column < cells.size(); ++column) {
        const bool wordExpected = column < modelCells_.size() && !looksNumeric(modelCells_[column]);
        if (!cells[column].empty() && !wordExpected) balance += isValue(cells[column]) ? 1 : -1;
      }
      if (fits && separator != ' ' && looksNumeric(cells[0])) return true;
      return balance > 0 || (balance == 0 && fits && std::ranges::any_of(cells, isValue));
    });
  }

  void findBody() {
    for (body_ = lines_.data(); body_ != model_; ++body_) {
      const bool countsAtoms = body_->location.line == 1 && layout_.separator == ' ' && isCount(*body_);
      if (!body_->content || !(countsAtoms || isRow(*body_)) ||
          isNumberedHeader(cellsOf(body_->text, layout_.separator)))
        continue;
      if (countLine_ != nullptr && mayBeXyzComment(*body_) && !isShapedLikeModel(*body_)) continue;
      if (countLine_ != nullptr || layout_.columns == 1 || !isCount(*body_)) break;
      countLine_ = body_;
    }
    layout_.body = body_->location;
  }

  template <class Work>
  void forSampledRows(Work work) const {
    Cells cells;
    for (const Line& line : std::span(body_, lines_.data() + lines_.size())) {
      splitCells(line.text, layout_.separator, cells);
      if (line.content && cells.size() == layout_.columns) work(cells);
    }
  }

  void findDecimalMark() {
    std::int64_t commasOverPoints = 0;
    forSampledRows([&](const Cells& cells) {
      for (const std::string_view cell : cells)
        commasOverPoints += (parseReal(cell, ',') ? 1 : 0) - (parseReal(cell, '.') ? 1 : 0);
    });
    layout_.decimal_mark = commasOverPoints > 0 ? ',' : '.';
  }

  /// How well these words would do as the columns' names. A row of units such as "m, m, m" counts once.
  std::ptrdiff_t countKnown(const std::vector<std::string>& names) const {
    std::set<std::string> known;
    for (const std::string& name : names) {
      const auto same = [&](const std::string& chosen) { return plainName(chosen) == plainName(name); };
      const ColumnMeaning meaning = meaningOf(name);
      if (meaning.isField() || meaning.isAngle() ||
          (!parseInteger(name) && std::ranges::any_of(options_.columns, same)))
        known.insert(name);
    }
    return std::ssize(known);
  }

  /// The header is the line above the body, comment or not, that has a name for each column and most known names.
  void findNames() {
    std::ptrdiff_t best = -1;
    for (const Line& line : preamble()) {
      for (const char separator : kSeparators) {
        std::vector<std::string> names = namesIn(line.text, separator);
        const std::ptrdiff_t known = countKnown(names);
        const bool loneName = names.size() == 1 && known == 1 && line.text.find(',') == std::string::npos;
        if (loneName && best < 1 && &line + 1 == body_ && layout_.separator == ',' && parseReal(model_->text, ',')) {
          useSeparator(';');  // one column, with decimal commas
        }
        // R's write.table quotes the names of rows and columns, and has no name for the former.
        const bool rowNames = separator == layout_.separator && names.size() + 1 == layout_.columns &&
                              line.text.starts_with('"') && model_->text.starts_with('"') &&
                              !model_->text.ends_with('"') && !fits(names);
        if (rowNames) names.emplace(names.begin());
        if (separator == '|' && layout_.separator == ' ' && line.text.starts_with('|') && !names.empty()) {
          names.erase(names.begin());  // IPAC's tables have bars around the names alone
        }
        const bool repeats = std::set(names.begin(), names.end()).size() < names.size();  // as units and types do
        if (!fits(names) || (repeats && known <= best && !names_.empty())) continue;
        // Words that could be a title or a remark ("Halo mass sample") need more than one known name.
        const bool headsIndex = line.text.starts_with(std::string{'#', separator});  // as in "#,a,b"
        const bool delimited = (line.content || headsIndex) && names.size() > 1 &&
                               (rowNames || (separator == layout_.separator && separator != ' '));
        const std::ptrdiff_t needed = delimited ? 0 : options_.columns.empty() && names.size() > 1 ? 2 : 1;
        if (known < std::max(best, needed)) continue;
        best = known;
        header_ = &line;
        names_ = std::move(names);
      }
    }
  }

  bool fits(const std::vector<std::string>& names) const {
    return names.size() >= layout_.filled_columns && names.size() <= layout_.columns;
  }

  /// Looks for a line that has known names and yet was not taken as the header. That is an error if it leaves open
  /// which columns are the coordinates, and otherwise worth a notice.
  void checkUnusedHeaders(TextStyle& style) const {
    if (countKnown(names_) >= 2) return;
    const Line* doubtful = nullptr;
    for (const Line& line : preamble()) {
      for (const char separator : &line == header_ ? "" : kSeparators) {
        const std::vector<std::string> names = namesIn(line.text, separator);
        std::vector<ColumnMeaning> meanings;
        std::ranges::transform(names, std::back_inserter(meanings), meaningOf);
        if (lacksIndexName(line, separator, style.columns)) refuseHeader(line);
        if (std::ranges::all_of(meanings, &std::string::empty, &ColumnMeaning::role)) continue;

        const bool misfit = !fits(names) && line.content && countKnown(names) >= 2;
        const bool hasFields = std::ranges::count_if(meanings, &ColumnMeaning::isField) >= 2;
        const bool wide = layout_.filled_columns > 3 && (misfit ? hasFields : fits(names) && meanings[0].isField());
        const bool indexed = names_.empty() && style.columns[0].whole &&
                             (misfit ? names.size() + 1 == layout_.filled_columns
                                     : fits(names) && isOneOf(meanings[0].role, {kIds, kLabel}));
        if (wide || indexed) refuseHeader(line);
        const bool sky = std::ranges::count_if(meanings, &ColumnMeaning::isAngle) >= 2;
        if (misfit || sky || (fits(names) && !line.content)) doubtful = &line;
      }
    }
    if (doubtful == nullptr || !names_.empty()) return;
    style.notices.push_back(fmt::format("line {}, '{}', is not used as a header; --columns chooses the coordinates",
                                        doubtful->location.line, excerpt(doubtful->text)));
  }

  /// Whether the line has a word for each column but the first, which starts as an index does.
  bool lacksIndexName(const Line& line, char separator, const std::vector<Column>& columns) const {
    return names_.empty() && &line + 1 == body_ && line.content && separator == layout_.separator &&
           columns.size() > 2 && cellsOf(line.text, separator).size() + 1 == columns.size() && columns[0].whole &&
           !columns.back().whole && isOneOf(cellsOf(body_->text, separator)[0], {"0", "1"});
  }

  [[noreturn]] void refuseHeader(const Line& line) const {
    refuse(path_,
           "line {} looks like a header, but does not show which of the {} columns of line {} are x, y and z; mend it, "
           "or choose the coordinates with --columns",
           line.location.line, layout_.filled_columns, model_->location.line);
  }

  /// A line above the table could be a damaged row if it has a number, a cell for each column, or the header above it.
  void noteTitles(std::vector<std::string>& notices) const {
    std::vector<const Line*> titles;
    for (const Line& line : preamble()) {
      if (!line.content || &line == header_ || &line == countLine_ || (countLine_ != nullptr && mayBeXyzComment(line)))
        continue;
      const auto hasNumber = [&](char separator) {
        return std::ranges::any_of(cellsOf(line.text, separator), startsLikeNumber);
      };
      if (std::ranges::any_of(kSeparators, hasNumber) ||
          cellsOf(line.text, layout_.separator).size() == layout_.columns || (header_ != nullptr && &line > header_)) {
        titles.push_back(&line);
      }
    }
    if (titles.empty()) return;
    notices.push_back(fmt::format("line {}, '{}', is passed over as a title or units{}", titles.back()->location.line,
                                  excerpt(titles.back()->text),
                                  titles.size() > 1 ? fmt::format(", like {} above it", titles.size() - 1) : ""));
  }

  std::string path_;
  const OpenOptions& options_;
  std::vector<Line> lines_;
  const Line* model_ = nullptr;
  const Line* body_ = nullptr;
  const Line* header_ = nullptr;
  const Line* countLine_ = nullptr;
  Cells modelCells_;
  std::vector<std::string> names_;
  TextLayout layout_;
};

}  // namespace

TextStyle styleOf(const File& file, const OpenOptions& options) { return Sniffer(file, options).style(); }

}  // namespace kith::io
