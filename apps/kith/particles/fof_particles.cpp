#include "particles/fof_particles.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "io/arrays/blocks.hpp"
#include "io/arrays/host_arrays.hpp"

namespace kith::cli {
namespace {

constexpr const char* kNoField = "none";

std::optional<double> massNumber(const std::string& text) {
  if (text == kNoField) return 1;
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' ? std::optional(value) : std::nullopt;
}

/// Tables often hold whole numbers as floating point, and masses as whole numbers.
template <class To>
Array convertedTo(const Array& values) {
  if (!values || values.type() == scalar_of<To>) return values;
  Array result = io::hostArray(values.rows(), values.columns(), scalar_of<To>);
  io::visitValues(values, [&](auto from) { std::ranges::copy(from, result.as<To>().begin()); });
  return result;
}

Array asReals(const Array& values) { return values.type() == Scalar::float32 ? values : convertedTo<double>(values); }

Array asIds(const Array& values, const std::string& name) {
  if (io::isReal(values.type())) {
    io::visitReals(values, [&](auto reals) {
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

void FieldChoices::declare(Options& options) {
  const auto readMass = [this](const std::string& text) {
    parse(text, masses);
    const double mass = massNumber(text).value_or(0);
    require(mass >= 0 && std::isfinite(mass), "must be finite and not negative, but is {}", text);
  };
  options.custom("--mass", "X|FIELD", readMass, "Give every particle this mass, or take masses from this field");
  options.value("--velocities", "FIELD|none", velocities, "Take velocities from this field, or use none");
  options.value("--ids", "FIELD|none", ids, "Take particle ids from this field, or number the particles");
  options.value("--potentials", "FIELD|none", potentials, "Take potentials from this field, or use none");
}

void declareOverrides(Options& options, io::SimulationOverrides& overrides) {
  options.nonNegative("--omega-matter", overrides.omega_matter, "In place of the file's Omega_m");
  options.nonNegative("--omega-baryon", overrides.omega_baryon, "In place of the file's Omega_b");
  options.value("--omega-lambda", "X", overrides.omega_lambda,
                "In place of the file's Omega_Lambda (if it has none: flat)");
  options.nonNegative("--hubble", overrides.hubble, "In place of the file's h");
  options.value("--redshift", "Z", overrides.redshift, "In place of the file's redshift");
  options.nonNegative("--unit-length", overrides.unit_length, "The file's unit of length, in cm");
  options.nonNegative("--unit-mass", overrides.unit_mass, "The file's unit of mass, in g");
  options.nonNegative("--unit-velocity", overrides.unit_velocity, "The file's unit of velocity, in cm/s");
  options.choice("--units-per-h", overrides.units_per_h, {{"yes", true}, {"no", false}},
                 "Whether the file's lengths and masses carry 1/h");
}

Particles ParticleArrays::view() const {
  return {io::pointsOf(positions),
          {masses.field(), velocities.field(), ids.field(), types.field(), potentials.field(), scale_factors.field()}};
}

ParticleArrays readParticles(const Input& input, const FieldChoices& choices, io::ReadOptions wanted) {
  const bool lightCone = !wanted.extras.empty();
  const bool numberThem = wanted.ids && choices.ids == kNoField;
  const std::optional<double> mass = massNumber(choices.masses);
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

  const io::Particles read = input.read(wanted);
  arrays = {read.positions, read.masses, read.velocities, read.ids, read.types, read.potentials};
  for (std::size_t i = 0; i < replaced.size(); ++i) {
    *replaced[i] = replaced[i] == &arrays.ids ? asIds(read.extras[i], choices.ids) : asReals(read.extras[i]);
  }
  if (mass) {
    arrays.masses = io::hostArray(read.count, 1, Scalar::float64);
    std::ranges::fill(arrays.masses.as<double>(), *mass);
  }
  if (numberThem) {
    arrays.ids = io::hostArray(read.count, 1, Scalar::int64);
    std::ranges::generate(arrays.ids.as<std::int64_t>(), [next = read.first]() mutable { return next++; });
  }
  return arrays;
}

void noteNegativeIds(Session& session, const Array& ids) {
  std::atomic<bool> anyNegative = false;
  io::forEachBlock(session.world().hostShare().threads, ids.rows(), [&](io::Rows block) {
    if (std::ranges::min(io::rowsOf(ids, block).as<const std::int64_t>()) < 0) anyNegative = true;
  });
  if (!session.world().any(anyNegative)) return;
  session.inputNotice(
      "some ids are negative, or at least 2^63; /IDs/ID is unsigned, so cast it to int64 to get negative ones back");
}

io::Scales scalesOf(Session& session, const Input& input, const FieldChoices& choices,
                    const io::SimulationOverrides& overrides) {
  io::ScaleOptions options{input.name(), input.types(), input.box(), overrides};
  if (const std::optional<double> mass = massNumber(choices.masses)) {
    options.particles.masses = choices.masses == kNoField ? io::MassSource::none : io::MassSource::uniform;
    options.particles.uniform_mass = *mass;
  } else if (!choices.masses.empty()) {
    options.particles.masses = io::MassSource::field;
    options.particles.mass_field = choices.masses;
  }
  options.particles.read_masses = [&input, choices](int type) {
    return readParticles(input, choices, {.types = {type}, .positions = false}).masses;
  };
  options.particles.read_positions = [&input](int type) { return input.read({.types = {type}}).positions; };
  io::Scales scales(session.world(), input.description(), options);
  session.inputNotices(scales.notices());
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
    Array to = io::hostArray(rows, from.columns(), from.type());
    std::int64_t row = 0;
    for (const Run& run : runs_) {
      if (run.links == links) copyRows(from, run.first, to, std::exchange(row, row + run.count), run.count);
    }
    return to;
  };
  return {select(all.positions), select(all.masses),     select(all.velocities),   select(all.ids),
          select(all.types),     select(all.potentials), select(all.scale_factors)};
}

Array TypeSplit::join(const Array& linking, const Array& attached) const {
  if (!attached) return linking;
  Array all = io::hostArray(linking.rows() + attached.rows(), linking.columns(), linking.type());
  std::int64_t linkingRow = 0;
  std::int64_t attachedRow = 0;
  for (const Run& run : runs_) {
    std::int64_t& row = run.links ? linkingRow : attachedRow;
    copyRows(run.links ? linking : attached, std::exchange(row, row + run.count), all, run.first, run.count);
  }
  return all;
}

}  // namespace kith::cli
