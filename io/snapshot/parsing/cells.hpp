// Splitting a line of text into cells, and reading their numbers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kith::io {

using Cells = std::vector<std::string_view>;

inline constexpr std::string_view kDigits = "0123456789";

inline bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }

inline bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Without the spaces and tabs at either end.
std::string_view trimmed(std::string_view text);

/// In lower case, and without any of `marks`.
std::string folded(std::string_view text, std::string_view marks);

/// Whether the text starts with a cell such as #ff0000 or #00000080.
bool startsWithColour(std::string_view text);

bool isComment(std::string_view line);

/// False for a comment, and for a line of nothing but blanks and separators.
bool hasContent(std::string_view line);

/// Splits at each `separator`, or for ' ' at each run of blanks. Drops blanks and quotes around cells, and a comment.
void splitCells(std::string_view line, char separator, Cells& cells);
Cells cellsOf(std::string_view line, char separator);

/// The number of cells, without the empty ones at the end.
std::size_t countFilled(const Cells& cells);

/// Whether the cells are 0, 1, 2, ..., which is how pandas names columns that have no names.
bool countsFromZero(std::span<const std::string_view> cells);

/// The cell's value if all of it is one number. Takes Fortran's exponents too.
std::optional<double> parseReal(std::string_view cell, char decimalMark);

/// The cell's value if all of it is digits, perhaps after a minus sign.
std::optional<std::int64_t> parseInteger(std::string_view cell);

}  // namespace kith::io
