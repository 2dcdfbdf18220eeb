// The HDF5 snapshots of Gadget, AREPO, GIZMO and SWIFT: a group of datasets for each type of particle.
#include <cmath>

#include "io/snapshot/formats/formats.hpp"
#include "io/snapshot/formats/hdf5_dataset.hpp"
#include "io/snapshot/formats/hdf5_header.hpp"
#include "io/snapshot/formats/hdf5_units.hpp"
#include "io/snapshot/parsing/cells.hpp"

namespace kith::io {
namespace {

using hdf5::Handle;

constexpr std::string_view kGroupPrefix = "PartType";
constexpr std::string_view kIntegerCoordinates = "IntCoordinates";

/// The datasets that can hold each standard field, best first.
constexpr std::array<std::pair<const char*, std::string_view>, 10> kStandardNames{{{kPositions, "Coordinates"},
                                                                                   {kPositions, kIntegerCoordinates},
                                                                                   {kMasses, "Masses"},
                                                                                   {kMasses, "DynamicalMasses"},
                                                                                   {kMasses, "Mass"},
                                                                                   {kVelocities, "Velocities"},
                                                                                   {kVelocities, "Velocity"},
                                                                                   {kIds, "ParticleIDs"},
                                                                                   {kPotentials, "Potential"},
                                                                                   {kPotentials, "Potentials"}}};

/// The number of values in a row, or 0 if the dataset is not rows of numbers.
int widthOf(const Dataset& dataset) {
  const std::vector<std::int64_t>& shape = dataset.shape();
  if (!dataset.storedType() || shape.empty() || shape.size() > 2) return 0;
  return shape.size() == 1 ? 1 : static_cast<int>(shape[1] <= kMaxColumns ? shape[1] : 0);
}

class GadgetHdf5 final : public Piece {
 public:
  GadgetHdf5(const std::string& path, Inspection inspection) : path_(path), inspection_(std::move(inspection)) {
    const hdf5::Lock lock;
    file_ = hdf5::openForReading(path);
    readHdf5Header(file_, *this);

    // An empty piece has a header but no /PartType groups. So has SWIFT's catalogue, which /Groups gives away.
    bool isSnapshot = hdf5::hasAttribute(file_, "Header", "NumPart_ThisFile") && !hdf5::exists(file_, "Groups");
    for (const std::string& name : hdf5::members(file_)) {
      if (!name.starts_with(kGroupPrefix)) continue;
      const std::int64_t type = parseInteger(std::string_view(name).substr(kGroupPrefix.size())).value_or(-1);
      if (type >= kMaxTypes) refuse(path, "/{} is past the limit of {} particle types", name, kMaxTypes);
      if (name != fmt::format("{}{}", kGroupPrefix, type) || type < 0) continue;
      addType(static_cast<int>(type), "/" + name);
      isSnapshot = true;
    }
    if (!isSnapshot) refuseAsNoSnapshot();

    const ByType<std::int64_t> listed = countsInHeader(file_, "NumPart_ThisFile");
    for (int type = 0; type < kMaxTypes; ++type) {
      if (listed[type] == header.counts[type] || listed[type] == 0) continue;
      notices.push_back(header.counts[type] == 0
                            ? fmt::format("the header lists particles of type {}, but they have no coordinates", type)
                            : fmt::format("NumPart_ThisFile is wrong for type {}; the datasets' sizes are used", type));
    }
  }

  void read(int type, Rows rows, std::span<const Target> targets) const override {
    const hdf5::Lock lock;
    for (const Target& target : targets) {
      const std::string& name = datasets_.at(indexOf(target.field, type));
      Dataset dataset(file_, path_, name);
      if (target.field == kPositions && name.ends_with(kIntegerCoordinates)) {
        readIntegerCoordinates(dataset, rows, target);
      } else {
        dataset.read(rows, target);
      }
    }
  }

