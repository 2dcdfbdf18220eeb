#include "domain/properties/describe.hpp"

#include "domain/properties/mass_curve.hpp"
#include "domain/properties/moments.hpp"
#include "domain/properties/nfw.hpp"
#include "src/geometry/ball.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// The values of a result that has a row for each halo that this rank owns. Collective.
HaloRows rowsOf(const Members& members, const Array& result) {
  Device& device = members.runtime.device;
  const auto columns = static_cast<int>(result.columns());
  auto rows = Buffer<double>::filled(device, members.seen * columns, 0);
  if (result.rows() > 0) device.copy(rows.data() + members.continued * columns, result.data(), result.bytes());
  combineRows(members, rows.data(), columns, AddUp{});
  return {std::move(rows), columns};
}

/// Copies the columns of `from` to columns `first`, `first + step`, ... of `to`.
void interleave(const Haloes& haloes, const HaloRows& from, HaloRows& to, int first, int step) {
  forEach(haloes.device(), from.values.size(),
          [first, step, in = from.values.data(), out = to.values.data()]
          KITH_DEVICE(i64 i) { out[first + i * step] = in[i]; });
}

HaloRows zeros(const Haloes& haloes, int columns) {
  return {Buffer<double>::filled(haloes.device(), haloes.members.seen * columns, 0), columns};
}

/// The types of which any rank has members. Collective.
std::vector<int> typesPresent(const Haloes& haloes) {
  const GroupMasses masses = haloes.view.masses;
  std::vector<i64> largest(masses.types);
  for (int type = 0; type < masses.types; ++type) {
    const auto size = [masses, type] KITH_DEVICE(i64 halo) -> i64 { return masses.size(halo, type); };
    largest[type] = reduce(haloes.device(), haloes.members.seen, i64{0}, size, Most{});
  }
  haloes.members.runtime.comm.allReduce(largest, comm::Reduction::max);
  std::vector<int> present;
  for (int type = 0; type < masses.types; ++type) {
    if (largest[type] > 0) present.push_back(type);
  }
  return present;
}

/// The same physical radii for each halo, as comoving lengths.
HaloRows apertureRadii(const Haloes& haloes, const CatalogueOptions& options) {
  const Buffer<double> radii(haloes.device(), options.apertures);
  return tabulateRows(haloes, static_cast<int>(radii.size()),
                      [at = radii.data(), a = options.scale_factor]
                      KITH_DEVICE(i64, int column) { return at[column] / a; });
}

HaloRows profileRadii(const Haloes& haloes, const HaloRows& spheres, const CatalogueOptions& options) {
  const Buffer<double> multiples(haloes.device(), options.profile_radii);
  return tabulateRows(haloes, static_cast<int>(multiples.size()),
                      [at = multiples.data(), radii = spheres.values.data(), stride = spheres.columns]
                      KITH_DEVICE(i64 halo, int column) { return at[column] * radii[halo * stride]; });
}

/// Bullock's |j| / (sqrt(2) V R), from the members inside each sphere. Collective.
HaloRows spinParameters(const Haloes& haloes, const HaloRows& radii, const HaloRows& masses,
                        const CatalogueOptions& options) {
  const int spheres = radii.columns;
  const double gravity = options.gravitational_constant / options.scale_factor;
  HaloRows all = zeros(haloes, spheres);
  for (int sphere = 0; sphere < spheres; ++sphere) {
    const double* const radius = radii.values.empty() ? nullptr : radii.values.data() + sphere;
    const HaloRows spins = specificAngularMomenta(haloes, findRestFrames(haloes, {radius, spheres}));
    const double* const j = spins.values.data();
    const double* const mass = masses.values.data();
    const auto parameter = [=, factor = options.velocity_factor] KITH_DEVICE(i64 halo, int) {
      const double* const spin = j + 3 * halo;
      const double square = sumSquares(3, [spin](int axis) { return spin[axis]; });
      return factor * squareRoot(square / (2 * gravity * mass[halo * spheres + sphere] * radius[halo * spheres]));
    };
    interleave(haloes, tabulateRows(haloes, 1, parameter), all, sphere, spheres);
  }
  return all;
}

