// All estimates assume that half of the particles are in groups.
#include "reports/halo_costs.hpp"

namespace kith::cli {
namespace {

constexpr double kSubhaloBytesPerParticle = 150;  // with the tree
constexpr double kSubhaloSecondsPerParticle = 6e-6;
constexpr double kRowBytes = 256;
constexpr double kPropertyRowBytes = 512;

/// The groups are taken to be of the smallest listed size, and to hold all particles if one is enough.
double groupsAmong(double particles, const io::HaloSettings& settings) {
  return settings.min_members > 1 ? particles / 2 / static_cast<double>(settings.min_members) : particles;
}

/// The rows that subhaloes and further properties add.
double extraRowBytes(double particles, const io::HaloSettings& settings) {
  const double subhaloes =
      settings.subhaloes ? particles / 2 / static_cast<double>(CatalogueOptions().link_neighbours) : 0;
  return subhaloes * kRowBytes +
         (settings.wantsProperties() ? (groupsAmong(particles, settings) + subhaloes) * kPropertyRowBytes : 0);
}

/// The fields that Kith can read, without compression.
double snapshotBytes(const io::Description& file) {
  double bytes = 0;
  for (const int type : file.presentTypes()) {
    for (const io::FieldInfo& field : file.fields) {
      if (!file.has(field.name, {type}) || (field.name == io::kMasses && file.mass_table[type] != 0)) continue;
      bytes += static_cast<double>(file.counts[type]) * field.width * static_cast<double>(sizeOf(field.type));
    }
  }
  return bytes;
}

DiskUse diskUseOf(const io::Description& file, const io::HaloSearch& search, const io::CatalogueFile& output) {
  const io::HaloSettings& settings = search.settings();
  const auto particles = static_cast<double>(file.total(search.memberTypes()));
  const double indices = output.holdsMembers() ? particles * sizeof(std::int64_t) : 0;
  // Some fields are stored more narrowly than Kith reads them, but hardly by half.
  const double halfSnapshot = settings.member_rows ? snapshotBytes(file) / 2 : 0;
  return {
      output.freeBytes(), indices + halfSnapshot,
      indices / 2 + halfSnapshot + groupsAmong(particles, settings) * kRowBytes + extraRowBytes(particles, settings)};
}

}  // namespace

Footprint footprintOf(const io::Input& input, const io::HaloSearch& search, const io::CatalogueFile* output) {
  const io::HaloSettings& settings = search.settings();
  const io::Description& file = input.description();
  const auto members = static_cast<double>(file.total(search.memberTypes()));
  const double others = members - static_cast<double>(input.total() - search.backgroundCount());
  const double axes = input.dimensions();
  const auto spheres = static_cast<double>(settings.overdensities.size());
  const double byType = input.isSnapshot() ? 16.0 * search.options().type_count : 0;
  const double groups = groupsAmong(members, settings);
  const double coordinates = axes * static_cast<double>(sizeOf(input.precision()));

  double memberBytes = settings.densest || spheres > 0 ? 32 + 8 * axes + coordinates : 40 + 8 * axes;
  if (settings.subhaloes) memberBytes = kSubhaloBytesPerParticle - 32 - coordinates;
  const double extraRows = extraRowBytes(members, settings);
  Footprint footprint{.inputs = members * (settings.subhaloes && !settings.attach.empty() ? 56 : 40) + others * 64,
                      .work = members * memberBytes + groups * (96 + 48 * axes + byType + 96 * spheres) + extraRows,
                      .results = (search.options().members ? members * 20 : 0) +
                                 groups * (64 + 16 * axes + byType + 16 * spheres) + extraRows};
  // The order of the rows. The rest of what a copy takes fits where the tree and the search were.
  if (settings.member_rows) footprint.results += static_cast<double>(file.total()) * 16 + others * 44;
  if (output != nullptr) footprint.disk = diskUseOf(file, search, *output);
  return footprint;
}

// A sphere costs about as much for each member as a density does.
double cpuSecondsFor(const io::Input& input, const io::HaloSearch& search) {
  const io::HaloSettings& settings = search.settings();
  const std::int64_t members = input.description().total(search.memberTypes());
  const auto searches = static_cast<double>(settings.overdensities.size() + (settings.densest ? 1 : 0) +
                                            (settings.wantsProperties() ? 1 : 0));
  return cpu_seconds::toBuild(input.total()) + cpu_seconds::toLink(members) +
         cpu_seconds::toFindNeighbours(members - input.total(), 1) +
         searches * cpu_seconds::toFindNeighbours(members / 2, DensityOptions().k) +
         (settings.subhaloes ? kSubhaloSecondsPerParticle * static_cast<double>(members) : 0);
}

}  // namespace kith::cli
