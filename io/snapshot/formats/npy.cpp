// NumPy's .npy: a header that is a Python dictionary, then the array.
#include <charconv>

#include "io/snapshot/formats/formats.hpp"
#include "io/snapshot/parsing/binary_piece.hpp"

namespace kith::io {
namespace {

struct NpyHeader {
  std::vector<Column> record;  ///< One unnamed column, unless the array is structured.
  bool structured = false;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

class HeaderParser {
 public:
  HeaderParser(const std::string& path, std::string_view text) : path_(path), rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    bool shaped = false;
    sequence("{", "}", [&] {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        description(header);
      } else if (key == "shape") {
        header.shape = tuple();
        shaped = true;
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
      } else {
        damaged();
      }
    });
    if (header.record.empty() || !shaped) damaged();
    return header;
  }

 private:
  void description(NpyHeader& header) {
    header.record.clear();
    header.structured = nextIs("[");
    if (!header.structured) {
      const std::string_view code = quoted();
      header.record.push_back(column(code));
      if (!header.record[0].numeric) unsupported(code);
      return;
    }
    sequence("[", "]", [&] {
      expect("(");
      const std::string name(quoted());
      expect(",");
      Column member = column(quoted());
      const std::vector<std::int64_t> shape = accept(",") ? tuple() : std::vector<std::int64_t>{};
      expect(")");
      const std::int64_t count = shape.empty() ? 1 : shape[0];
      if (shape.size() > 1 || count > kMaxColumns - std::ssize(header.record)) {
        refuse(path_, "a record may hold at most {} values, in scalars and vectors", kMaxColumns);
      }
      for (std::int64_t index = 0; index < count; ++index) {
        member.name =
            shape.empty() ? name : name + "_" + (count <= 3 ? std::string(1, "xyz"[index]) : std::to_string(index));
        header.record.push_back(member);
      }
    });
  }

  /// Makes a column from a type code such as "<f4". Strings, padding and the like give a column that is not numeric.
  Column column(std::string_view code) const {
    int size = 0;
    if (code.size() < 3 || std::from_chars(&code[2], code.data() + code.size(), size).ec != std::errc{} || size < 1 ||
        size > kMaxLineBytes || std::string_view("<>|=").find(code[0]) == std::string_view::npos) {
      unsupported(code);
    }
    StoredType stored{.bytes = code[1] == 'U' ? 4 * size : size, .swapped = code[0] == (kBigEndian ? '<' : '>')};
    if (code[1] == 'i') stored.kind = StoredType::Kind::signed_integer;
    if (code[1] == 'u') stored.kind = StoredType::Kind::unsigned_integer;
    const bool numeric = code[1] == 'f' || stored.kind != StoredType::Kind::real;
    if (numeric && !isReadable(stored)) unsupported(code);
    return {.stored = stored, .numeric = numeric};
  }

  std::vector<std::int64_t> tuple() {
    std::vector<std::int64_t> values;
    sequence("(", ")", [&] {
      std::int64_t& value = values.emplace_back();
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
      if (error != std::errc{} || value < 0) damaged();
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // from Python 2
    });
    return values;
  }

  template <class Item>
  void sequence(std::string_view open, std::string_view close, Item item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!nextIs(close)) expect(",");
    }
  }

  std::string_view quoted() {
    if (!nextIs("'") && !nextIs("\"")) damaged();
    const std::size_t end = rest_.find(rest_[0], 1);
    if (end == std::string_view::npos) damaged();
    return std::exchange(rest_, rest_.substr(end + 1)).substr(1, end - 1);
  }

  bool nextIs(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.starts_with(token);
  }

  bool accept(std::string_view token) {
    if (!nextIs(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged();
  }

  [[noreturn]] void damaged() const { refuse(path_, "the .npy header is damaged at '{}'", excerpt(rest_)); }

  [[noreturn]] void unsupported(std::string_view code) const {
    refuse(path_, "the array's type is '{}', but coordinates must be floats or integers", excerpt(code));
  }

  const std::string& path_;
  std::string_view rest_;
};

}  // namespace

std::unique_ptr<Piece> openNpy(File file, const OpenOptions& options) {
  const std::string path = file.path();
  const auto version = file.valueAt<std::uint8_t>(6, false);
  if (version < 1 || version > 3) refuse(path, "unknown .npy version {}", version);
  const std::int64_t length =
      version == 1 ? file.valueAt<std::uint16_t>(8, kBigEndian) : file.valueAt<std::uint32_t>(8, kBigEndian);
  if (length > kMaxHeaderBytes) refuse(path, "the header is longer than the limit of {} bytes", kMaxHeaderBytes);
  const std::int64_t start = (version == 1 ? 10 : 12) + length;
  std::string text(length, '\0');
  file.read(start - length, length, text.data());
  NpyHeader header = HeaderParser(path, text).parse();

  Table table;
  if (header.structured) {
    if (header.shape.size() != 1) refuse(path, "a structured array must have one axis, not {}", header.shape.size());
    table = interpretColumns(path, header.record, options);
    for (const int axis : table.fields[0].columns) {
      if (!header.record[axis].numeric) refuse(path, "column {} does not hold numbers", axis + 1);
    }
  } else {
    table = interpretArray(path, header.shape, header.record[0].stored, options);
    header.record.assign(header.shape.size() == 2 ? header.shape[1] : 1, Column(header.record[0]));
  }

  const std::int64_t rows = header.shape[0];
  std::int64_t rowBytes = 0;
  for (const Column& column : header.record) rowBytes += column.stored.bytes;
  file.requireRoom(start, rows, rowBytes, "rows");

  const bool byColumn = header.fortran_order && !header.structured;
  std::vector<ColumnLayout> layouts;
  std::int64_t offset = start;
  for (const Column& column : header.record) {
    layouts.push_back({offset, byColumn ? column.stored.bytes : rowBytes, column.stored});
    offset += column.stored.bytes * (byColumn ? rows : 1);
  }
  auto piece = std::make_unique<BinaryPiece>(std::move(file));
  piece->header.format = Format::npy;
  piece->setTable(rows, table, layouts);
  checkFirstRows(path, *piece, table);
  return piece;
}

}  // namespace kith::io