HaloRows concentrationsOfPeaks(const Haloes& haloes, const CircularPeaks& peaks, const CatalogueOptions& options) {
  constexpr double kBallVolume = unitBallVolume(3);
  const Buffer<double> densities(haloes.device(), options.overdensities);
  return tabulateRows(haloes, static_cast<int>(densities.size()),
                      [=, density = densities.data(), radii = peaks.radii.values.data(),
                       masses = peaks.masses.values.data()] KITH_DEVICE(i64 halo, int column) {
                        const double volume = kBallVolume * radii[halo] * radii[halo] * radii[halo];
                        return nfw::concentrationOfPeak(masses[halo] / (volume * density[column]));
                      });
}

HaloRows circularVelocities(const Haloes& haloes, const CircularPeaks& peaks, const CatalogueOptions& options) {
  return tabulateRows(
      haloes, 1,
      [gravity = options.gravitational_constant / options.scale_factor, radii = peaks.radii.values.data(),
       masses = peaks.masses.values.data()]
      KITH_DEVICE(i64 halo, int) { return radii[halo] > 0 ? squareRoot(gravity * masses[halo] / radii[halo]) : 0; });
}

// `Table` is `Catalogue` or `Subhaloes`, which have the same names for the same properties.

template <class Table>
void addSpins(Table& table, const Haloes& haloes, const RestFrames& frames, const CatalogueOptions& options) {
  table.spins =
      resultOf(haloes, specificAngularMomenta(haloes, frames), options.scale_factor * options.velocity_factor);
}

template <class Table>
void addShapes(Table& table, const Haloes& haloes, const RestFrames& frames) {
  const Shapes shapes = findShapes(haloes, frames);
  table.axis_ratios = resultOf(haloes, shapes.ratios);
  table.axes = resultOf(haloes, shapes.axes);
}

template <class Table>
void addVmax(Table& table, const Haloes& haloes, const CircularPeaks& peaks, const CatalogueOptions& options) {
  table.vmax = resultOf(haloes, circularVelocities(haloes, peaks, options));
  table.vmax_radii = resultOf(haloes, peaks.radii, options.scale_factor);
}

/// Fills in what needs the mass curve of each type: the masses in apertures and, for subhaloes, the half-mass radii.
template <class Table>
void addRadialByType(Table& table, const Haloes& haloes, const RadialOrder& order, const CatalogueOptions& options) {
  constexpr bool kHalves = std::is_same_v<Table, Subhaloes>;
  const int types = typeColumns(options);
  const HaloRows apertures = apertureRadii(haloes, options);
  if (types == 0 || (apertures.columns == 0 && !kHalves)) return;
  HaloRows masses = zeros(haloes, apertures.columns * types);
  HaloRows halves = zeros(haloes, kHalves ? types : 0);
  for (const int type : typesPresent(haloes)) {
    const MassCurve curve = accumulateMass(haloes, order, type);
    if (apertures.columns > 0) interleave(haloes, massesWithin(haloes, curve, apertures), masses, type, types);
    if constexpr (kHalves) interleave(haloes, halfMassRadii(haloes, curve), halves, type, types);
  }
  table.aperture_masses_by_type = resultOf(haloes, masses);
  if constexpr (kHalves) table.half_mass_radii_by_type = resultOf(haloes, halves, options.scale_factor);
}

template <class Table>
void addApertures(Table& table, const Haloes& haloes, const MassCurve& curve, const CatalogueOptions& options) {
  if (options.apertures.empty()) return;
  table.aperture_masses = resultOf(haloes, massesWithin(haloes, curve, apertureRadii(haloes, options)));
}

void addSubhaloMoments(Subhaloes& subhaloes, const Haloes& haloes, const Space<double>& space,
                       const CatalogueOptions& options) {
  const RestFrames frames = findRestFrames(haloes);
  const double expansion = options.scale_factor * options.hubble_rate / options.velocity_factor;
  subhaloes.centres = resultOf(haloes, centresOfMass(haloes, frames, space));
  subhaloes.velocities = resultOf(haloes, meanVelocities(haloes, frames), options.velocity_factor);
  subhaloes.velocity_dispersions =
      resultOf(haloes, velocityDispersions(haloes, frames, expansion), options.velocity_factor);
  addSpins(subhaloes, haloes, frames, options);
  if (options.shape) addShapes(subhaloes, haloes, frames);
}

