// Gadget-style HDF5, whose datasets are copied bit for bit, whatever their type and shape.
#include "io/copy/source.hpp"
#include "io/hdf5/copying.hpp"
#include "io/output/labels.hpp"
#include "io/snapshot/formats/hdf5_dataset.hpp"

namespace kith::io {
namespace {

using hdf5::Handle;

/// These groups index the particles by their rows.
constexpr std::array<std::string_view, 6> kIndexGroups{"Cells", "HashTable", "FOF", "SUBFIND", "Group", "Subhalo"};

/// The datasets in a group and in the groups inside it, by their paths from there.
std::vector<std::string> datasetsIn(hid_t file, const std::string& group, int depth = 0) {
  constexpr int kDeepest = 8;  // links may form a loop
  std::vector<std::string> names;
  if (depth > kDeepest || !hdf5::isKind(file, group, H5I_GROUP)) return names;
  for (const std::string& name : hdf5::members(Handle(H5Gopen2(file, group.c_str(), H5P_DEFAULT), group))) {
    const std::string path = fmt::format("{}/{}", group, name);
    if (hdf5::isKind(file, path, H5I_DATASET)) names.push_back(name);
    for (const std::string& inner : datasetsIn(file, path, depth + 1))
      names.push_back(fmt::format("{}/{}", name, inner));
  }
  return names;
}

/// Empty unless all rows have the same size.
std::optional<RowFormat> formatOf(hid_t file, const std::string& name) {
  const std::string failure = "cannot read " + name;
  const Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT), failure);
  const Handle stored(H5Dget_type(dataset), failure);
  const std::vector<hsize_t> shape = hdf5::shapeOf(dataset);
  if (shape.empty() || H5Tis_variable_str(stored) > 0 || H5Tdetect_class(stored, H5T_VLEN) > 0 ||
      H5Tdetect_class(stored, H5T_REFERENCE) > 0) {
    return std::nullopt;
  }
  const Handle type(H5Tget_native_type(stored, H5T_DIR_ASCEND), failure);
  RowFormat format{
      hdf5::encodeType(type), {shape.begin() + 1, shape.end()}, static_cast<std::int64_t>(H5Tget_size(type))};
  for (const std::int64_t extent : format.extents) format.bytes *= extent;
  return format.bytes > 0 ? std::optional(format) : std::nullopt;
}

/// SWIFT's readers look for particles by cell. After a copy, one cell holds them all.
void writeOneCell(OutputFile& file, const Description& snapshot, const std::vector<double>& box,
                  const ByType<std::int64_t>& counts) {
  const auto write = [&]<class T>(const std::string& name, const std::vector<T>& row, const char* description) {
    file.writeOnce<T>("/Cells/" + name, row, row.size() == 1 ? kFlat : std::ssize(row));
    label(file, "/Cells/" + name, snapshot, row.size() == 1 ? kNumber : kLength, description);
  };
  file.setAttributes(
      "/Cells/Meta-data",
      {{"dimension", std::vector<std::int64_t>{1, 1, 1}}, {"nr_cells", std::vector<std::int64_t>{1}}, {"size", box}});
  write("Centres", std::vector{box[0] / 2, box[1] / 2, box[2] / 2}, "The centre of the one cell, which is the box");
  for (const int type : snapshot.presentTypes()) {
    write("Counts" + datasetOf(type), std::vector{counts[type]}, "Particles in the cell");
    write("Files" + datasetOf(type), std::vector<std::int32_t>{0}, "The file that holds the cell");
    write("OffsetsInFile" + datasetOf(type), std::vector<std::int64_t>{0}, "The cell's first row");
    write("MinPositions" + datasetOf(type), std::vector<double>(3), "The cell's lower corner");
    write("MaxPositions" + datasetOf(type), box, "The cell's upper corner");
  }
}

void replaceCounts(hid_t file, const ByType<std::int64_t>& counts) {
  const auto set = [&](const std::string& object, const char* name, std::vector<std::int64_t> values) {
    hdf5::replaceNumbers(file, object, name, std::move(values));
  };
  const std::vector whole(counts.begin(), counts.end());
  std::vector low = whole;
  std::vector high = whole;
  for (int type = 0; type < kMaxTypes; ++type) {
    low[type] &= UINT32_MAX;
    high[type] >>= 32;
    set(datasetOf(type), "NumberOfParticles", {counts[type]});
    set(datasetOf(type), "TotalNumberOfParticles", {counts[type]});
  }
  set("Header", "NumPart_ThisFile", whole);
  set("Header", "TotalNumberOfParticles", whole);
  set("Header", "NumPart_Total", hdf5::hasAttribute(file, "Header", "NumPart_Total_HighWord") ? low : whole);
  set("Header", "NumPart_Total_HighWord", high);
  set("Header", "NumFilesPerSnapshot", {1});
  set("Header", "ThisFile", {0});
  set("Header", "Virtual", {0});
}

