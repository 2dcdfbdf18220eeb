#include "density/gridding.hpp"
#include "reports/extremes.hpp"
#include "reports/footprint.hpp"

namespace kith::cli {
namespace {

class Density final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.input();
    smoothing_.declare(options);
    options.choice("--mode", search_.mode, {{"gather", SumMode::gather}, {"scatter", SumMode::scatter}},
                   "Sum with the point's own smoothing length (default), or with each neighbour's");
    options.flag("--exclude-self", search_.exclude_self, "Leave the point itself out of its sums");
    sources_.declare(options);
    options.value("--queries", "FILE", queriesName_, "Compute at these points, not at the input's own");
    options.types("--query-types", queryTypes_, "Particle types to take from the queries' file");
    options.needs("--query-types", "--queries");
    gridding_.declare(options);
    options.output("An HDF5 file for /densities and /means or, without a grid, a .csv, .tsv or .txt table");
    options.dryRun();
    options.exclusive("--exclude-self", "--queries");
    for (const char* grid : {"--grid", "--project"}) {
      options.exclusive(grid, "--queries");
      options.exclusive(grid, "--exclude-self");
    }
  }

  void validate(const CommonOptions& common) const override {
    require(!gridding_.isWanted() || !io::namesTextTable(common.output),
            "a grid cannot be written as a table of text; end the output's name in .hdf5");
    requireHdf5OrTable(common);
    smoothing_.validate(common);
    gridding_.validate(common);
    require(!gridding_.isWanted() || !common.given.contains("--mode") || search_.mode == SumMode::scatter,
            "a grid scatters each particle's mass, which conserves it; to gather at other points, use --queries");
  }

  std::vector<IdleOption> idleOptions(const CommonOptions& common) const override {
    if (!common.output.empty() || common.dry_run) return {};
    return {IdleOption::withoutOutput("--field")};
  }

  void run(Session& session) override {
    Input input(session, Measures::volumes);
    const std::optional<Input> separate = input.openSecond(queriesName_, queryTypes_);
    const Input& queries = separate ? *separate : input;
    const Input& owners = search_.mode == SumMode::gather ? queries : input;
    smoothing_.choose(input, owners);
    sources_.choose(input);
    if (gridding_.isWanted()) gridding_.choose(session, input);
    Footprint footprint = gridding_.isWanted() ? gridFootprint(input) : footprintOf(input, queries, owners);
    const Output output = input.createOutput(separate);
    if (output.file) footprint.disk = {output.file->freeBytes(), footprint.results};
    if (output.table) {
      const auto values = static_cast<double>(queries.total() * (2 + sources_.width()));
      footprint.disk = textDiskUse(*output.table, values, input.precision());
      footprint.results += values * io::mostTextBytes(input.precision());
    }
    if (!shouldRun(session, input, footprint, separate)) return;
    session.expectWork(cpu_seconds::toBuild(input.total()) +
                       cpu_seconds::toFindNeighbours(queries.total(), smoothing_.neighbours()) +
                       (gridding_.isWanted() ? cpu_seconds::toFillGrid(input.total(), gridding_.cells()) : 0));

    sources_.read(input);
    smoothing_.read(session);
    if (gridding_.isWanted()) return gridding_.run(session, input, smoothing_, sources_, output);
    runAtPoints(session, input, separate, output);
  }

 private:
  /// The masses, any stored lengths and the fields of all particles, in double precision.
  double sourceBytes(const Input& input) const {
    return static_cast<double>(input.total()) * (1 + (smoothing_.areStored() ? 1 : 0) + sources_.width()) *
           sizeof(double);
  }

  /// The running sums of so many terms at each point, or those that solving for weighted lengths takes.
  double sumBytes(const Input& points, int terms) const {
    const auto each = static_cast<double>(24 + 4 * sizeOf(points.precision()));
    return static_cast<double>(points.total()) * std::max(terms, smoothing_.areWeighted() ? 3 : 0) * each;
  }

  Footprint footprintOf(const Input& input, const Input& queries, const Input& owners) const {
    const auto values = static_cast<double>(queries.total() * (1 + sources_.width()) + owners.total());
    const double results = values * static_cast<double>(sizeOf(input.precision()));
    const bool fromKnnRows = smoothing_.isSimplest() && search_.mode == SumMode::gather && !search_.exclude_self;
    const double sums = fromKnnRows ? 0 : sumBytes(queries, 1 + sources_.width());
    return {.inputs = sourceBytes(input), .work = 2 * sourceBytes(input) + sums + results, .results = results};
  }

  /// The sums behind each value of a grid take twice its size.
  Footprint gridFootprint(const Input& input) const {
    const double results = gridding_.cells() * (1 + sources_.width()) * sizeof(double);
    return {.inputs = sourceBytes(input),
            .work = 2 * sourceBytes(input) + std::max(sumBytes(input, 0), 3 * results),
            .results = results};
  }

  void runAtPoints(Session& session, const Input& input, const std::optional<Input>& separate, const Output& output) {
    const io::Particles queries = separate ? separate->read() : io::Particles{};
    if (separate) search_.queries = io::pointsOf(queries.positions);
    smoothing_.applyTo(search_);
    sources_.applyTo(search_);
    const Tree tree = input.buildTree(sources_.positions());
    const Densities found =
        session.phase("search", [&] { return tree.density(search_); }, finiteCheck(separate, queries));
    session.phase("write", [&] {
      smoothing_.record(session, output.file.get());
      if (output.file) write(*output.file, input.description(), found);
      if (output.table) output.table->append(textColumns(found));
    });

    const bool scatters = search_.mode == SumMode::scatter;
    session.summary().set("mode", scatters ? "scatter" : "gather");
    session.say("Computed densities ({}{}{}){} from {}", smoothing_.describe(), scatters ? ", scattered" : "",
                search_.exclude_self ? ", without self" : "",
                separate ? " at " + separate->describePoints("query point") : "", session.describeRun());
    Extremes().add(found.smoothing_lengths).report(session, "smoothing_length", "Smoothing lengths");
    Extremes().add(found.densities).report(session, "density", "Densities");
    output.commit(session);
  }

  void write(io::OutputFile& output, const io::Description& input, const Densities& found) const {
    output.setParameter("mode", search_.mode == SumMode::scatter ? "scatter" : "gather");
    if (search_.exclude_self) output.setParameter("exclude_self", 1);
    output.write("/smoothing_lengths", found.smoothing_lengths);
    output.write("/densities", found.densities);
    io::label(output, "/smoothing_lengths", input, io::kLength, smoothing_.describeLengths());
    io::label(output, "/densities", input, sources_.density(input.dimensions), "SPH density");
    sources_.write(output, found.means, found.densities.rows(), {});
  }

  std::vector<io::TextColumn> textColumns(const Densities& found) const {
    std::vector<io::TextColumn> columns{{"densities", found.densities}};
    const bool lengthsAreOfQueries = search_.mode == SumMode::gather || queriesName_.empty();
    if (lengthsAreOfQueries) columns.push_back({"smoothing_lengths", found.smoothing_lengths});
    sources_.addMeans(columns, found.means);
    return columns;
  }

  DensityOptions search_;
  Smoothing smoothing_;
  Sources sources_;
  Gridding gridding_;
  std::string queriesName_;
  std::vector<int> queryTypes_;
};

}  // namespace

std::unique_ptr<Subcommand> makeDensity() { return std::make_unique<Density>(); }

}  // namespace kith::cli
