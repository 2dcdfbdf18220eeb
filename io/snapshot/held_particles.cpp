#include "io/snapshot/held_particles.hpp"

#include <algorithm>

#include "io/arrays/host_arrays.hpp"
#include "io/arrays/redistribute.hpp"
#include "support/require.hpp"

namespace kith::io {
namespace {

/// This rank's share of a field for the `chosen` types, from its share for the `held` ones.
Array shareFor(comm::Communicator& world, const Description& file, const std::vector<int>& held,
               const std::vector<int>& chosen, const std::pair<const std::string, Array>& field) {
  const auto& [name, values] = field;
  const Rows share = shareOf(file.total(held), world);
  require(values.rows() == share.count,
          "the snapshot's {} have {} rows, but {} were read; Tree.catalogue takes any other set of particles", name,
          values.rows(), share.count);
  const auto stored = std::ranges::find(file.fields, name, &FieldInfo::name);
  const int width = stored == file.fields.end() ? static_cast<int>(values.columns()) : stored->width;
  require(values.columns() == width || (name != kPositions && name != kIds),
          "the snapshot's {} have {} values for each particle, but {} were read", name, values.columns(), width);
  if (file.total(chosen) == file.total(held)) return values;
  std::vector<Array> runs{rowsOf(values, {})};
  Rows ofType;
  for (const int type : file.presentTypes()) {
    if (!isChosen(type, held)) continue;
    ofType = {ofType.end(), file.total({type})};
    const Rows mine = share.overlap(ofType);
    if (isChosen(type, chosen))
      runs.push_back(rowsOf(values, {mine.count > 0 ? mine.first - share.first : 0, mine.count}));
  }
  return spreadEvenly(world, runs);
}

}  // namespace

Particles HeldParticles::read(comm::Communicator& world, const Snapshot& snapshot, const ReadOptions& options) const {
  const Description& file = snapshot.description();
  const auto isMissing = [&](int type) { return isChosen(type, options.types) && !isChosen(type, types); };
  if (std::ranges::any_of(file.presentTypes(), isMissing)) return snapshot.read(options);

  const auto held = [&](const std::string& name) {
    const auto field = fields.find(name);
    return field == fields.end() ? Array() : shareFor(world, file, types, options.types, *field);
  };
  ReadOptions rest = options;
  rest.positions = options.positions && !fields.contains(kPositions);
  rest.masses = options.masses && !fields.contains(kMasses);
  rest.velocities = options.velocities && !fields.contains(kVelocities);
  rest.potentials = options.potentials && !fields.contains(kPotentials);
  rest.ids = options.ids && !fields.contains(kIds);
  std::erase_if(rest.extras, [&](const std::string& name) { return fields.contains(name); });
  Particles particles = snapshot.read(rest);

  const bool mixes = particles.masses || particles.velocities || particles.potentials || !rest.extras.empty();
  if (mixes && fields.contains(kIds)) {
    const Array stored = snapshot.read({.types = options.types, .positions = false, .ids = true}).ids;
    require(
        std::ranges::equal(stored.as<const std::int64_t>(), held(kIds).as<const std::int64_t>()),
        "the snapshot lacks a field that is needed, and its ids are no longer those of {}, so that cannot supply it",
        file.files[0]);
  }

  if (options.positions && !rest.positions) particles.positions = held(kPositions);
  if (options.masses && !rest.masses) particles.masses = held(kMasses);
  if (options.velocities && !rest.velocities) particles.velocities = held(kVelocities);
  if (options.potentials && !rest.potentials) particles.potentials = held(kPotentials);
  if (options.ids && !rest.ids) particles.ids = held(kIds);
  for (std::size_t i = 0; i < options.extras.size(); ++i) {
    const std::string& name = options.extras[i];
    if (fields.contains(name))
      particles.extras.insert(particles.extras.begin() + static_cast<std::ptrdiff_t>(i), held(name));
  }
  return particles;
}

}  // namespace kith::io
