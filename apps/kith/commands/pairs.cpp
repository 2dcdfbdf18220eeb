#include <algorithm>
#include <cmath>

#include "io/output/labels.hpp"
#include "io/snapshot/geometry.hpp"
#include "particles/input.hpp"
#include "reports/footprint.hpp"

namespace kith::cli {
namespace {

constexpr std::int64_t kMostBins = 1'000'000;

/// Reads "0.1,0.2,0.5", or "lin:LOW:HIGH:BINS" or "log:LOW:HIGH:BINS".
std::vector<double> parseEdges(const std::string& text) {
  std::vector<double> edges;
  const std::vector<std::string> parts = split(text, ':');
  if (parts.size() == 1) {
    parse(text, edges);
  } else {
    const bool logarithmic = parts[0] == "log";
    require(parts.size() == 4 && (logarithmic || parts[0] == "lin"), "'{}' is not like log:0.1:10:20 or lin:0:5:10",
            text);
    double low = 0;
    double high = 0;
    std::int64_t bins = 0;
    parse(parts[1], low);
    parse(parts[2], high);
    parse(parts[3], bins);
    require(bins >= 1 && bins <= kMostBins, "there must be 1 to {} bins, not {}", kMostBins, bins);
    require(!logarithmic || (low > 0 && high > 0), "logarithmic edges must be above 0");
    for (std::int64_t edge = 0; edge < bins; ++edge) {
      const double along = static_cast<double>(edge) / static_cast<double>(bins);
      edges.push_back(logarithmic ? low * std::pow(high / low, along) : low + (high - low) * along);
    }
    edges.push_back(high);
  }
  require(edges.size() >= 2, "a bin needs two edges");
  require(edges.front() >= 0, "the edge {} is negative", edges.front());
  require(std::ranges::adjacent_find(edges, std::greater_equal()) == edges.end(), "the edges must ascend");
  return edges;
}

class Pairs final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.input();
    options.custom(
        "--bins", "EDGES", [this](const std::string& text) { search_.edges = parseEdges(text); },
        "Such as 0.1,0.2,0.5, or log:LOW:HIGH:BINS, or lin:LOW:HIGH:BINS", Need::required);
    options.value("--with", "FILE", othersName_, "Count pairs of an input point and one of these");
    options.types("--with-types", otherTypes_, "Particle types to take from that file");
    options.value("--weights", "NAME", weightName_, "Weigh the input's points by this field, such as masses");
    options.value("--with-weights", "NAME", otherWeightName_, "Weigh the other file's points by this field");
    options.needs("--with-types", "--with");
    options.needs("--with-weights", "--with");
    options.output("An HDF5 file for /edges, /counts, /weighted_counts and /correlation");
    options.dryRun();
  }

  void validate(const CommonOptions& common) const override { requireHdf5Output(common); }

  void run(Session& session) override {
    Input input(session, Measures::volumes);
    const std::optional<Input> second = input.openSecond(othersName_, otherTypes_);
    const double weightBytes = input.bytesOf(weightName_) + (second ? second->bytesOf(otherWeightName_) : 0);
    const auto output = input.createOutput(session.options().output, second);
    Footprint footprint{.inputs = weightBytes, .work = 2 * weightBytes};
    const auto columnBytes = static_cast<double>(search_.edges.size() * sizeof(double));
    if (output) footprint.disk = {output->freeBytes(), 2 * columnBytes, 2 * columnBytes};
    if (!shouldRun(session, input, footprint, second)) return;
    const std::int64_t partners = second ? second->total() : input.total();
    session.expectWork(cpu_seconds::toBuild(input.total()) + cpu_seconds::toFindNeighbours(partners, 1));

    const io::Particles particles = readWeighted(input, weightName_, search_.weights);
    const io::Particles others =
        second ? readWeighted(*second, otherWeightName_, search_.other_weights) : io::Particles{};
    if (second) search_.others = io::pointsOf(others.positions);
    session.expectWork(cpu_seconds::toCountPairs(pairsInReach(session, input, particles.positions, partners)));
    const Tree tree = input.buildTree(particles.positions);
    const PairCounts found = session.phase("search", [&] { return tree.pairs(search_); }, finiteCheck(second, others));
    if (!found.correlation.empty()) input.noteFlatness(particles.positions);
    if (output) session.phase("write", [&] { write(*output, input.description(), found); });
    report(session, found, second);
    commitOutput(session, output.get(), "# ");
  }

