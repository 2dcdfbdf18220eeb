#include "io/catalogue/member_search.hpp"
#include "io/copy/snapshot_copy.hpp"
#include "session/session.hpp"

namespace kith::cli {
namespace {

class Extract final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.value("CATALOGUE", "", catalogueName_, "A catalogue: a file, or a folder that holds one", Need::required);
    options.value("--group", "N", group_, "The row of a group, from 0");
    options.value("--subhalo", "N", subhalo_, "The row of a subhalo, from 0");
    options.exclusive("--group", "--subhalo");
    options.value("--snapshot", "PATH", snapshotName_, "The catalogue's snapshot (default: where it was)");
    options.output("An HDF5 snapshot of the halo's particles", Need::required);
    options.particles("the snapshot's", "the snapshot's");
  }

  std::vector<IdleOption> idleOptions(const CommonOptions&) const override {
    return {{"--types"}, {"--box"}, {"--precision"}};
  }

  void validate(const CommonOptions& common) const override {
    require(group_ || subhalo_, "choose a halo with --group N or --subhalo N");
    require(halo() >= 0, "haloes are numbered from 0, so there is no {} {}", nounOf(haloes()), halo());
    requireHdf5Output(common);
  }

  void run(Session& session) override {
    comm::Communicator& world = session.world();
    const CommonOptions& common = session.options();
    const io::StoredCatalogue catalogue(world, catalogueName_);
    requireHalo(catalogue);
    if (snapshotName_.empty()) snapshotName_ = io::findSnapshot(world, catalogue);
    const io::Description snapshot = describeSnapshot(world, catalogue);

    std::vector<std::string> inputs = catalogue.files();
    inputs.insert(inputs.end(), snapshot.files.begin(), snapshot.files.end());
    inputs.insert(inputs.end(), {io::sortedSnapshotOf(catalogue), catalogue.parameters().text("snapshot")});
    io::OutputFile file(world, common.output, {inputs, common.shards, io::Contents::particles, common.sync()});
    const Array rows =
        session.phase("search", [&] { return io::findMembers(world, catalogue, haloes(), halo(), snapshotName_); });
    session.phase("write", [&] {
      session.inputNotices(io::copySnapshot(world, snapshot, {{rows}}, file));
      file.setAttributes("/", {{"catalogue", catalogue.path()}, {nounOf(haloes()), halo()}});
      file.commit();
    });

    const std::int64_t members = world.sum(rows.rows());
    session.summary().set("device", "cpu");
    session.summary().set(nounOf(haloes()), halo());
    session.summary().set("members", members);
    session.summary().set("snapshot", snapshot.files[0]);
    session.say("Took the {} of {} {} from {}", counted(members, "member"), nounOf(haloes()), halo(),
                snapshot.files[0]);
    session.reportFile("output", common.output);
  }

 private:
  io::Listing haloes() const { return group_ ? io::Listing::groups : io::Listing::subhaloes; }
  std::int64_t halo() const { return group_ ? *group_ : *subhalo_; }

  void requireHalo(const io::StoredCatalogue& catalogue) const {
    require(group_ || catalogue.hasSubhaloes(), "{} has no subhaloes; make it with 'kith fof --subhaloes'",
            catalogue.path());
    require(halo() < catalogue.count(haloes()), "there is no {} {}: {} has {}, numbered from 0", nounOf(haloes()),
            halo(), catalogue.path(), counted(catalogue.count(haloes()), nounOf(haloes())));
    if (io::sortedSnapshotOf(catalogue).empty()) catalogue.requireMembers();
  }

  /// A binary snapshot gets a new header. The catalogue knows better what goes in it, from the options of `kith fof`.
  io::Description describeSnapshot(comm::Communicator& world, const io::StoredCatalogue& catalogue) const {
    io::Description snapshot = io::Snapshot(world, snapshotName_).description();
    require(!io::holdsHaloes(snapshot.format), "{} is a catalogue, and no snapshot", snapshotName_);
    io::requireCopyable(snapshot);
    if (snapshot.format == io::Format::gadget_hdf5 || io::lengthFactor(catalogue) != 1) return snapshot;
    const io::Simulation& run = catalogue.simulation();
    if (catalogue.dimensions() == snapshot.dimensions) snapshot.box = run.box;
    snapshot.cosmology = run.cosmology;
    snapshot.units = run.units;
    snapshot.comoving = run.comoving;
    snapshot.scale_factor = run.scale_factor;
    snapshot.redshift = run.redshift;
    return snapshot;
  }

  std::string catalogueName_;
  std::string snapshotName_;
  std::optional<std::int64_t> group_;
  std::optional<std::int64_t> subhalo_;
};

}  // namespace

std::unique_ptr<Subcommand> makeExtract() { return std::make_unique<Extract>(); }

}  // namespace kith::cli
