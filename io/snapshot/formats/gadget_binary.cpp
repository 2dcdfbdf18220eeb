// Gadget's formats 1 and 2: Fortran records, which in format 2 each follow a record with their label.
#include "io/snapshot/formats/foreign.hpp"
#include "io/snapshot/formats/formats.hpp"
#include "io/snapshot/parsing/binary_piece.hpp"

namespace kith::io {
namespace {

constexpr std::int64_t kMarkerBytes = 4;
constexpr std::int64_t kMarkerPeriod = std::int64_t{1} << 32U;
constexpr std::int64_t kGadgetHeaderBytes = 256;
constexpr int kMaxBlocks = 1024;

/// The types of particle that have a row in a block, a bit for each.
using Holders = unsigned;
constexpr Holders kOfAll = (1U << kGadgetTypes) - 1;
constexpr Holders kOfGas = 1U << kGas;
constexpr Holders kOfStars = 1U << kStars;
constexpr Holders kOfBlackHoles = 1U << kBlackHoles;

struct Block {
  std::string_view label;
  const char* field;
  int width;
  Holders holders;
};

/// If one of the first so many blocks below has the wrong size, the file is damaged.
constexpr int kRequiredBlocks = 4;
constexpr auto kBlocks = std::to_array<Block>({
    {"POS ", kPositions, 3, kOfAll},
    {"VEL ", kVelocities, 3, kOfAll},
    {"ID  ", kIds, 1, kOfAll},
    {"MASS", kMasses, 1, kOfAll},
    {"POT ", kPotentials, 1, kOfAll},
    {"ACCE", "Acceleration", 3, kOfAll},
    {"TSTP", "TimeStep", 1, kOfAll},
    {"U   ", "InternalEnergy", 1, kOfGas},
    {"RHO ", "Density", 1, kOfGas},
    {"HSML", "SmoothingLength", 1, kOfGas},
    {"ENDT", "RateOfChangeOfEntropy", 1, kOfGas},
    {"NE  ", "ElectronAbundance", 1, kOfGas},
    {"NH  ", "NeutralHydrogenAbundance", 1, kOfGas},
    {"NHP ", "HII", 1, kOfGas},
    {"NHE ", "HeI", 1, kOfGas},
    {"NHEP", "HeII", 1, kOfGas},
    {"NHEQ", "HeIII", 1, kOfGas},
    {"SFR ", "StarFormationRate", 1, kOfGas},
    {"Z   ", "Metallicity", 1, kOfGas | kOfStars},
    {"AGE ", "StellarFormationTime", 1, kOfStars},
    {"BHMA", "BH_Mass", 1, kOfBlackHoles},
    {"BHMD", "BH_Mdot", 1, kOfBlackHoles},
});
constexpr const Block& kPositionBlock = kBlocks[0];
constexpr const Block& kMassBlock = kBlocks[3];

class GadgetParser {
 public:
  explicit GadgetParser(BinaryPiece& piece) : piece_(piece), file_(piece.file()), header_(piece.header) {
    const auto first = file_.valueAt<std::uint32_t>(0, false);
    swapped_ = first != 8 && first != kGadgetHeaderBytes;
    labelled_ = marker(0) == 8;
  }

  void parse() {
    if (labelled_) readLabel();
    readHeader();
    // Format 1 has no labels. It starts with these blocks; the rest depend on how the code was built.
    std::vector<std::string_view> order{"POS ", "VEL ", "ID  ", "MASS", "U   "};
    if (rowsOf(kMassBlock) == 0) std::erase(order, "MASS");
    for (int index = 0; index < kMaxBlocks && offset_ < file_.size(); ++index) {
      std::string label = labelled_ ? readLabel() : "";
      if (!labelled_ && index < std::ssize(order)) label = order[index];
      const auto* block = std::ranges::find(kBlocks, label, &Block::label);
      if (block != kBlocks.end() && readBlock(*block)) continue;
      header_.skipped_blocks = header_.skipped_blocks || !recordHas(0);
      skipRecord();
    }
    if (rowsOf(kPositionBlock) > 0 && !found(kPositions))
      refuse(file_.path(), "the file is cut off or has no POS block");
    if (rowsOf(kMassBlock) > 0 && !found(kMasses)) {
      piece_.notices.emplace_back("the header calls for a MASS block, but there is none");
    }
  }

 private:
  bool found(std::string_view field) const { return std::ranges::count(piece_.fields, field, &StoredField::name) > 0; }

  std::int64_t marker(std::int64_t offset) const { return file_.valueAt<std::uint32_t>(offset, swapped_); }

