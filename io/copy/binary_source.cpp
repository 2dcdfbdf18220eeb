// Gadget's binary formats and tipsy, whose copies get the names and the velocities of Gadget's HDF5 format.
#include <cmath>

#include "io/copy/source.hpp"
#include "io/output/gadget_header.hpp"
#include "io/output/labels.hpp"
#include "io/snapshot/formats/formats.hpp"

namespace kith::io {
namespace {

constexpr double kGadgetVelocityExponent = 0.5;

struct KnownField {
  std::string_view stored;
  const char* dataset;
  std::optional<Quantity> quantity;
  const char* description;
};

constexpr Quantity kDensity{.length = -3, .mass = 1, .a = -3};
constexpr auto kKnownFields = std::to_array<KnownField>({
    {kPositions, "Coordinates", kLength, "Position"},
    {kVelocities, "Velocities", Quantity{.velocity = 1, .a = kGadgetVelocityExponent}, "Velocity"},
    {kIds, kIdDataset, kNumber, "Particle id"},
    {kMasses, "Masses", kMass, "Mass"},
    {kPotentials, "Potential", {}, "Gravitational potential"},
    {"InternalEnergy", "InternalEnergy", Quantity{.velocity = 2}, "Thermal energy per unit mass"},
    {"Density", "Density", kDensity, "Gas density"},
    {"SmoothingLength", "SmoothingLength", kLength, "Smoothing length"},
    {"Acceleration", "Acceleration", {}, "Acceleration"},
    {"TimeStep", "TimeStep", {}, "Time step"},
    {"RateOfChangeOfEntropy", "RateOfChangeOfEntropy", {}, "Rate of change of the entropic function"},
    {"ElectronAbundance", "ElectronAbundance", kNumber, "Abundance of free electrons"},
    {"NeutralHydrogenAbundance", "NeutralHydrogenAbundance", kNumber, "Abundance of neutral hydrogen"},
    {"HII", "HII", kNumber, "Abundance of ionised hydrogen"},
    {"HeI", "HeI", kNumber, "Abundance of neutral helium"},
    {"HeII", "HeII", kNumber, "Abundance of singly ionised helium"},
    {"HeIII", "HeIII", kNumber, "Abundance of doubly ionised helium"},
    {"StarFormationRate", "StarFormationRate", {}, "Rate of star formation"},
    {"Metallicity", "Metallicity", kNumber, "Metallicity"},
    {"StellarFormationTime", "StellarFormationTime", {}, "Time or scale factor of formation"},
    {"BH_Mass", "BH_Mass", kMass, "Mass of the black hole"},
    {"BH_Mdot", "BH_Mdot", {}, "Rate of accretion"},
    {"rho", "rho", kDensity, "Gas density"},
    {"temp", "temp", {}, "Gas temperature"},
    {"hsmooth", "hsmooth", kLength, "Smoothing or softening length"},
    {"metals", "metals", kNumber, "Metallicity"},
    {"tform", "tform", {}, "Time of formation"},
    {"eps", "eps", kLength, "Softening length"},
});

const KnownField& knownAs(const CopiedField& field) {
  return *std::ranges::find(kKnownFields, field.name, &KnownField::dataset);
}

class BinarySource final : public CopySource {
 public:
  explicit BinarySource(const Description& snapshot) : snapshot_(snapshot) {}

  ByType<std::int64_t> countsIn(const std::string& piece) const override { return openPiece(piece)->header.counts; }

  std::vector<CopiedField> fieldsOf(int type, const std::string& path, std::int64_t /*rows*/,
                                    std::vector<std::string>& notices) const override {
    const std::unique_ptr<Piece> piece = openPiece(path);
    const std::string notice = "the copy of the snapshot lacks those of its blocks that Kith does not know";
    if (piece->header.skipped_blocks && std::ranges::count(notices, notice) == 0) notices.push_back(notice);

    std::vector<CopiedField> fields;
    for (const KnownField& known : kKnownFields) {
      if (!snapshot_.has(known.stored, {type}) || (known.stored == kMasses && snapshot_.mass_table[type] != 0))
        continue;
      const std::size_t index = piece->indexOf(known.stored, type);
      const StoredField stored = index < piece->fields.size() ? piece->fields[index] : StoredField{};
      const DatasetType values = known.stored == kIds ? DatasetType::uint64 : datasetTypeOf(stored.scalar);
      fields.push_back({known.dataset, RowFormat::of(values, stored.width == 1 ? kFlat : stored.width)});
    }
    return fields;
  }

  void read(const std::string& path, int type, const CopiedField& field, Rows rows, std::byte* into) const override {
    const std::unique_ptr<Piece> piece = openPiece(path);
    const std::string name(knownAs(field).stored);
    const Scalar scalar = name == kIds ? Scalar::int64 : static_cast<Scalar>(std::get<DatasetType>(field.format.type));
    const Target target{name, static_cast<int>(field.format.bytes / sizeOf(scalar)), scalar, into};
    const double sharedMass = name == kMasses ? piece->header.mass_table[type] : 0;
    if (sharedMass == 0) piece->read(type, rows, {&target, 1});

    const double toGadget = std::pow(snapshot_.scale_factor, snapshot_.velocity_exponent - kGadgetVelocityExponent);
    withScalar(scalar, [&]<class T>(T) {
      const std::span values(static_cast<T*>(target.data), rows.count * target.width);
      if (sharedMass != 0) std::ranges::fill(values, static_cast<T>(sharedMass));
      if (name != kVelocities) return;
      for (T& value : values) value = static_cast<T>(static_cast<double>(value) * toGadget);
    });
  }

  void describe(OutputFile& file, int type, const std::string& /*piece*/,
                const std::vector<CopiedField>& fields) const override {
    for (const CopiedField& field : fields) {
      const KnownField& known = knownAs(field);
      if (known.quantity) {
        label(file, datasetOf(type, field.name), snapshot_, *known.quantity, known.description);
      } else {
        label(file, datasetOf(type, field.name), kUnitsOfInput, known.description);
      }
    }
  }

  void writeMetadata(OutputFile& file, const ByType<std::int64_t>& counts) const override {
    writeSnapshotHeader(file, snapshot_, {counts.begin(), counts.begin() + kGadgetTypes}, snapshot_.mass_table);
  }

 private:
  const Description& snapshot_;
};

}  // namespace

std::unique_ptr<CopySource> binarySource(const Description& snapshot) {
  return std::make_unique<BinarySource>(snapshot);
}

}  // namespace kith::io
