#include "io/cosmology/scales.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/cosmology/mean_spacing.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

/// The box that is searched if that has a volume, and otherwise the file's: the mass is still that of the whole run.
Volume volumeFor(const Description& snapshot, const Box& searched) {
  if (volumeOf(searched) > 0) return {searched, volumeOf(searched)};
  return {snapshot.box, snapshot.volume};
}

}  // namespace

Scales::Scales(comm::Communicator& world, const Description& snapshot, ScaleOptions options)
    : world_(world),
      snapshot_(snapshot),
      options_(std::move(options)),
      simulation_(options_.overrides.applyTo(snapshot)),
      census_(world, snapshot, options_.particles),
      volume_(volumeFor(snapshot, options_.box)) {
  simulation_.box = options_.box;
  const SimulationOverrides& given = options_.overrides;
  if (snapshot.format == Format::tipsy && given.omega_matter && !given.redshift && snapshot.time > 0 &&
      snapshot.time < 1) {
    simulation_.scale_factor = snapshot.time;
    simulation_.redshift = 1 / snapshot.time - 1;
    note(fmt::format("the file's time of {:.6g} is taken as its scale factor; see --redshift", snapshot.time));
  }

  const bool hasCosmology = (simulation_.comoving || (given.omega_matter && simulation_.units.stored)) &&
                            simulation_.cosmology.omega_matter > 0;
  // Haloes hold only some of the matter, so their masses tell nothing of the units or the mean density.
  if (!hasCosmology || holdsHaloes(snapshot.format) || census_.weighedTypes().empty()) return;
  const bool overridden = !census_.usesOwnMasses() || given.changeDensity();
  const UnitVerdict verdict =
      snapshot.complete ? checkUnits(simulation_, census_, volume_, overridden) : UnitVerdict{simulation_};
  simulation_ = verdict.simulation;
  if (!verdict.notice.empty()) note(verdict.notice);
  shouldFit_ = verdict.confirmed && !overridden && !given.omega_baryon;
  cosmological_ = verdict.gives_density && census_.hasMasses(options_.types);
}

void Scales::note(const std::string& notice) {
  if (std::ranges::count(notices_, notice) == 0) notices_.push_back(notice);
}

std::optional<double> Scales::densityInBox() {
  const double volume = volumeOf(options_.box);
  return volume > 0 ? std::optional(census_.massOf(census_.types()) / volume) : std::nullopt;
}

/// The mean density of matter, if masses are a better guide to the particles' spacing than their number is.
std::optional<double> Scales::densityForSpacing() {
  if (snapshot_.dimensions != 3 || !census_.hasMasses(options_.types) || snapshot_.total(options_.types) == 0)
    return std::nullopt;
  if (cosmological_) return meanMatterDensity(simulation_);
  const bool mayBeZoom = (simulation_.comoving && !holdsHaloes(snapshot_.format)) || snapshot_.format == Format::tipsy;
  return mayBeZoom && volumeOf(options_.box) > 0 && census_.hasMasses({}) && census_.isZoom() ? densityInBox()
                                                                                              : std::nullopt;
}

double Scales::linkLength(double b, const Array& positions) {
  const Extent extent(world_, positions);
  const auto fills = [&] { return fillsBox(world_, positions, volume_.box); };
  const std::optional<double> density = extent.isFlat() ? std::nullopt : densityForSpacing();
  if (density && *density > 0 && census_.massOf(options_.types) > 0) {
    const SpacingQuestion question{
        simulation_, volume_, options_.types, *density, options_.overrides.omega_baryon.has_value(), shouldFit_, [&] {
          return fills().value_or(false);
        }};
    return b * meanSpacingByMass(question, census_, notices_);
  }

  if (std::ranges::count(std::span(options_.box.lengths).first(snapshot_.dimensions), 0.0) > 0) {
    note("with no periodic box, -b goes by the points' bounding box; see --box and --link-length");
  } else if (extent.isFlat()) {
    note(extent.describeFlatness() + ", so -b goes by their spacing in the other dimensions; see --link-length");
  } else if (!isTable(snapshot_.format) && fills() == false) {
    note("the points fill only part of the box, but -b goes by their spacing in all of it; see --link-length");
  }
  return b * extent.meanSpacingIn(options_.box);
}

