#include <bit>

#include "io/output/gadget_header.hpp"
#include "io/output/labels.hpp"
#include "io/output/output_path.hpp"
#include "io/output/staged_file.hpp"
#include "particles/input.hpp"
#include "particles/test_particles.hpp"

namespace kith::cli {
namespace {

class Generate final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.choice("KIND", set_.kind, kindNames(), "How the particles lie", Need::required);
    const auto readCount = [this](const std::string& text) {
      parse(text, set_.total);
      require(set_.total >= 0 && set_.total <= kMostParticles, "must be 0 to {}, not {}", kMostParticles, text);
    };
    options.custom("COUNT", "", readCount, "How many, such as 1000 or 1e7", Need::required);
    set_.declare(options);
    options.particles("open for galaxy and surface, else 1", "single");
    options.output("A .npy file, or a Gadget-style HDF5 snapshot", Need::required);
  }

  void validate(const CommonOptions& common) const override {
    if (asNpy(common)) {
      require(!common.shards, "--shards needs an HDF5 output, not .npy");
    } else {
      requireHdf5Output(common);
      require(set_.dimensions == 3, "a snapshot has 3 dimensions; write {} to a .npy file", set_.dimensions);
    }
    TestParticles(set_).applyOptions(common);
  }

  std::vector<IdleOption> idleOptions(const CommonOptions&) const override { return set_.idleOptions(); }

  void run(Session& session) override {
    const CommonOptions& common = session.options();
    set_.applyOptions(common);
    share_ = io::shareOf(set_.total, session.world());
    if (asNpy(common)) {
      writeNpy(session);
    } else {
      writeSnapshot(session);
    }
    session.summary().set("points", set_.total);
    session.summary().set("kind", nameOf(set_.kind));
    session.summary().set("device", "cpu");
    session.summary().set("output", common.output);
    session.say("Wrote {} ({}) to {}", counted(set_.total, "point"), nameOf(set_.kind), common.output);
  }

 private:
  static constexpr std::int64_t kMostParticles = std::int64_t{1} << 50;
  static constexpr std::int64_t kBatch = 1 << 20;

  static bool asNpy(const CommonOptions& common) { return io::suffixOf(common.output) == ".npy"; }

  /// Hands this rank's share to `write(first, rows)` a batch at a time, so that any count fits in memory.
  template <class Write>
  void inBatches(Session& session, Write write) const {
    const std::int64_t batches = session.world().max((share_.count + kBatch - 1) / kBatch);
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      session.startPart(batch, batches);
      const io::Rows part = share_.overlap({share_.first + batch * kBatch, kBatch});
      const Array rows = session.phase("generate", [&] { return set_.make(part); });
      session.phase("write", [&] { write(part.first, rows); });
    }
  }

  std::string npyHeader() const {
    constexpr std::size_t kHeaderBytes = 128;
    std::string header("\x93NUMPY\x01\x00", 8);
    header += {static_cast<char>(kHeaderBytes - 10), '\0'};  // the length of what follows
    header += fmt::format("{{'descr': '{}f{}', 'fortran_order': False, 'shape': ({}, {}), }}",
                          std::endian::native == std::endian::little ? '<' : '>', sizeOf(set_.type), set_.total,
                          set_.dimensions);
    header.resize(kHeaderBytes - 1, ' ');
    return header + '\n';
  }

  void writeNpy(Session& session) const {
    io::StagedFile file(session.world(), session.options().output, {}, io::Contents::particles,
                        session.options().sync());
    const std::string header = npyHeader();
    const auto offsetOf = [&](std::int64_t row) {
      return std::ssize(header) + row * set_.dimensions * static_cast<std::int64_t>(sizeOf(set_.type));
    };
    file.append(session.world().rank() == 0 ? header : "");
    file.requireRoom(offsetOf(set_.total));
    inBatches(session, [&](std::int64_t first, const Array& rows) {
      file.writeAt(offsetOf(first), {static_cast<const std::byte*>(rows.data()), rows.bytes()});
    });
    session.phase("write", [&] { file.commit(); });
  }

  void writeSnapshot(Session& session) const {
    io::OutputFile file(
        session.world(), session.options().output,
        {.shards = session.options().shards, .contents = io::Contents::particles, .sync = session.options().sync()});
    file.setParameter("command", session.options().command);
    file.setParameter("kind", nameOf(set_.kind));
    file.setParameter("seed", set_.seed);
    io::writeSnapshotHeader(file, {.box = set_.box, .cosmology = {.hubble = 1}}, set_.total, 1);
    const auto rowBytes = static_cast<double>(3 * sizeOf(set_.type) + sizeof(std::uint64_t) +
                                              (set_.hasSatellites() ? 3 * sizeof(float) : 0));
    io::requireDiskSpace(session.options().output, static_cast<double>(set_.total) * rowBytes, file.freeBytes());
    const auto positions = file.createDataset("/PartType1/Coordinates", io::datasetTypeOf(set_.type), share_.count, 3);
    const auto ids = file.createDataset("/PartType1/ParticleIDs", io::DatasetType::uint64, share_.count);
    io::label(file, "/PartType1/Coordinates", {}, io::kLength, "Position");
    io::label(file, "/PartType1/ParticleIDs", {}, io::kNumber, "Particle id");
    std::optional<io::OutputFile::Dataset> velocities;
    if (set_.hasSatellites()) {
      velocities = file.createDataset("/PartType1/Velocities", io::DatasetType::float32, share_.count, 3);
      io::label(file, "/PartType1/Velocities", {}, io::kVelocity, "Velocity, in units in which G is 1");
    }
    inBatches(session, [&](std::int64_t first, const Array& rows) {
      if (velocities) file.append(*velocities, set_.makeVelocities({first, rows.rows()}).data(), rows.rows());
      file.append(positions, rows.data(), rows.rows());
      file.append(ids, io::numbered({first, rows.rows()}).data(), rows.rows());
    });
    session.phase("write", [&] { file.commit(); });
  }

  TestParticles set_;
  io::Rows share_;
};

}  // namespace

std::unique_ptr<Subcommand> makeGenerate() { return std::make_unique<Generate>(); }

}  // namespace kith::cli
