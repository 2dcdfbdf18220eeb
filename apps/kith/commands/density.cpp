#include "io/output/labels.hpp"
#include "particles/input.hpp"
#include "reports/extremes.hpp"
#include "reports/footprint.hpp"

namespace kith::cli {
namespace {

class Density final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.input();
    options.count("-k", "K", search_.k, "The kernel falls to zero at the k-th neighbour (default: 32)");
    options.choice("--kernel", search_.kernel,
                   {{kCubicSpline, SphKernel::cubic_spline}, {kWendland, SphKernel::wendland_c2}},
                   "Default: cubic-spline");
    options.nonNegative("--mass", mass_, "Of every particle (default: the file's, else 1)");
    options.value("--field", "NAME", fieldName_, "Also average this field over the kernel; 'kith info' lists them");
    options.value("--queries", "FILE", queriesName_, "Compute at these points, not at the input's own");
    options.types("--query-types", queryTypes_, "Particle types to take from the queries' file");
    options.needs("--query-types", "--queries");
    options.output("An HDF5 file for /smoothing_lengths, /densities and /means");
    options.dryRun();
  }

  void validate(const CommonOptions& common) const override { requireHdf5Output(common); }

  void run(Session& session) override {
    Input input(session, Measures::volumes);
    const std::optional<Input> separate = input.openSecond(queriesName_, queryTypes_);
    input.requireNeighbours(search_.k);
    Footprint footprint = footprintOf(input, separate);
    const auto output = input.createOutput(session.options().output, separate);
    if (output) footprint.disk = {output->freeBytes(), footprint.results};
    if (!shouldRun(session, input, footprint, separate)) return;
    const std::int64_t rows = separate ? separate->total() : input.total();
    session.expectWork(cpu_seconds::toBuild(input.total()) + cpu_seconds::toFindNeighbours(rows, search_.k));

    io::ReadOptions wanted{.masses = !mass_};
    if (!fieldName_.empty()) wanted.extras = {fieldName_};
    const io::Particles particles = input.read(wanted);
    const io::Particles queries = separate ? separate->read() : io::Particles{};
    if (separate) search_.queries = io::pointsOf(queries.positions);
    if (!fieldName_.empty()) search_.field = particles.extras.front().field();
    if (mass_) search_.masses = Field::strided(&*mass_, particles.count, 0);
    if (particles.masses) search_.masses = particles.masses.field();
    if (!search_.masses && input.isSnapshot())
      session.inputNotice("some particles have no mass, so each counts as 1; see --mass");
    input.noteFlatness(particles.positions);

    const Tree tree = input.buildTree(particles.positions);
    const Densities found =
        session.phase("search", [&] { return tree.density(search_); }, finiteCheck(separate, queries));
    if (output) session.phase("write", [&] { write(*output, input.description(), found); });

    session.summary().set("k", search_.k);
    session.summary().set("kernel", kernelName());
    session.say("Computed densities (k = {}, {}){} from {}", search_.k, kernelName(),
                separate ? " at " + separate->describePoints("query point") : "", session.describeRun());
    Extremes().add(found.smoothing_lengths).report(session, "smoothing_length", "Smoothing lengths");
    Extremes().add(found.densities).report(session, "density", "Densities");
    commitOutput(session, output.get());
  }

 private:
  static constexpr const char* kCubicSpline = "cubic-spline";
  static constexpr const char* kWendland = "wendland-c2";

  const char* kernelName() const { return search_.kernel == SphKernel::cubic_spline ? kCubicSpline : kWendland; }

  Footprint footprintOf(const Input& input, const std::optional<Input>& separate) const {
    const double fields = static_cast<double>(input.total() * sizeof(double)) + input.bytesOf(fieldName_);
    const auto rows = static_cast<double>(separate ? separate->total() : input.total());
    const int columns = 2 + (fieldName_.empty() ? 0 : input.field(fieldName_).width);
    const double results = rows * columns * static_cast<double>(sizeOf(input.precision()));
    return {.inputs = fields, .work = 2 * fields + results, .results = results};
  }

  void write(io::OutputFile& output, const io::Description& input, const Densities& found) const {
    output.setParameter("k", search_.k);
    output.setParameter("kernel", kernelName());
    if (mass_) output.setParameter("mass", *mass_);
    output.write("/smoothing_lengths", found.smoothing_lengths);
    output.write("/densities", found.densities);
    const io::Quantity density{
        .length = -input.dimensions, .mass = search_.masses ? 1 : 0, .a = -static_cast<double>(input.dimensions)};
    io::label(output, "/smoothing_lengths", input, io::kLength, "Distance to the k-th neighbour");
    io::label(output, "/densities", input, density, "SPH density");
    if (fieldName_.empty()) return;
    output.setParameter("field", fieldName_);
    output.write("/means", found.means);
    io::label(output, "/means", io::kUnitsOfInput, "Mean of " + fieldName_ + ", weighted by mass and the kernel");
  }

  DensityOptions search_;
  std::optional<double> mass_;
  std::string fieldName_;
  std::string queriesName_;
  std::vector<int> queryTypes_;
};

}  // namespace

std::unique_ptr<Subcommand> makeDensity() { return std::make_unique<Density>(); }

}  // namespace kith::cli
