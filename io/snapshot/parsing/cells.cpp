#include "io/snapshot/parsing/cells.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

namespace kith::io {
namespace {

constexpr std::string_view kMinusSign = "\xe2\x88\x92";

bool isBlank(char letter) { return letter == ' ' || letter == '\t'; }

/// A spreadsheet's error values and colours start like a comment, but skipping one would lose a point. A colour such as
/// #123456 could also be a number in a row that is commented out, so it counts as a comment here.
bool opensComment(std::string_view text) {
  constexpr std::array<std::string_view, 7> kErrors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  if (!text.starts_with('#')) return false;
  if (startsWithColour(text) && (text[1] == '0' || text.find_first_not_of(kDigits, 1) < 7)) return false;
  return std::ranges::none_of(kErrors, [&](auto error) { return text.starts_with(error); });
}

std::string_view unquoted(std::string_view cell) {
  cell = trimmed(cell);
  return cell.size() >= 2 && cell.front() == '"' && cell.back() == '"' ? trimmed(cell.substr(1, cell.size() - 2))
                                                                       : cell;
}

/// Whether `rest`, which starts with a # and follows `start` in a cell, is a comment. After a number it is. In words,
/// as in "Halo #3", it is only if it stands apart from them and no later cell has a digit.
bool endsInComment(std::string_view start, std::string_view rest, char separator) {
  if (!opensComment(rest)) return false;
  const std::string_view value = unquoted(start);
  if (parseReal(value, '.') || parseReal(value, ',')) return true;
  const bool apart = value.empty() || (isBlank(start.back()) && (rest.size() == 1 || isBlank(rest[1])));
  return apart && rest.find_first_of(kDigits, rest.find(separator)) == std::string_view::npos;
}

std::optional<double> parsePlain(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (text.empty() || end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc::result_out_of_range) return text.find("e-") != std::string_view::npos ? 0 : HUGE_VAL;
  return value;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && isBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && isBlank(text.back())) text.remove_suffix(1);
  return text;
}

std::string folded(std::string_view text, std::string_view marks) {
  std::string letters;
  for (const char letter : text) {
    if (marks.find(letter) != std::string_view::npos) continue;
    letters += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return letters;
}

bool startsWithColour(std::string_view text) {
  const std::string_view cell = text.substr(0, text.find_first_of(" \t,;|"));
  return (cell.size() == 7 || cell.size() == 9) && cell[0] == '#' &&
         cell.find_first_not_of("0123456789abcdefABCDEF", 1) == std::string_view::npos;
}

bool isComment(std::string_view line) {
  line = trimmed(line);
  return opensComment(line) || line.starts_with('%') || line.starts_with('!') || line.starts_with("//") ||
         line.starts_with("```");
}

bool hasContent(std::string_view line) {
  if (!line.empty() && isDigit(line[0])) return true;
  return line.find_first_not_of(" \t\f\x1a,;|\"") != std::string_view::npos && !isComment(line);
}

void splitCells(std::string_view line, char separator, Cells& cells) {
  const auto separates = [&](char letter) { return letter == separator || (separator == ' ' && letter == '\t'); };
  cells.clear();
  for (std::size_t at = 0;; ++at) {
    while (at < line.size() && isBlank(line[at]) && (separator != '\t' || line[at] == ' ')) ++at;
    if (separator == ' ' && (at >= line.size() || opensComment(line.substr(at)))) return;

    const std::size_t start = at;
    // A doubled quote inside the cell closes it and opens it again.
    while (at < line.size() && line[at] == '"') at = std::min(line.find('"', at + 1), line.size() - 1) + 1;
    const auto endsCell = [&] {
      return separates(line[at]) ||
             (line[at] == '#' && at > 0 && endsInComment(line.substr(start, at - start), line.substr(at), separator));
    };
    while (at < line.size() && line[at] >= '-' && line[at] <= '9') ++at;  // most cells are plain numbers
    while (at < line.size() && !endsCell()) ++at;

    cells.push_back(unquoted(line.substr(start, at - start)));
    if (at >= line.size() || !separates(line[at])) return;
  }
}

Cells cellsOf(std::string_view line, char separator) {
  Cells cells;
  splitCells(line, separator, cells);
  return cells;
}

std::size_t countFilled(const Cells& cells) {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), [](auto cell) { return !cell.empty(); });
}

bool countsFromZero(std::span<const std::string_view> cells) {
  std::int64_t number = 0;
  return std::ranges::all_of(cells, [&](std::string_view cell) { return parseInteger(cell) == number++; });
}

std::optional<double> parseReal(std::string_view cell, char decimalMark) {
  if (decimalMark == '.') {
    if (const std::optional<double> value = parsePlain(cell); value && std::isfinite(*value)) return value;
  }
  std::string plain;
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  for (std::size_t at = 0; at < cell.size(); ++at) {
    char letter = cell[at];
    if (letter == '.' && decimalMark != '.') return std::nullopt;
    if (cell.substr(at).starts_with(kMinusSign)) {
      letter = '-';
      at += kMinusSign.size() - 1;
    }
    // Fortran leaves out the letter before an exponent of three digits: 0.5-100.
    const bool bareExponent = (letter == '-' || letter == '+') && cell.size() - at == 4 && cell[at + 1] != '0' &&
                              plain.find('.') < 3 && isDigit(plain.back());
    if (bareExponent) plain += 'e';
    if (letter == 'D' || letter == 'd' || letter == 'E') letter = 'e';
    plain += letter == decimalMark ? '.' : letter;
  }
  return parsePlain(plain);
}

std::optional<std::int64_t> parseInteger(std::string_view cell) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error != std::errc{} || end != cell.data() + cell.size()) return std::nullopt;
  return value;
}

}  // namespace kith::io