/// The expansion at any time but today depends on Omega_Lambda.
void Scales::noteDoubtfulLambda() {
  const Cosmology& cosmology = simulation_.cosmology;
  if (options_.overrides.omega_lambda) return;
  if (cosmology.flat_assumed) {
    note(fmt::format(
        "the file gives no Omega_Lambda, so the universe is taken to be flat, with {:.6g}; see --omega-lambda",
        cosmology.omega_lambda));
  } else if (cosmology.omega_lambda == 0 && cosmology.curvature() > 0.01) {
    note("the file's Omega_Lambda is 0, so the universe is taken to be open; see --omega-lambda");
  }
}

double Scales::threshold(const Overdensity& overdensity) {
  require(snapshot_.dimensions == 3, "--overdensity needs points in 3 dimensions");
  if (overdensity.reference != Overdensity::Reference::mean) {
    require(simulation_.cosmology.omega_matter > 0,
            "{} has no cosmology, which the critical density needs; give --omega-matter", options_.name);
    const bool today = std::abs(simulation_.scale_factor - 1) < 1e-6;
    if (!today && simulation_.cosmology.expansion <= 0) noteDoubtfulLambda();
    if (today && !simulation_.comoving && !options_.overrides.redshift)
      note("the file gives no scale factor, so the critical density is that at redshift 0; see --redshift");
  }
  const std::optional<double> mean = cosmological_ ? meanMatterDensity(simulation_) : densityInBox();
  require(mean.has_value(), "--overdensity needs the mean density, but {} has no cosmology or box; give --box",
          options_.name);
  return (*mean > 0 ? *mean : 1) * overdensity.overMean(simulation_);  // with no mass, any threshold gives 0
}

double Scales::gravity() {
  if (snapshot_.format == Format::tipsy) return 1;  // by the format's convention
  if (!simulation_.hasUnits()) {
    require(!isTable(snapshot_.format),
            "{} has no units to give the gravitational constant; give --gravitational-constant, or --unit-length, "
            "--unit-mass and --unit-velocity",
            options_.name);
    note(
        fmt::format("the file gives no units, so G is {:.6g}, as in Gadget's default ones; see "
                    "--gravitational-constant",
                    gravitationalConstant(simulation_)));
  }
  return gravitationalConstant(simulation_);
}

double Scales::expansionRate(double gravity) {
  const Cosmology& cosmology = simulation_.cosmology;
  if (!simulation_.comoving && !options_.overrides.omega_matter) {
    if (snapshot_.code == Code::unknown) {
      note("the file gives no cosmology, so the run is taken not to expand; see --omega-matter");
    }
    return 0;
  }
  require(cosmology.omega_matter > 0, "{} has no cosmology, which the Hubble flow needs; give --omega-matter",
          options_.name);
  if (std::abs(simulation_.scale_factor - 1) >= 1e-6 && cosmology.expansion <= 0) noteDoubtfulLambda();
  const bool knowsUnits = simulation_.hasUnits() &&
                          (snapshot_.format != Format::tipsy || simulation_.units.velocity_origin != Origin::assumed);
  if (knowsUnits) return hubbleConstant(simulation_) * expansionNow(simulation_);
  const std::optional<double> mean = densityInBox();
  require(mean.has_value(), "the Hubble flow needs the mean density, but {} has no units or box; give --box",
          options_.name);
  return std::sqrt(8 * std::numbers::pi * gravity * *mean / (3 * cosmology.omega_matter)) * expansionNow(simulation_);
}

Array Scales::scaleFactors(const Array& positions, const std::vector<double>& observer) {
  if (simulation_.cosmology.omega_matter <= 0) {
    note("with no cosmology there are no scale factors; give --omega-matter and --unit-length");
    return {};
  }
  if (simulation_.units.length_origin == Origin::assumed && !cosmological_)
    note("scale factors take lengths to be in kpc/h; see --unit-length");
  noteDoubtfulLambda();
  const LightCone cone(simulation_);
  Array result = hostArray(positions.rows(), 1, Scalar::float64);
  visitReals(positions, [&](auto coordinates) {
    auto coordinate = coordinates.begin();
    for (double& scaleFactor : result.as<double>()) {
      double square = 0;
      for (const double from : observer) square += std::pow(*coordinate++ - from, 2);
      scaleFactor = cone.scaleFactorAt(std::sqrt(square));
    }
  });
  return result;
}

}  // namespace kith::io