 private:
  void addType(int type, const std::string& group) {
    header.types = std::max(header.types, type + 1);
    std::vector<std::string> names = hdf5::members(
        Handle(H5Gopen2(file_, group.c_str(), H5P_DEFAULT), fmt::format("cannot read {} in {}", group, path_)));
    for (const auto& [field, name] : kStandardNames) {
      const bool placed = indexOf(kPositions, type) < fields.size();
      if (indexOf(field, type) < fields.size() || (!placed && field != std::string_view(kPositions))) continue;
      if (std::erase(names, name) > 0) addStandard(field, type, fmt::format("{}/{}", group, name));
    }
    if (header.counts[type] == 0) return;
    if (indexOf(kMasses, type) < fields.size()) header.mass_table[type] = 0;

    for (const std::string& name : names) {
      const std::string location = fmt::format("{}/{}", group, name);
      const bool reserved = std::ranges::any_of(kStandardNames, [&](const auto& known) { return name == known.first; });
      const bool wanted = inspection_.full || std::ranges::count(inspection_.extras, name) > 0;
      if (reserved || !wanted || !hdf5::isKind(file_, location, H5I_DATASET)) continue;
      const Dataset dataset(file_, path_, location);
      if (widthOf(dataset) > 0 && dataset.shape()[0] == header.counts[type]) add(name, type, location, dataset);
    }
  }

  void addStandard(const std::string& field, int type, const std::string& location) {
    const Dataset dataset(file_, path_, location);
    const int width = widthOf(dataset);
    const int widest = field == kPositions || field == kVelocities ? max_dimensions : 1;
    if (width < 1 || width > widest) {
      refuse(path_, "{} must hold {} for each particle", location, widest == 1 ? "one number" : "1 to 8 numbers");
    }
    const std::int64_t rows = dataset.shape()[0];
    if (field == kPositions) header.counts[type] = rows;
    if (field == kPositions && inspection_.full) {
      header.unwritten[type] = !dataset.isWhollyWritten();
      for (std::string& source : dataset.sources()) sources.push_back(std::move(source));
    }
    if (rows != header.counts[type]) {
      refuse(path_, "{} has {} rows, but there are {} positions", location, rows, header.counts[type]);
    }
    add(field, type, location, dataset);
    if (location.ends_with(kIntegerCoordinates)) {
      fields.back().scalar = Scalar::float64;
      if (!(boxSize() > 0)) refuse(path_, "{} needs a BoxSize, and the header has none", location);
    } else if (inspection_.full) {
      readDatasetUnit(file_, location, field, *this);
    }
  }

  void add(const std::string& field, int type, const std::string& location, const Dataset& dataset) {
    const Scalar scalar = scalarFor(field, dataset.storedType().value_or(StoredType{}));
    fields.push_back({field, type, widthOf(dataset), scalar, header.counts[type]});
    datasets_.push_back(location);
  }

  double boxSize() const {
    const std::vector<double> sides = hdf5::numbers(file_, "Header", "BoxSize");
    return sides.empty() ? 0 : sides[0];
  }

  /// Gadget-4 can store coordinates as integers whose whole range spans the box.
  void readIntegerCoordinates(Dataset& dataset, Rows rows, const Target& target) const {
    constexpr std::int64_t kBlockRows = 1 << 18;
    const double step = std::ldexp(boxSize(), -8 * dataset.storedType().value_or(StoredType{}).bytes);
    std::vector<double> values(std::min(rows.count, kBlockRows) * target.width);
    for (std::int64_t done = 0; done < rows.count; done += kBlockRows) {
      const Rows block = rows.overlap({rows.first + done, kBlockRows});
      dataset.read(block, {target.field, target.width, Scalar::float64, values.data()});
      withScalar(target.type, [&]<class T>(T) {
        std::transform(values.begin(), values.begin() + block.count * target.width, static_cast<T*>(target.at(done)),
                       [&](double value) { return static_cast<T>(value * step); });
      });
    }
  }

  [[noreturn]] void refuseAsNoSnapshot() const {
    std::string example = "path";
    for (const std::string& name : hdf5::members(file_)) {
      if (hdf5::isKind(file_, name, H5I_DATASET) && widthOf(Dataset(file_, path_, name)) > 1) example = excerpt(name);
    }
    refuse(path_, "not a snapshot, as it has no /PartType groups; name a dataset of points as {}:/{}", path_, example);
  }

  std::string path_;
  Inspection inspection_;
  Handle file_;
  std::vector<std::string> datasets_;  ///< For each of `fields`.
};

}  // namespace

std::unique_ptr<Piece> openGadgetHdf5(const std::string& path, const Inspection& inspection) {
  return std::make_unique<GadgetHdf5>(path, inspection);
}

}  // namespace kith::io
