#include <sys/resource.h>

#include <algorithm>
#include <cmath>

#include "io/arrays/redistribute.hpp"
#include "io/output/labels.hpp"
#include "particles/input.hpp"
#include "reports/extremes.hpp"
#include "reports/footprint.hpp"
#include "support/environment.hpp"

namespace kith::cli {
namespace {

class Knn final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.input();
    options.count("-k", "K", search_.k, "Neighbours to find for each point", Need::required);
    options.value("--queries", "FILE", queriesName_, "Find the neighbours of these points, not of the input's own");
    options.types("--query-types", queryTypes_, "Particle types to take from the queries' file");
    options.needs("--query-types", "--queries");
    options.flag("--exclude-self", search_.exclude_self, "A point is not its own neighbour");
    options.nonNegative("--max-distance", maxDistance_, "Farther neighbours are given as distance inf and index -1");
    options.flag("--kth-only", search_.kth_only, "Keep only the k-th neighbour");
    options.choice("--index-type", search_.index_type, {{"int32", Scalar::int32}, {"int64", Scalar::int64}},
                   "Of the indices (default: int64)");
    options.output("An HDF5 file for /distances and /indices, or a .csv, .tsv or .txt table");
    options.dryRun();
  }

  void validate(const CommonOptions& common) const override {
    requireHdf5OrTable(common);
    require(queriesName_.empty() || !search_.exclude_self,
            "--exclude-self cannot go with --queries, whose points are not those of the input");
  }

  std::vector<IdleOption> idleOptions(const CommonOptions& common) const override {
    if (io::namesTextTable(common.output)) return {{"--index-type"}};
    if (!common.output.empty() || common.dry_run) return {};
    return {IdleOption::withoutOutput("--index-type"), IdleOption::withoutOutput("--kth-only")};
  }

  void run(Session& session) override {
    if (maxDistance_) search_.max_distance = *maxDistance_;
    Input input(session, Measures::distances);
    const std::optional<Input> separate = input.openSecond(queriesName_, queryTypes_);
    input.requireNeighbours(search_.k, search_.exclude_self);
    const Output output = input.createOutput(separate);
    const std::int64_t rows = separate ? separate->total() : input.total();
    const std::int64_t columns = search_.kth_only ? 1 : search_.k;
    const auto rowBytes = static_cast<double>(columns * (sizeOf(input.precision()) + sizeOf(search_.index_type)));
    Footprint footprint{.streamed = rowBytes * rows};
    if (output.file) footprint.disk = {output.file->freeBytes(), footprint.streamed};
    if (output.table) footprint.disk = textDiskUse(*output.table, 2.0 * columns * rows, input.precision());
    if (!shouldRun(session, input, footprint, separate)) return;
    session.expectWork(cpu_seconds::toBuild(input.total()) + cpu_seconds::toFindNeighbours(rows, search_.k));

    const io::Particles particles = input.read();
    const io::Particles queries = separate ? separate->read() : particles;
    io::OutputFile::Dataset distances{};
    io::OutputFile::Dataset indices{};
    if (io::OutputFile* const file = output.file.get()) {
      recordParameters(*file);
      const std::int64_t shape = search_.kth_only ? io::kFlat : columns;
      distances = file->createDataset("/distances", io::datasetTypeOf(input.precision()), queries.count, shape);
      indices = file->createDataset("/indices", io::datasetTypeOf(search_.index_type), queries.count, shape);
      io::label(*file, "/distances", input.description(), io::kLength, "Distance to each neighbour, nearest first");
      io::label(*file, "/indices", input.description(), io::kNumber, "Each neighbour's row among the input's points");
    }

    const Tree tree = input.buildTree(particles.positions);
    const double textBytes = output.table ? 2.0 * columns * io::mostTextBytes(input.precision()) : 0;
    const int batches = batchCount(session.world(), queries.count, rowBytes + textBytes, bool(output));
    Extremes kthDistance;
    for (int batch = 0; batch < batches; ++batch) {
      session.startPart(batch, batches);
      const auto search = [&] {
        if (!separate && batches == 1) return tree.knn(search_);
        return searchBatch(
            session, tree,
            output.table ? sharedBatch(session.world(), queries, batch, batches) : ownBatch(queries, batch, batches));
      };
      const Neighbours found = session.phase("search", search, finiteCheck(separate, queries));
      const auto write = [&] {
        if (output.table) {
          return output.table->append(
              {{"distances", found.distances, search_.kth_only}, {"indices", found.indices, search_.kth_only}});
        }
        output.file->awaitWrites();  // of the batch before, which went on while this one was searched
        output.file->startAppending(distances, found.distances);
        output.file->startAppending(indices, found.indices);
      };
      if (output) session.phase("write", write);
      kthDistance.add(found.distances, columns - 1);
    }

    session.summary().set("k", search_.k);
    session.summary().set("queries", rows);
    session.summary().set("batches", batches);
    session.say("Found {} of {}{}", counted(search_.k, "neighbour"),
                separate ? separate->describePoints("query point") + " among " : "", session.describeRun());
    kthDistance.report(session, "kth_distance", "Distance to the k-th neighbour");
    output.commit(session);
  }

