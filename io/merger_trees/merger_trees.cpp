#include "io/merger_trees/merger_trees.hpp"

#include <fmt/ranges.h>

#include <filesystem>

#include "io/merger_trees/tree_file.hpp"

namespace kith::io {
namespace {

std::string scratchFolder(const std::string& output, const std::string& chosen) {
  const std::string folder = chosen.empty() ? std::filesystem::path(output).parent_path().string() : chosen;
  return folder.empty() ? "." : folder;
}

OutputOptions outputOptionsFor(const Series& series, const MergerTreeOptions& options) {
  OutputOptions output{.shards = options.shards, .sync = options.sync};
  for (const StoredCatalogue& catalogue : series)
    std::ranges::copy(catalogue.files(), std::back_inserter(output.inputs));
  return output;
}

/// Rows are made by snapshot and written by tree. In between, each waits on the disk of the rank that will write it,
/// in one of as many batches as there are snapshots.
void writeRows(comm::Communicator& world, const Series& series, const Forest& forest, const Spool<Links>& links,
               const TreeHaloWriter& writer, const std::string& scratch) {
  const Rows share = shareOf(series.total(), world);
  const std::int64_t batchRows = share.count / series.size() + 1;
  Spool<TreeRow> batches(scratch);
  for (int snapshot = 0; snapshot < series.size(); ++snapshot) {
    const std::vector<TreeRow> rows = treeRows(world, series, forest, snapshot, links.read(snapshot));
    batches.addEach(deliver(world, rows, [&](const TreeRow& row) { return ownerOf(row.row, series.total(), world); }),
                    [&](const TreeRow& row) { return (row.row - share.first) / batchRows; });
  }
  for (int batch = 0; batch < series.size(); ++batch) {
    std::vector<TreeRow> rows = batches.read(batch);
    std::ranges::sort(rows, {}, &TreeRow::row);
    writer.append(rows);
  }
}

}  // namespace

MergerTreeSummary writeMergerTrees(comm::Communicator& world, const std::vector<std::string>& catalogues,
                                   const std::string& path, const MergerTreeOptions& options) {
  return world.guard([&] {
    world.requireSame(fmt::format("the catalogues {}, with groups {} and same_run {}", fmt::join(catalogues, " "),
                                  options.groups, options.same_run));
    const Series series(world, catalogues, options.groups);
    OutputFile file(world, path, outputOptionsFor(series, options));
    const TreeHaloWriter writer(world, file, series);
    const std::string scratch = scratchFolder(path, options.scratch);

    MergerTreeSummary summary{.subhaloes = series.haloes() == Listing::subhaloes, .haloes = series.total()};
    for (const StoredCatalogue& catalogue : series) summary.catalogues.push_back(catalogue.path());
    const auto note = [&](const std::vector<std::string>& notices) {
      summary.notices.insert(summary.notices.end(), notices.begin(), notices.end());
    };
    note(series.notices());

    Spool<Links> links(scratch);
    Forest forest(world, series, scratch);
    note(linkSnapshots(world, series, options, links, forest));
    forest.grow();
    summary.trees = forest.treeCount();
    summary.largest = world.max(forest.lengths().empty() ? 0 : std::ranges::max(forest.lengths()));
    require(summary.largest <= INT32_MAX, "a tree has {} haloes, more than the 32-bit pointers of the file can reach",
            summary.largest);

    writeRows(world, series, forest, links, writer, scratch);
    note(writeTreeTables(world, file, series, forest));
    if (!summary.notices.empty()) file.setParameter("notices", fmt::format("{}", fmt::join(summary.notices, "\n")));
    file.commit();
    return summary;
  });
}

}  // namespace kith::io