class Hdf5Source final : public CopySource {
 public:
  explicit Hdf5Source(const Description& snapshot) : snapshot_(snapshot) {}

  ByType<std::int64_t> countsIn(const std::string& piece) const override {
    const hdf5::Lock lock;
    const Handle file = hdf5::openForReading(piece);
    ByType<std::int64_t> counts{};
    for (int type = 0; type < kMaxTypes; ++type) {
      std::vector<std::string> names{"Coordinates", "IntCoordinates"};
      if (snapshot_.total({type}) == 0) names = datasetsIn(file, datasetOf(type));
      const auto counted = std::ranges::find_if(
          names, [&](const std::string& name) { return hdf5::isKind(file, datasetOf(type, name), H5I_DATASET); });
      if (counted == names.end()) continue;
      const Dataset dataset(file, piece, datasetOf(type, *counted));
      counts[type] = dataset.shape().empty() ? 0 : dataset.shape()[0];
    }
    return counts;
  }

  std::vector<CopiedField> fieldsOf(int type, const std::string& piece, std::int64_t rows,
                                    std::vector<std::string>& notices) const override {
    const hdf5::Lock lock;
    const Handle file = hdf5::openForReading(piece);
    std::vector<CopiedField> fields;
    for (const std::string& name : datasetsIn(file, datasetOf(type))) {
      const std::string path = datasetOf(type, name);
      const std::optional<RowFormat> format = formatOf(file, path);
      if (format && Dataset(file, piece, path).shape()[0] == rows) {
        fields.push_back({name, *format});
      } else {
        notices.push_back(fmt::format(
            "the copy of the snapshot lacks {}, which does not have one row of a fixed size for each particle", path));
      }
    }
    return fields;
  }

  void read(const std::string& piece, int type, const CopiedField& field, Rows rows, std::byte* into) const override {
    const hdf5::Lock lock;
    const Handle file = hdf5::openForReading(piece);
    const std::string name = datasetOf(type, field.name);
    if (!hdf5::exists(file, name)) refuse(piece, "it lacks {}, which an earlier piece of the snapshot has", name);
    if (formatOf(file, name) != field.format) {
      refuse(piece, "{} has another type or shape than in an earlier piece of the snapshot", name);
    }
    const Handle values = hdf5::decodeType(std::get<std::string>(field.format.type));
    Dataset(file, piece, name).readAs(values, rows, into);
  }

  void describe(OutputFile& file, int type, const std::string& piece,
                const std::vector<CopiedField>& fields) const override {
    for (const CopiedField& field : fields) {
      label(file, datasetOf(type, field.name), kUnitsOfInput, fmt::format("The input's {}", field.name));
    }
    file.createGroup(datasetOf(type));
    file.edit([&](hid_t copy) {
      const Handle original = hdf5::openForReading(piece);
      hdf5::copyAttributes(original, copy, datasetOf(type));
      for (const CopiedField& field : fields) hdf5::copyAttributes(original, copy, datasetOf(type, field.name));
    });
  }

  void writeMetadata(OutputFile& file, const ByType<std::int64_t>& counts) const override {
    file.edit([&](hid_t copy) {
      const Handle original = hdf5::openForReading(snapshot_.files[0]);
      for (const std::string& name : hdf5::members(original)) {
        if (isMetadata(original, name)) hdf5::copyObject(original, copy, name);
      }
      replaceCounts(copy, counts);
      // A piece may give no mass to a type that it does not hold.
      std::vector<double> masses = hdf5::numbers(original, "Header", "MassTable");
      for (std::size_t type = 0; type < std::min(masses.size(), snapshot_.mass_table.size()); ++type) {
        if (snapshot_.mass_table[type] != 0) masses[type] = snapshot_.mass_table[type];
      }
      hdf5::replaceNumbers(copy, "Header", "MassTable", masses);
    });
    if (const std::vector<double> box = boxOfCells(); box.size() == 3) writeOneCell(file, snapshot_, box, counts);
  }

 private:
  static bool isMetadata(hid_t file, const std::string& name) {
    if (name.starts_with("PartType") || std::ranges::count(kIndexGroups, name) > 0) return false;
    if (hdf5::isSoftLink(file, name)) return true;
    const bool isAlias = hdf5::isKind(file, name, H5I_GROUP) && hdf5::exists(file, name + "/Coordinates");
    return hdf5::exists(file, name) && !isAlias;
  }

  /// Empty if the snapshot has no cells.
  std::vector<double> boxOfCells() const {
    const hdf5::Lock lock;
    const Handle file = hdf5::openForReading(snapshot_.files[0]);
    return hdf5::exists(file, "Cells") ? hdf5::numbers(file, "Header", "BoxSize") : std::vector<double>{};
  }

  const Description& snapshot_;
};

}  // namespace

std::unique_ptr<CopySource> hdf5Source(const Description& snapshot) { return std::make_unique<Hdf5Source>(snapshot); }

}  // namespace kith::io