void addSubhaloRadii(Subhaloes& subhaloes, const Haloes& haloes, const MassCurve& curve,
                     const CatalogueOptions& options) {
  const CircularPeaks peaks = findCircularPeaks(haloes, curve);
  addVmax(subhaloes, haloes, peaks, options);
  addApertures(subhaloes, haloes, curve, options);
  subhaloes.half_mass_radii = resultOf(haloes, halfMassRadii(haloes, curve), options.scale_factor);
  if (options.overdensities.empty()) return;

  const OwnSpheres spheres = findOwnSpheres(haloes, curve, options.overdensities);
  subhaloes.overdensity_radii = resultOf(haloes, spheres.radii);
  subhaloes.overdensity_masses = resultOf(haloes, spheres.masses);
  if (options.spin) {
    subhaloes.spin_parameters = resultOf(haloes, spinParameters(haloes, spheres.radii, spheres.masses, options));
  }
  if (options.concentration) subhaloes.concentrations = resultOf(haloes, concentrationsOfPeaks(haloes, peaks, options));
  if (!options.profile_radii.empty()) {
    subhaloes.profiles = resultOf(haloes, massesWithin(haloes, curve, profileRadii(haloes, spheres.radii, options)));
  }
}

}  // namespace

void describeSubhaloes(Subhaloes& subhaloes, Memory memory, const Members& bound, const double* centres,
                       const Space<double>& space, const CatalogueOptions& options) {
  const Phase describing(bound.runtime, "properties");
  const int types = typeColumns(options);
  const Buffer<double> totals = sumMasses(bound, greater(types, 1));
  const GroupMasses masses{totals.data(), greater(types, 1)};
  subhaloes.masses = ownedColumns<double>(bound, memory, masses.rows, masses.width(), 0, 1);
  subhaloes.sizes_by_type = ownedColumns<i64>(bound, memory, masses.rows, masses.width(), 1, types, 2);
  subhaloes.masses_by_type = ownedColumns<double>(bound, memory, masses.rows, masses.width(), 2, types, 2);

  const Haloes haloes{bound, {bound.view(), masses, centres, space.period}, memory};
  addSubhaloMoments(subhaloes, haloes, space, options);
  const RadialOrder order = sortByRadius(haloes);
  addSubhaloRadii(subhaloes, haloes, accumulateMass(haloes, order, kAllTypes), options);
  addRadialByType(subhaloes, haloes, order, options);
}

void describeGroups(Catalogue& catalogue, Memory memory, const Members& members, const Space<double>& space,
                    const CatalogueOptions& options) {
  const bool radial = options.vmax || !options.apertures.empty();
  const bool spinsInSpheres = options.spin && !options.overdensities.empty();
  if (!options.spin && !options.shape && !radial) return;
  const Phase describing(members.runtime, "properties");
  const int types = greater(typeColumns(options), 1);
  const Buffer<double> totals = sumMasses(members, types);
  const auto round = [&](const HaloRows& centres) {
    return Haloes{members, {members.view(), {totals.data(), types}, centres.values.data(), space.period}, memory};
  };

  if (options.spin || options.shape) {
    const HaloRows centres = rowsOf(members, catalogue.centres);
    const Haloes haloes = round(centres);
    const RestFrames frames = findRestFrames(haloes);
    if (options.spin) addSpins(catalogue, haloes, frames, options);
    if (options.shape) addShapes(catalogue, haloes, frames);
  }
  if (!radial && !spinsInSpheres) return;

  const HaloRows centres = rowsOf(members, catalogue.overdensity_centres);
  const Haloes haloes = round(centres);
  if (spinsInSpheres) {
    const HaloRows radii = rowsOf(members, catalogue.overdensity_radii);
    const HaloRows masses = rowsOf(members, catalogue.overdensity_masses);
    catalogue.spin_parameters = resultOf(haloes, spinParameters(haloes, radii, masses, options));
  }
  if (!radial) return;

  const RadialOrder order = sortByRadius(haloes);
  addRadialByType(catalogue, haloes, order, options);
  const MassCurve curve = accumulateMass(haloes, order, kAllTypes);
  if (options.vmax) addVmax(catalogue, haloes, findCircularPeaks(haloes, curve), options);
  addApertures(catalogue, haloes, curve, options);
}

}  // namespace kith::KITH_BACKEND