  /// Whether the record that starts here is whole and has this many bytes. Markers wrap at 2^32.
  bool recordHas(std::int64_t bytes) const {
    const std::int64_t end = offset_ + kMarkerBytes + bytes;
    const std::int64_t wrapped = bytes % kMarkerPeriod;
    return marker(offset_) == wrapped && end + kMarkerBytes <= file_.size() && marker(end) == wrapped;
  }

  /// Moves past a record, and returns where its payload starts.
  std::int64_t advance(std::int64_t bytes) {
    return std::exchange(offset_, offset_ + bytes + 2 * kMarkerBytes) + kMarkerBytes;
  }

  std::string readRecord(std::int64_t bytes, const char* what) {
    if (!recordHas(bytes)) refuse(file_.path(), "the file is cut off or damaged: no {} at byte {}", what, offset_);
    return file_.peek(advance(bytes), bytes);
  }

  std::string readLabel() {
    std::string label = readRecord(8, "block label").substr(0, 4);
    std::ranges::replace(label, '\0', ' ');
    return label;
  }

  void skipRecord() {
    for (std::int64_t bytes = marker(offset_); bytes < file_.size(); bytes += kMarkerPeriod) {
      if (recordHas(bytes)) return void(advance(bytes));
    }
    refuse(file_.path(), "the file is cut off or damaged: the block at byte {} has no end", offset_);
  }

  void readHeader() {
    if (const std::int64_t length = marker(offset_); length > 0 && length != kGadgetHeaderBytes && recordHas(length)) {
      refuseAsForeign(file_.path(), kGadget4Binary);
    }
    const std::string bytes = readRecord(kGadgetHeaderBytes, "256-byte Gadget header");
    const auto word = [&](int offset) -> std::int64_t { return load<std::uint32_t>(&bytes[offset], swapped_); };
    const auto real = [&](int offset) { return load<double>(&bytes[offset], swapped_); };

    header_.format = labelled_ ? Format::gadget_2 : Format::gadget_1;
    for (int type = 0; type < kGadgetTypes; ++type) {
      header_.counts[type] = word(4 * type);
      header_.mass_table[type] = real(24 + 8 * type);
      header_.totals[type] = word(96 + 4 * type) + word(168 + 4 * type) % (kMarkerPeriod / 2) * kMarkerPeriod;
    }
    header_.pieces = std::max(load<std::int32_t>(&bytes[124], swapped_), 1);

    Simulation& simulation = header_.simulation;
    simulation.code = Code::gadget;
    simulation.box = Box::periodic(real(128));
    simulation.cosmology = {.omega_matter = real(136), .omega_lambda = real(144), .hubble = real(152)};
    setGadgetTime(simulation, real(72), real(80), std::nullopt);
  }

  std::int64_t rowsOf(const Block& block, int type) const {
    if ((block.holders & 1U << static_cast<unsigned>(type)) == 0) return 0;
    return &block == &kMassBlock && header_.mass_table[type] != 0 ? 0 : header_.counts[type];
  }

  std::int64_t rowsOf(const Block& block) const {
    std::int64_t rows = 0;
    for (int type = 0; type < kGadgetTypes; ++type) rows += rowsOf(block, type);
    return rows;
  }

  /// Declares the block's field and moves past it. Returns false if the block is to be skipped instead.
  bool readBlock(const Block& block) {
    const std::int64_t rows = rowsOf(block);
    if (rows == 0 || found(block.field)) return false;

    const auto kind = block.label == "ID  " ? StoredType::Kind::unsigned_integer : StoredType::Kind::real;
    for (const int bytes : {4, 8}) {
      const std::int64_t stride = std::int64_t{block.width} * bytes;
      if (!recordHas(rows * stride)) continue;
      ColumnLayout layout{advance(rows * stride), stride, {kind, bytes, swapped_}};
      for (int type = 0; type < kGadgetTypes; ++type) {
        if (rowsOf(block, type) > 0) piece_.addField(block.field, type, layout, block.width);
        layout.offset += rowsOf(block, type) * stride;
      }
      return true;
    }
    if (&block >= &kBlocks[kRequiredBlocks]) return false;
    refuse(file_.path(),
           "the file is cut off or damaged: its header promises {} particles, but the block of their {} "
           "does not hold them",
           rows, block.field);
  }

  BinaryPiece& piece_;
  const File& file_;
  Header& header_;
  bool swapped_ = false;
  bool labelled_ = false;
  std::int64_t offset_ = 0;
};

}  // namespace

std::unique_ptr<Piece> openGadgetBinary(File file) {
  auto piece = std::make_unique<BinaryPiece>(std::move(file));
  GadgetParser(*piece).parse();
  return piece;
}

}  // namespace kith::io
