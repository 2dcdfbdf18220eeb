#include "io/merger_trees/merger_trees.hpp"
#include "session/session.hpp"

namespace kith::cli {
namespace {

class Trees final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.words("CATALOGUE", catalogues_, "Catalogues of one run, or folders of them, in any order");
    options.flag("--groups", trees_.groups, "Link the groups even if there are subhaloes");
    options.flag("--same-run", trees_.same_run, "Link catalogues even if they seem to be of different runs");
    options.value("--scratch", "DIR", trees_.scratch, "A folder for scratch files (default: the output's)");
    options.output("An HDF5 file like Gadget-4's trees.hdf5", Need::required);
    options.particles("the catalogues'", "the catalogues'");
  }

  std::vector<IdleOption> idleOptions(const CommonOptions&) const override {
    return {{"--types"}, {"--box"}, {"--precision"}};
  }

  void validate(const CommonOptions& common) const override { requireHdf5Output(common); }

  void run(Session& session) override {
    const CommonOptions& common = session.options();
    trees_.shards = common.shards;
    trees_.sync = common.sync();
    trees_.on_progress = [&](double done) { session.showProgress(done); };
    const io::MergerTreeSummary found = session.phase(
        "link", [&] { return io::writeMergerTrees(session.world(), catalogues_, common.output, trees_); });
    session.inputNotices(found.notices);

    Summary& summary = session.summary();
    summary.set("device", "cpu");
    summary.set("catalogues", found.catalogues);
    summary.set("linked", found.subhaloes ? "subhaloes" : "groups");
    summary.set("haloes", found.haloes);
    summary.set("trees", found.trees);
    summary.set("largest", found.largest);
    session.say("Linked {} of {} into {}, the largest with {}",
                counted(found.haloes, found.subhaloes ? "subhalo" : "group"),
                counted(std::ssize(found.catalogues), "catalogue"), counted(found.trees, "tree"), found.largest);
    session.reportFile("output", common.output);
  }

 private:
  std::vector<std::string> catalogues_;
  io::MergerTreeOptions trees_;
};

}  // namespace

std::unique_ptr<Subcommand> makeTrees() { return std::make_unique<Trees>(); }

}  // namespace kith::cli
