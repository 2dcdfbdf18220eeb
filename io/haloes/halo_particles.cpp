#include "io/haloes/halo_particles.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/arrays/host_arrays.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

/// Tables often hold whole numbers as floating point, and masses as whole numbers.
template <class To>
Array convertedTo(const Array& values) {
  if (!values || values.type() == scalar_of<To>) return values;
  Array result = hostArray(values.rows(), values.columns(), scalar_of<To>);
  visitValues(values, [&](auto from) { std::ranges::copy(from, result.as<To>().begin()); });
  return result;
}

Array asReals(const Array& values) { return values.type() == Scalar::float32 ? values : convertedTo<double>(values); }

Array asIds(const Array& values, const std::string& name) {
  if (isReal(values.type())) {
    visitReals(values, [&](auto reals) {
      const auto odd =
          std::ranges::find_if_not(reals, [](double x) { return x == std::floor(x) && std::abs(x) < 0x1p53; });
      if (odd != reals.end())
        fail(ErrorCode::invalid_argument,
             "--ids: {} holds {}, which is no whole number, or so large that it may have been rounded", name, *odd);
    });
  }
  return convertedTo<std::int64_t>(values);
}

void copyRows(const Array& from, std::int64_t fromRow, const Array& to, std::int64_t toRow, std::int64_t count) {
  const std::ptrdiff_t rowBytes = from.field().stride;
  std::memcpy(static_cast<char*>(to.data()) + toRow * rowBytes, static_cast<char*>(from.data()) + fromRow * rowBytes,
              count * rowBytes);
}

}  // namespace

kith::Particles ParticleArrays::view() const {
  return {pointsOf(positions),
          {masses.field(), velocities.field(), ids.field(), types.field(), potentials.field(), scale_factors.field(),
           softenings.field(), internal_energies.field()}};
}

ParticleArrays readParticles(const Input& input, const FieldChoices& choices, ReadOptions wanted) {
  const bool lightCone = !wanted.extras.empty();
  const bool numberThem = wanted.ids && choices.ids == kNoField;
  const std::optional<double> mass = choices.uniformMass();
  wanted.masses = !mass;

  ParticleArrays arrays;
  std::vector<Array*> replaced;
  if (lightCone) replaced.push_back(&arrays.scale_factors);
  const auto choose = [&](bool& standard, const std::string& name, Array& target) {
    if (!standard || name.empty()) return;
    standard = false;
    if (name == kNoField) return;
    wanted.extras.push_back(name);
    replaced.push_back(&target);
  };
  choose(wanted.masses, choices.masses, arrays.masses);
  choose(wanted.velocities, choices.velocities, arrays.velocities);
  choose(wanted.ids, choices.ids, arrays.ids);
  choose(wanted.potentials, choices.potentials, arrays.potentials);

  const Particles read = input.readShare(wanted);
  arrays = {read.positions, read.masses, read.velocities, read.ids, read.types, read.potentials};
  for (std::size_t i = 0; i < replaced.size(); ++i) {
    *replaced[i] = replaced[i] == &arrays.ids ? asIds(read.extras[i], choices.ids) : asReals(read.extras[i]);
  }
  if (mass) arrays.masses = filled(read.count, 1, *mass);
  if (numberThem) arrays.ids = numbered({read.first, read.count});
  return arrays;
}

Scales scalesOf(const Input& input, const FieldChoices& choices, const SimulationOverrides& overrides) {
  ScaleOptions options{input.name(), input.types(), input.box(), overrides};
  if (const std::optional<double> mass = choices.uniformMass()) {
    options.particles.masses = choices.masses == kNoField ? MassSource::none : MassSource::uniform;
    options.particles.uniform_mass = *mass;
  } else if (!choices.masses.empty()) {
    options.particles.masses = MassSource::field;
    options.particles.mass_field = choices.masses;
  }
  options.particles.read_masses = [&input, choices](int type) {
    return readParticles(input, choices, {.types = {type}, .positions = false}).masses;
  };
  options.particles.read_positions = [&input](int type) { return input.readShare({.types = {type}}).positions; };
  Scales scales(input.world(), input.description(), options);
  input.note(scales.notices());
  return scales;
}

TypeSplit::TypeSplit(const Array& types, const std::vector<int>& linkingTypes) {
  const auto all = types.as<const std::int32_t>();
  for (auto first = all.begin(); first != all.end();) {
    const auto last = std::upper_bound(first, all.end(), *first);
    runs_.push_back({first - all.begin(), last - first, std::ranges::binary_search(linkingTypes, *first)});
    first = last;
  }
}

ParticleArrays TypeSplit::part(const ParticleArrays& all, bool links) const {
  std::int64_t rows = 0;
  for (const Run& run : runs_) rows += run.links == links ? run.count : 0;
  const auto select = [&](const Array& from) {
    if (!from || rows == from.rows()) return from;
    Array to = hostArray(rows, from.columns(), from.type());
    std::int64_t row = 0;
    for (const Run& run : runs_) {
      if (run.links == links) copyRows(from, run.first, to, std::exchange(row, row + run.count), run.count);
    }
    return to;
  };
  return {select(all.positions),     select(all.masses),     select(all.velocities),
          select(all.ids),           select(all.types),      select(all.potentials),
          select(all.scale_factors), select(all.softenings), select(all.internal_energies)};
}

Array TypeSplit::join(const Array& linking, const Array& attached) const {
  if (!attached) return linking;
  Array all = hostArray(linking.rows() + attached.rows(), linking.columns(), linking.type());
  std::int64_t linkingRow = 0;
  std::int64_t attachedRow = 0;
  for (const Run& run : runs_) {
    std::int64_t& row = run.links ? linkingRow : attachedRow;
    copyRows(run.links ? linking : attached, std::exchange(row, row + run.count), all, run.first, run.count);
  }
  return all;
}

}  // namespace kith::io
