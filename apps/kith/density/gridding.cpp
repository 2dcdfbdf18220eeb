#include "density/gridding.hpp"

#include <filesystem>

#include "io/plot/grid_plot.hpp"
#include "reports/extremes.hpp"

namespace kith::cli {
namespace {

constexpr std::int64_t kDefaultPixels = 512;
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

std::string axisName(int axis) { return {"xyz"[axis]}; }
int axisOf(Projection projection) { return static_cast<int>(projection) - 1; }

/// Throws unless an option has one value for all axes, or one for each.
void requirePerAxis(const char* option, std::size_t values, int axes, const char* which = "") {
  require(values <= 1 || std::cmp_equal(values, axes), "{} has {} values; give one for all axes, or {} for those{}",
          option, values, axes, which);
}

}  // namespace

void Gridding::declare(Options& options) {
  const auto readCells = [&cells = options_.cells](const std::string& text) {
    parse(text, cells);
    require(std::ranges::min(cells) >= 1, "must be at least 1, not {}", std::ranges::min(cells));
  };
  const auto readWidths = [this](const std::string& text) {
    parse(text, widths_);
    require(std::ranges::min(widths_) > 0, "must be positive, not {}", std::ranges::min(widths_));
  };
  options.custom("--grid", "N|NX,NY,NZ", readCells, "Spread the particles' mass over so many cells along each axis");
  options.choice("--project", options_.project, {{"x", Projection::x}, {"y", Projection::y}, {"z", Projection::z}},
                 fmt::format("Give the mass over area as seen along this axis (default --grid: {})", kDefaultPixels));
  options.custom(
      "--region", "LOW:HIGH,...", [this](const std::string& text) { readRegion(text); },
      "Of the grid, on all axes or on each; 'all' is the box, or all kernels (default)");
  options.value("--centre", "X,Y,Z", centre_, "The middle of the region, in place of --region");
  options.custom("--width", "W|WX,WY,WZ", readWidths, "The sides of that region");
  options.value("--plot", "FILE", plotName_, "Draw the projection as a PNG");
  options.needs("--centre", "--width");
  options.needs("--width", "--centre");
  options.exclusive("--region", "--centre");
}

void Gridding::readRegion(const std::string& text) {
  for (const std::string& range : split(text, ',')) {
    double& low = options_.low.emplace_back(-kUnbounded);
    double& high = options_.high.emplace_back(kUnbounded);
    if (range == "all") continue;
    const std::vector<std::string> ends = split(range, ':');
    require(ends.size() == 2, "'{}' is not a range such as 0:10, or 'all'", range);
    parse(ends[0], low);
    parse(ends[1], high);
    require(low < high, "the range {} is empty; across a periodic face, let it run past the box", range);
  }
}

void Gridding::validate(const CommonOptions& common) const {
  for (const char* option : {"--region", "--centre", "--plot"}) {
    require(isWanted() || !common.given.contains(option), "{} needs --grid or --project", option);
  }
  requirePlotName(plotName_, common);
}

void Gridding::choose(Session& session, const Input& input) {
  const int dimensions = input.dimensions();
  const bool projected = options_.project != Projection::none;
  axes_ = dimensions - (projected ? 1 : 0);
  require(dimensions <= 3, "a grid needs 1 to 3 dimensions, but {} has {}; choose with --columns", input.name(),
          dimensions);
  require(axisOf(options_.project) < dimensions && axes_ > 0, "{} has {}, so it cannot be projected along {}",
          input.name(), counted(dimensions, "dimension"), projected ? axisName(axisOf(options_.project)) : "");
  if (options_.cells.empty()) options_.cells = {kDefaultPixels};
  requirePerAxis("--grid", options_.cells.size(), axes_, projected ? " that are not projected" : " of the points");
  requirePerAxis("--region", options_.low.size(), dimensions, " of the points");
  requirePerAxis("--width", widths_.size(), dimensions, " of the points");
  require(centre_.empty() || std::ssize(centre_) == dimensions, "--centre has {}, but the points have {}",
          counted(std::ssize(centre_), "coordinate"), counted(dimensions, "dimension"));
  for (std::size_t axis = 0; axis < centre_.size(); ++axis) {
    const double width = widths_[widths_.size() == 1 ? 0 : axis];
    options_.low.push_back(centre_[axis] - width / 2);
    options_.high.push_back(centre_[axis] + width / 2);
  }
  if (plotName_.empty()) return;
  require(axes_ >= 2, "--plot needs a grid of two or three axes, and this has one");
  plot_.emplace(session.world(), plotName_, input.description().files);
}

double Gridding::cells() const {
  double count = 1;
  for (int axis = 0; axis < axes_; ++axis)
    count *= static_cast<double>(options_.cells[options_.cells.size() == 1 ? 0 : axis]);
  return count;
}

void Gridding::run(Session& session, const Input& input, const Smoothing& smoothing, const Sources& sources,
                   const Output& output) {
  smoothing.applyTo(options_);
  sources.applyTo(options_);
  const Tree tree = input.buildTree(sources.positions());
  const Grid grid = session.phase("search", [&] { return tree.grid(options_); });
  noteWideRegion(input, grid, sources.positions());
  session.phase("write", [&] {
    smoothing.record(session, output.file.get());
    if (plot_) plot_->append(draw(input, grid, sources));
    if (output.file) write(*output.file, input, grid, sources);
  });
  report(session, grid, smoothing, sources);
  output.commit(session);
  if (!plot_) return;
  session.phase("write", [&] { plot_->commit(); });
  session.reportFile("plot", plotName_);
}

/// In open space, a single large kernel can leave all the particles in a few cells.
void Gridding::noteWideRegion(const Input& input, const Grid& grid, const Array& positions) const {
  constexpr double kWide = 8;
  if (!options_.low.empty()) return;
  const io::Ranges ranges = io::rangesOf(input.world(), positions);
  double points = 0;
  double region = 0;
  for (int axis = 0; axis < input.dimensions(); ++axis) {
    if (axis == axisOf(options_.project) || input.box().lengths.at(axis) > 0) continue;
    points = std::max(points, ranges.high.at(axis) - ranges.low.at(axis));
    region = std::max(region, grid.high[axis] - grid.low[axis]);
  }
  if (points == 0 || region <= kWide * points) return;
  input.note(fmt::format("to hold all kernels, the grid is {:.3g} times as wide as the particles; see --region",
                         region / points));
}

void Gridding::report(Session& session, const Grid& grid, const Smoothing& smoothing, const Sources& sources) const {
  const bool projected = options_.project != Projection::none;
  const double total = sources.totalMass(session.world());
  Summary& summary = session.summary();
  summary.set("grid", grid.shape);
  if (projected) summary.set("project", axisName(axisOf(options_.project)));
  summary.set("low", grid.low);
  summary.set("high", grid.high);
  summary.set("grid_mass", grid.mass);
  summary.set("total_mass", total);

  session.say("Computed a {} of {} cells ({}) from {}",
              projected ? "projection along " + axisName(axisOf(options_.project)) : "grid", joined(grid.shape, " x "),
              smoothing.describe(), session.describeRun());
  std::vector<std::string> ranges;
  ranges.reserve(grid.low.size());
  for (std::size_t axis = 0; axis < grid.low.size(); ++axis) {
    ranges.push_back(fmt::format("{:.6g} to {:.6g}", grid.low[axis], grid.high[axis]));
  }
  session.say("Region: {}", joined(ranges));
  session.say("Mass in it: {:.9g} of {:.9g}", grid.mass, total);
  Extremes().add(grid.densities).report(session, "density", projected ? "Surface densities" : "Densities");
}

void Gridding::write(io::OutputFile& output, const Input& input, const Grid& grid, const Sources& sources) const {
  const io::Description& file = input.description();
  const int projected = axisOf(options_.project);
  output.setParameter("grid", grid.shape);
  if (projected >= 0) output.setParameter("project", axisName(projected));
  output.setParameter("scale_factor", file.scale_factor);
  if (file.cosmology.hubble > 0) output.setParameter("hubble", file.cosmology.hubble);

  const std::vector<std::int64_t> plane(grid.shape.begin() + 1, grid.shape.end());
  writeShaped(output, "/densities", grid.densities, grid.planes, plane);
  io::label(output, "/densities", file, sources.density(axes_),
            projected >= 0 ? "Mass in each cell over its area, seen along " + axisName(projected)
                           : "Mass in each cell over its volume");
  sources.write(output, grid.means, grid.planes, plane);

  auto cells = grid.shape.begin();
  for (int axis = 0; axis < input.dimensions(); ++axis) {
    const std::int64_t count = axis == projected ? 1 : *cells++;
    const io::Rows share = io::shareOf(count + 1, input.world());
    std::vector<double> edges;
    for (std::int64_t edge = share.first; edge < share.end(); ++edge) {
      edges.push_back(
          std::lerp(grid.low[axis], grid.high[axis], static_cast<double>(edge) / static_cast<double>(count)));
    }
    output.write<double>("/edges/" + axisName(axis), edges);
    io::label(output, "/edges/" + axisName(axis), file, io::kLength, "Faces of the cells along " + axisName(axis));
  }
}

std::string Gridding::draw(const Input& input, const Grid& grid, const Sources& sources) const {
  const io::Description& file = input.description();
  const bool flat = input.dimensions() == 2;
  const int along = options_.project == Projection::none ? 2 : axisOf(options_.project);
  const std::string depth =
      flat ? "" : fmt::format(", along {} from {:.6g} to {:.6g}", axisName(along), grid.low[along], grid.high[along]);
  const io::GridLabels labels{
      fmt::format("{}: {}{}", std::filesystem::path(input.name()).filename().string(), input.describePoints(), depth),
      file.hasUnits() ? io::unitText(file, io::kLength) : "",
      io::withUnit(flat ? "density" : "surface density",
                   file.hasUnits() ? io::unitText(file, sources.density(2)) : "")};
  return io::plotGrid(input.world(), grid, options_.project, labels);
}

}  // namespace kith::cli