 private:
  /// Roughly how many pairs lie within the last edge, if the points are spread evenly.
  double pairsInReach(Session& session, const Input& input, const Array& positions, std::int64_t partners) const {
    const double spacing = io::Extent(session.world(), positions).meanSpacingIn(input.box());
    const double inReach = spacing > 0 ? 2 * std::pow(search_.edges.back() / spacing, input.dimensions()) : 0;
    return static_cast<double>(partners) * std::min(inReach, static_cast<double>(input.total()));
  }

  static io::Particles readWeighted(const Input& input, const std::string& name, Field& weights) {
    if (name.empty()) return input.read();
    io::Particles particles = input.read({.extras = {name}});
    weights = particles.extras.front().field();
    require(weights.width == 1, "{} has {} values for each point, so it cannot be a weight", name, weights.width);
    return particles;
  }

  void write(io::OutputFile& output, const io::Simulation& simulation, const PairCounts& found) const {
    if (!weightName_.empty()) output.setParameter("weights", weightName_);
    if (!otherWeightName_.empty()) output.setParameter("second_weights", otherWeightName_);
    output.writeOnce<double>("/edges", search_.edges);
    io::label(output, "/edges", simulation, io::kLength, "Edges of the bins of distance");
    output.writeOnce<std::int64_t>("/counts", found.counts);
    io::label(output, "/counts", simulation, io::kNumber, "Pairs in each bin");
    if (!found.weighted.empty()) {
      output.writeOnce<double>("/weighted_counts", found.weighted);
      io::label(output, "/weighted_counts", "code units, those of the product of two weights",
                "Sum of the products of the pairs' weights in each bin");
    }
    if (!found.correlation.empty()) {
      output.writeOnce<double>("/correlation", found.correlation);
      io::label(output, "/correlation", simulation, io::kNumber, "Pairs over those of a uniform field, less 1");
    }
  }

  void report(Session& session, const PairCounts& found, const std::optional<Input>& second) const {
    Summary& summary = session.summary();
    summary.set("edges", search_.edges);
    summary.set("counts", found.counts);
    if (!found.weighted.empty()) summary.set("weighted_counts", found.weighted);
    if (!found.correlation.empty()) summary.set("correlation", found.correlation);

    const auto heading = [](const std::vector<double>& column, const char* name) {
      return column.empty() ? "" : fmt::format(" {:>16}", name);
    };
    const auto cell = [](const std::vector<double>& column, std::size_t bin) {
      return column.empty() ? "" : fmt::format(" {:>16.10g}", column[bin]);
    };
    // Lines that are not rows start with '#', so that the table can be saved and loaded as it is.
    session.say("# Counted pairs of {}{}", second ? second->describePoints() + " with " : "", session.describeRun());
    session.report("#{:>13} {:>14} {:>18}{}{}", "low", "high", "pairs", heading(found.weighted, "weighted"),
                   heading(found.correlation, "correlation"));
    for (std::size_t bin = 0; bin < found.counts.size(); ++bin) {
      session.report("{:14.8g} {:14.8g} {:18}{}{}", search_.edges[bin], search_.edges[bin + 1], found.counts[bin],
                     cell(found.weighted, bin), cell(found.correlation, bin));
    }
  }

  PairOptions search_;
  std::string othersName_;
  std::vector<int> otherTypes_;
  std::string weightName_;
  std::string otherWeightName_;
};

}  // namespace

std::unique_ptr<Subcommand> makePairs() { return std::make_unique<Pairs>(); }

}  // namespace kith::cli
