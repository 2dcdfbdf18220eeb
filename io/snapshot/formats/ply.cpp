// PLY, as text or binary. The points are the element "vertex".
#include "io/snapshot/formats/formats.hpp"
#include "io/snapshot/parsing/binary_piece.hpp"
#include "io/snapshot/parsing/cells.hpp"
#include "io/snapshot/parsing/lines.hpp"
#include "io/snapshot/parsing/text_piece.hpp"

namespace kith::io {
namespace {

struct Property {
  Column column;
  std::optional<StoredType> list_length;  ///< For a list, how its length is stored.
};

struct PlyElement {
  std::string name;
  std::int64_t count = 0;
  std::vector<Property> properties;

  bool hasLists() const {
    return std::ranges::any_of(properties, [](const Property& property) { return property.list_length.has_value(); });
  }

  std::int64_t recordBytes() const {
    std::int64_t bytes = 0;
    for (const Property& property : properties) bytes += property.column.stored.bytes;
    return bytes;
  }
};

struct PlyHeader {
  std::string format;
  std::vector<PlyElement> elements;
  TextLocation body;

  bool swapped() const { return format == (kBigEndian ? "binary_little_endian" : "binary_big_endian"); }
};

std::optional<StoredType> storedTypeCalled(std::string_view name, bool swapped) {
  using enum StoredType::Kind;
  if (name == "float" || name == "float32") return StoredType{real, 4, swapped};
  if (name == "double" || name == "float64") return StoredType{real, 8, swapped};
  const auto kind = name.starts_with('u') ? unsigned_integer : signed_integer;
  if (kind == unsigned_integer) name.remove_prefix(1);
  if (name == "char" || name == "int8") return StoredType{kind, 1, swapped};
  if (name == "short" || name == "int16") return StoredType{kind, 2, swapped};
  if (name == "int" || name == "int32") return StoredType{kind, 4, swapped};
  if (name == "int64") return StoredType{kind, 8, swapped};
  return std::nullopt;
}

/// False if the line is not a valid one.
bool parseHeaderLine(const Cells& words, PlyHeader& header) {
  if (words.empty() || words[0] == "ply" || words[0] == "comment" || words[0] == "obj_info") return true;
  if (words[0] == "format" && words.size() == 3 && header.format.empty()) {
    header.format = words[1];
    return words[1] == "ascii" || words[1] == "binary_little_endian" || words[1] == "binary_big_endian";
  }
  if (words[0] == "element" && words.size() == 3 && !header.format.empty()) {
    header.elements.push_back({std::string(words[1]), parseInteger(words[2]).value_or(-1)});
    return header.elements.back().count >= 0;
  }
  const bool list = words.size() == 5 && words[1] == "list";
  if (words[0] != "property" || header.elements.empty() || (words.size() != 3 && !list)) return false;
  const std::optional<StoredType> stored = storedTypeCalled(words[words.size() - 2], header.swapped());
  const std::optional<StoredType> length = list ? storedTypeCalled(words[2], header.swapped()) : std::nullopt;
  if (!stored || (list && (!length || length->kind == StoredType::Kind::real || length->bytes > 4))) return false;
  header.elements.back().properties.push_back({{std::string(words.back()), *stored}, length});
  return true;
}

PlyHeader parseHeader(const File& file) {
  PlyHeader header;
  Lines lines(file);
  const bool crlf = file.peek(3, 2) == "\r\n";
  for (std::int64_t number = 1; lines.offset() < kMaxHeaderBytes; ++number) {
    const std::int64_t start = lines.offset();
    const std::string_view line = lines.next().value_or("");
    const Cells words = cellsOf(line, ' ');
    if (!words.empty() && words[0] == "end_header") {
      // If the header's lines end in CR alone, a line feed after the last is the first byte of the binary data.
      const bool loneReturns = !crlf && file.peek(3, 1) == "\r" && header.format != "ascii";
      header.body = {loneReturns ? start + std::ssize(line) + 1 : lines.offset(), number + 1};
      return header;
    }
    if (lines.offset() >= lines.size()) refuse(file.path(), "the file is cut off: the PLY header has no end_header");
    if (!parseHeaderLine(words, header)) {
      refuse(file.path(), "line {} of the PLY header is not valid: '{}'", number, excerpt(line));
    }
  }
  refuse(file.path(), "the header is longer than the limit of {} bytes", kMaxHeaderBytes);
}

/// Where the binary records of an element end.
std::int64_t skipElement(const File& file, std::int64_t offset, const PlyElement& element) {
  if (!element.hasLists()) return file.requireRoom(offset, element.count, element.recordBytes(), "records");
  file.requireRoom(offset, element.count, std::ssize(element.properties), "records");
  for (std::int64_t record = 0; record < element.count; ++record) {
    for (const auto& [column, length] : element.properties) {
      std::int64_t values = 1;
      if (length) {
        if (length->bytes == 1) values = file.valueAt<std::uint8_t>(offset, false);
        if (length->bytes == 2) values = file.valueAt<std::uint16_t>(offset, length->swapped);
        if (length->bytes == 4) values = file.valueAt<std::uint32_t>(offset, length->swapped);
        offset += length->bytes;
      }
      offset = file.requireRoom(offset, values, column.stored.bytes, "values");
    }
  }
  return offset;
}

std::unique_ptr<Piece> openBinary(File file, const PlyHeader& header, const PlyElement& vertices, const Table& table) {
  std::int64_t offset = header.body.offset;
  for (const PlyElement& earlier : std::span(header.elements.data(), &vertices))
    offset = skipElement(file, offset, earlier);
  const std::int64_t stride = vertices.recordBytes();
  file.requireRoom(offset, vertices.count, stride, "vertices");

  std::vector<ColumnLayout> layouts;
  for (const Property& property : vertices.properties) {
    layouts.push_back({offset, stride, property.column.stored});
    offset += property.column.stored.bytes;
  }
  auto piece = std::make_unique<BinaryPiece>(std::move(file));
  piece->setTable(vertices.count, table, layouts);
  return piece;
}

std::unique_ptr<Piece> openAscii(comm::Communicator& comm, File file, const PlyHeader& header,
                                 const PlyElement& vertices, const Table& table) {
  const std::string path = file.path();
  const std::size_t columns = vertices.properties.size();
  auto piece = std::make_unique<TextPiece>(
      comm, std::move(file), TextLayout{.body = header.body, .columns = columns, .filled_columns = columns});
  Rows points;
  for (const PlyElement& element : std::span(header.elements.data(), &vertices + 1)) {
    points = {points.end(), element.count};
    if (points.count > piece->bodyRows() - points.first) {
      refuse(path, "the file is cut off: its header promises {} lines of '{}', but only {} follow", points.count,
             excerpt(element.name), piece->bodyRows() - points.first);
    }
  }
  piece->setTable(points, table);
  return piece;
}

}  // namespace

std::unique_ptr<Piece> openPly(comm::Communicator& comm, File file, const OpenOptions& options) {
  const PlyHeader header = parseHeader(file);
  const auto vertices = std::ranges::find(header.elements, "vertex", &PlyElement::name);
  if (vertices == header.elements.end()) refuse(file.path(), "the PLY header has no element 'vertex'");
  if (vertices->hasLists() || vertices->properties.size() > kMaxColumns) {
    refuse(file.path(), "a vertex may have at most {} properties, and no lists", kMaxColumns);
  }
  std::vector<Column> columns;
  for (const Property& property : vertices->properties) columns.push_back(property.column);
  const Table table = interpretColumns(file.path(), columns, options);

  auto piece = header.format == "ascii" ? openAscii(comm, std::move(file), header, *vertices, table)
                                        : openBinary(std::move(file), header, *vertices, table);
  piece->header.format = Format::ply;
  return piece;
}

}  // namespace kith::io
