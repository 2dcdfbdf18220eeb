#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/output/labels.hpp"
#include "io/snapshot/geometry.hpp"
#include "particles/input.hpp"
#include "reports/footprint.hpp"

namespace kith::cli {
namespace {

constexpr std::int64_t kMostBins = 1'000'000;
constexpr std::int64_t kMultipoles = 3;
constexpr std::array<const char*, kMultipoles> kMultipoleNames{"monopole", "quadrupole", "hexadecapole"};
constexpr double kMostTextColumns = 10;

std::vector<std::pair<std::string, LineOfSight>> linesOfSight() {
  return {{"x", LineOfSight::x}, {"y", LineOfSight::y}, {"z", LineOfSight::z}, {"midpoint", LineOfSight::midpoint}};
}

/// Removes the rounding error from an edge that is meant to be a short decimal. Pairs on a lattice lie exactly at such
/// edges, and an edge of 9.999999999999998 would send those at 10 to the next bin.
double tidied(double edge) {
  double decimal = 0;
  parse(fmt::format("{:.12g}", edge), decimal);
  return std::abs(decimal - edge) <= 4e-15 * edge ? decimal : edge;
}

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
    edges.push_back(low);
    for (std::int64_t edge = 1; edge < bins; ++edge) {
      const double along = static_cast<double>(edge) / static_cast<double>(bins);
      edges.push_back(tidied(logarithmic ? low * std::pow(high / low, along) : low + (high - low) * along));
    }
    edges.push_back(high);
  }
  require(edges.size() >= 2, "a bin needs two edges");
  require(edges.front() >= 0, "the edge {} is negative", edges.front());
  require(std::ranges::adjacent_find(edges, std::greater_equal()) == edges.end(), "the edges must ascend");
  return edges;
}

/// The second coordinate of the bins, if there is one.
struct SecondBins {
  explicit SecondBins(const PairOptions& search)
      : isMu(!search.mu_edges.empty()), name(isMu ? "mu" : "pi"), edges(isMu ? search.mu_edges : search.pi_edges) {}

  explicit operator bool() const { return !edges.empty(); }

  /// Of the tables that have a value for each bin.
  std::int64_t columns() const { return edges.empty() ? io::kFlat : std::ssize(edges) - 1; }

  bool isMu;
  std::string name;
  const std::vector<double>& edges;
};

/// Sets a list or, given its `columns`, a list of rows. An empty one is left out.
template <class T>
void setTable(Summary& summary, const std::string& key, const std::vector<T>& values, std::int64_t columns) {
  if (values.empty()) return;
  if (columns == io::kFlat) return summary.set(key, values);
  for (std::int64_t row = 0; row < std::ssize(values) / columns; ++row) {
    const auto first = values.begin() + row * columns;
    summary.set(fmt::format("{}/{}", key, row), std::vector<T>(first, first + columns));
  }
}

class Pairs final : public Subcommand {
 public:
  void declare(Options& options) override {
    options.input();
    options.custom(
        "--bins", "EDGES", [this](const std::string& text) { search_.edges = parseEdges(text); },
        "Such as 0.1,0.2,0.5, or log:LOW:HIGH:BINS, or lin:LOW:HIGH:BINS", Need::required);
    options.custom(
        "--pi-bins", "EDGES", [this](const std::string& text) { search_.pi_edges = parseEdges(text); },
        "Second bins, of the separation along the line of sight; --bins are then those of r_p");
    options.custom(
        "--mu-bins", "EDGES",
        [this](const std::string& text) {
          search_.mu_edges = parseEdges(text);
          require(search_.mu_edges.back() <= 1, "mu is at most 1, not {}", search_.mu_edges.back());
        },
        "Second bins, of the cosine of the angle to the line of sight, such as lin:0:1:100");
    options.exclusive("--pi-bins", "--mu-bins");
    options.choice("--line-of-sight", search_.line_of_sight, linesOfSight(),
                   "An axis, or from the origin to the middle of each pair; z by default");
    options.flag("--include-zero", search_.include_zero, "Count pairs at zero separation in the first bin");
    options.value("--with", "FILE", othersName_, "Count pairs of an input point and one of these");
    options.types("--with-types", otherTypes_, "Particle types to take from that file");
    options.value("--weights", "NAME", weightName_, "Weigh the input's points by this field, such as masses");
    options.value("--with-weights", "NAME", otherWeightName_, "Weigh the other file's points by this field");
    options.needs("--with-types", "--with");
    options.needs("--with-weights", "--with");
    options.output("An HDF5 file for /edges, /counts and /correlation, or a .csv, .tsv or .txt table");
    options.dryRun();
  }