 private:
  void recordParameters(io::OutputFile& output) const {
    output.setParameter("k", search_.k);
    output.setParameter("exclude_self", search_.exclude_self ? 1 : 0);
    output.setParameter("max_distance", search_.max_distance);
    output.setParameter("kth_only", search_.kth_only ? 1 : 0);
  }

  /// Larger batches are faster to search, but nothing can be written until the first is done. So a large output gets a
  /// few batches, and any result as many as it needs to fit in memory. The count is the same on every rank.
  static int batchCount(comm::Communicator& world, std::int64_t rows, double rowBytes, bool isWritten) {
    constexpr double kLeastBytesToOverlap = 256 << 20;
    constexpr double kMostToOverlap = 4;
    double room = kStreamedShare * static_cast<double>(availableHostMemory()) / world.localSize();
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {  // some batch systems ration memory with these
      if (rlimit limit{}; ::getrlimit(resource, &limit) == 0) {
        room = std::min(room, kStreamedShare * static_cast<double>(limit.rlim_cur));
      }
    }
    room = environmentNumber("KITH_BATCH_BYTES", room);
    const double bytes = static_cast<double>(rows) * rowBytes;
    const int held = isWritten && bytes > room ? 2 : 1;  // one is written while the next is searched
    const double toFit = std::ceil(static_cast<double>(rows) / std::max(1.0, std::floor(room / held / rowBytes)));
    const double toOverlap = isWritten ? std::min(bytes / kLeastBytesToOverlap, kMostToOverlap) : 0;
    return static_cast<int>(world.max(static_cast<std::int64_t>(std::max({1.0, toFit, toOverlap}))));
  }

  /// Consecutive queries, and the index of the first.
  struct Batch {
    Array positions;
    std::int64_t first;
  };

  /// A part of this rank's own queries.
  static Batch ownBatch(const io::Particles& queries, int batch, int batches) {
    const io::Rows part = io::shareOf(queries.count, batch, batches);
    return {io::rowsOf(queries.positions, part), queries.first + part.first};
  }

  /// This rank's share of a part of all queries. Lines of text differ in length, so they must be made in their order.
  static Batch sharedBatch(comm::Communicator& world, const io::Particles& queries, int batch, int batches) {
    const io::Rows part = io::shareOf(queries.total, batch, batches);
    const io::Rows held = part.overlap({queries.first, queries.count});
    const Array own = io::rowsOf(queries.positions, {held.count > 0 ? held.first - queries.first : 0, held.count});
    return {io::spreadEvenly(world, {own}), part.first + io::shareOf(part.count, world).first};
  }

  Neighbours searchBatch(Session& session, const Tree& tree, const Batch& batch) const {
    KnnOptions options = search_;
    options.queries = io::pointsOf(batch.positions);
    const Array ids = io::numbered({batch.first, options.exclude_self ? batch.positions.rows() : 0});
    if (options.exclude_self) options.query_ids = ids.field();
    session.world().agree();  // in case allocating the ids failed on some rank
    return tree.knn(options);
  }

  KnnOptions search_;
  std::optional<double> maxDistance_;
  std::string queriesName_;
  std::vector<int> queryTypes_;
};

}  // namespace

std::unique_ptr<Subcommand> makeKnn() { return std::make_unique<Knn>(); }

}  // namespace kith::cli