  void validate(const CommonOptions& common) const override {
    requireHdf5OrTable(common);
    require(SecondBins(search_) || !common.given.contains("--line-of-sight"),
            "--line-of-sight needs --pi-bins or --mu-bins");
    require(!search_.include_zero || search_.edges.front() == 0, "--include-zero needs --bins that start at 0");
  }

  void run(Session& session) override {
    Input input(session, Measures::volumes);
    const std::optional<Input> second = input.openSecond(othersName_, otherTypes_);
    const double weightBytes = input.bytesOf(weightName_) + (second ? second->bytesOf(otherWeightName_) : 0);
    const Output output = input.createOutput(second);
    Footprint footprint{.inputs = weightBytes, .work = 2 * weightBytes};
    const std::size_t values = search_.edges.size() * std::max<std::size_t>(SecondBins(search_).edges.size(), 1);
    const auto columnBytes = static_cast<double>(values * sizeof(double));
    if (output.file) footprint.disk = {output.file->freeBytes(), 2 * columnBytes, 2 * columnBytes};
    if (output.table) footprint.disk = textDiskUse(*output.table, kMostTextColumns * values, Scalar::float64);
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
    if (output.file) session.phase("write", [&] { write(*output.file, input.description(), found); });
    if (output.table) session.phase("write", [&] { output.table->append(textColumns(session.world(), found)); });
    summarise(session.summary(), found);
    session.say("# Counted pairs of {}{}", second ? second->describePoints() + " with " : "", session.describeRun());
    printBins(session, found);
    printIntegrals(session, found.projected_correlation, {"w_p"});
    printIntegrals(session, found.multipoles, {kMultipoleNames.begin(), kMultipoleNames.end()});
    output.commit(session, "# ");
  }

 private:
  /// Roughly how many pairs lie within the last edge, if the points are spread evenly.
  double pairsInReach(Session& session, const Input& input, const Array& positions, std::int64_t partners) const {
    const double spacing = io::Extent(session.world(), positions).meanSpacingIn(input.box());
    const double reach = std::hypot(search_.edges.back(), search_.pi_edges.empty() ? 0 : search_.pi_edges.back());
    const double inReach = spacing > 0 ? 2 * std::pow(reach / spacing, input.dimensions()) : 0;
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
    if (search_.include_zero) output.setParameter("include_zero", 1);
    const SecondBins second(search_);
    output.writeOnce<double>("/edges", search_.edges);
    io::label(output, "/edges", simulation, io::kLength,
              search_.pi_edges.empty() ? "Edges of the bins of distance" : "Edges of the bins of r_p");
    if (second) {
      output.setParameter("line_of_sight", linesOfSight()[static_cast<int>(search_.line_of_sight)].first);
      const std::string name = "/" + second.name + "_edges";
      output.writeOnce<double>(name, second.edges);
      io::label(output, name, simulation, second.isMu ? io::kNumber : io::kLength,
                "Edges of the bins of " + second.name);
    }
    output.writeOnce<std::int64_t>("/counts", found.counts, second.columns());
    io::label(output, "/counts", simulation, io::kNumber, "Pairs in each bin");
    if (!found.weighted.empty()) {
      output.writeOnce<double>("/weighted_counts", found.weighted, second.columns());
      io::label(output, "/weighted_counts", "code units, those of the product of two weights",
                "Sum of the products of the pairs' weights in each bin");
    }
    if (!found.correlation.empty()) {
      output.writeOnce<double>("/correlation", found.correlation, second.columns());
      io::label(output, "/correlation", simulation, io::kNumber, "Pairs over those of a uniform field, less 1");
    }
    if (!found.projected_correlation.empty()) {
      output.writeOnce<double>("/projected_correlation", found.projected_correlation);
      io::label(output, "/projected_correlation", simulation, io::kLength, "Twice the correlation's integral over pi");
    }
    if (!found.multipoles.empty()) {
      output.writeOnce<double>("/multipoles", found.multipoles, kMultipoles);
      io::label(output, "/multipoles", simulation, io::kNumber, "The correlation's multipoles of orders 0, 2 and 4");
    }
  }

  /// This rank's share of a table with a row for each bin. What belongs to a first bin is repeated for each second one.
  std::vector<io::TextColumn> textColumns(const comm::Communicator& world, const PairCounts& found) const {
    const SecondBins second(search_);
    const std::int64_t seconds = second ? second.columns() : 1;
    const io::Rows bins = io::shareOf(std::ssize(found.counts), world);
    std::vector<io::TextColumn> columns;
    const auto add = [&]<class T>(const std::string& name, const std::vector<T>& values, const auto& placeOf) {
      if (values.empty()) return;
      const Array column = io::hostArray(bins.count, 1, scalar_of<T>);
      for (std::int64_t row = 0; row < bins.count; ++row) column.as<T>()[row] = values[placeOf(bins.first + row)];
      columns.push_back({name, column});
    };
    add("low", search_.edges, [&](auto bin) { return bin / seconds; });
    add("high", search_.edges, [&](auto bin) { return bin / seconds + 1; });
    add(second.name + "_low", second.edges, [&](auto bin) { return bin % seconds; });
    add(second.name + "_high", second.edges, [&](auto bin) { return bin % seconds + 1; });
    add("counts", found.counts, std::identity());
    add("weighted_counts", found.weighted, std::identity());
    add("correlation", found.correlation, std::identity());
    add("projected_correlation", found.projected_correlation, [&](auto bin) { return bin / seconds; });
    for (std::int64_t order = 0; order < kMultipoles; ++order) {
      add(kMultipoleNames.at(order), found.multipoles, [&](auto bin) { return bin / seconds * kMultipoles + order; });
    }
    return columns;
  }

  void summarise(Summary& summary, const PairCounts& found) const {
    const SecondBins second(search_);
    summary.set("edges", search_.edges);
    if (second) summary.set(second.name + "_edges", second.edges);
    setTable(summary, "counts", found.counts, second.columns());
    setTable(summary, "weighted_counts", found.weighted, second.columns());
    setTable(summary, "correlation", found.correlation, second.columns());
    setTable(summary, "projected_correlation", found.projected_correlation, io::kFlat);
    setTable(summary, "multipoles", found.multipoles, kMultipoles);
  }

  /// Lines that are not rows start with '#', so that the table can be saved and loaded as it is.
  void printBins(Session& session, const PairCounts& found) const {
    const SecondBins second(search_);
    const auto heading = [](const std::vector<double>& column, const char* name) {
      return column.empty() ? "" : fmt::format(" {:>16}", name);
    };
    const auto cell = [](const std::vector<double>& column, std::size_t bin) {
      return column.empty() ? "" : fmt::format(" {:>16.10g}", column[bin]);
    };
    const auto range = [](const std::vector<double>& edges, std::size_t bin) {
      return fmt::format("{:14.8g} {:14.8g} ", edges[bin], edges[bin + 1]);
    };
    session.report("#{:>13} {:>14} {}{:>18}{}{}", "low", "high",
                   second ? fmt::format("{:>14} {:>14} ", second.name + "_low", second.name + "_high") : "", "pairs",
                   heading(found.weighted, "weighted"), heading(found.correlation, "correlation"));
    const std::size_t columns = second ? second.columns() : 1;
    for (std::size_t bin = 0; bin < found.counts.size(); ++bin) {
      session.report("{}{}{:18}{}{}", range(search_.edges, bin / columns),
                     second ? range(second.edges, bin % columns) : "", found.counts[bin], cell(found.weighted, bin),
                     cell(found.correlation, bin));
    }
  }

  /// Prints, as comments, `values` that have one of each of `names` for each bin of the first coordinate.
  void printIntegrals(Session& session, const std::vector<double>& values,
                      const std::vector<std::string>& names) const {
    if (values.empty()) return;
    session.report("#{:>13} {:>14} {:>16}", "low", "high", fmt::join(names, " "));
    for (std::size_t bin = 0; bin + 1 < search_.edges.size(); ++bin) {
      session.report("#{:13.8g} {:14.8g} {:16.10g}", search_.edges[bin], search_.edges[bin + 1],
                     fmt::join(std::span(values).subspan(bin * names.size(), names.size()), " "));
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
