// Finds all overdensity spheres together, in passes. Each pass weighs the unfinished ones, and lets them take steps.
#include "domain/catalogue/spheres.hpp"

#include <list>

#include "domain/catalogue/particles.hpp"
#include "domain/catalogue/sphere_search.hpp"
#include "domain/input/fields.hpp"
#include "domain/properties/nfw.hpp"
#include "domain/runtime/rounds.hpp"

namespace kith::KITH_BACKEND {
namespace {

// Most spheres need few shells and few passes. Those that last get four times as many shells with each pass.
constexpr int kFewestShells = 16;
constexpr int kMostShells = 512;
constexpr i64 kBytesPerColumn = 128;  // of a profile, with its copies in transit

/// One kind of particle, ready to be weighed round the spheres' centres.
template <class Real>
struct Species {
  const DistributedTree<Real>& tree;
  InputPoints<Real> centres;
  TreeWeights weights;
};

template <class Real>
Species<Real> prepareSpecies(const DistributedTree<Real>& tree, const Field& masses, const Points& centres) {
  Species<Real> species{tree, tree.prepare(centres, "centre")};
  if (!masses) return species;
  const Quantised given =
      quantise(tree.runtime, tree.toOwners(readReals(tree.runtime, masses, "masses")), WeightsView::kBits);
  species.weights = weighTree(tree.runtime.device, tree.local.view, given.counts.data(), given.unit);
  return species;
}

/// A ball round the centre of one of the spheres.
template <class Real>
struct Ball {
  u32 sphere;
  Shells<Real> shells;
};

/// Weighs the balls `first` to `first + count`. Collective.
template <class Real, class BallOf, class Take>
void weighBatch(Device& device, const std::list<Species<Real>>& kinds, i64 first, i64 count, ProfileLayout layout,
                BallOf ballOf, Take take) {
  Buffer<u32> spheres(device, count);
  Buffer<Shells<Real>> shells(device, count);
  forEach(device, count, [=, sphere = spheres.data(), asked = shells.data()] KITH_DEVICE(i64 i) {
    const Ball<Real> ball = ballOf(first + i);
    sphere[i] = ball.sphere;
    asked[i] = ball.shells;
  });
  auto masses = Buffer<double>::filled(device, count * layout.width(), 0);
  const EnclosedRows enclosed{masses.data(), layout};
  for (const Species<Real>& species : kinds) {
    const PointBlocks<Real> centres = gatherBlocks<Real>(device, species.centres.source, spheres.data(), count, 3);
    addEnclosed(species.tree, species.weights, centres, shells.data(), enclosed);
  }
  forEach(device, count, [=, asked = shells.data()] KITH_DEVICE(i64 i) { take(first + i, asked[i], enclosed[i]); });
}

/// For each i below `count`, weighs all particles in `ballOf(i)`, and calls `take(i, shells, enclosed)`. Collective.
template <class Real, class BallOf, class Take>
void weighBalls(const Runtime& runtime, const std::list<Species<Real>>& kinds, i64 count, ProfileLayout layout,
                BallOf ballOf, Take take) {
  const i64 most = runtime.batchBytes(kinds.front().tree.owned()) / (kBytesPerColumn * layout.width());
  inRounds(runtime, count, [&](i64 begin, i64 end) {
    const i64 parts = runtime.comm.max(partsNeeded(end - begin, most, end - begin));
    if (parts > 1) return RoundResult::split(parts);
    weighBatch(runtime.device, kinds, begin, end - begin, layout, ballOf, take);
    return RoundResult::done();
  });
}

/// One pass over the spheres at `stage`. False if no rank has any. Collective.
template <class Real>
bool advance(const Runtime& runtime, const std::list<Species<Real>>& kinds, Buffer<Sphere<Real>>& spheres, Stage stage,
             ProfileLayout layout) {
  Sphere<Real>* const at = spheres.data();
  const Buffer<u32> selected =
      select(runtime.device, spheres.size(), [at, stage] KITH_DEVICE(i64 i) { return at[i].stage() == stage; });
  if (!runtime.comm.any(!selected.empty())) return false;
  const u32* const chosen = selected.data();
  const auto ballOf = [=] KITH_DEVICE(i64 i) { return Ball<Real>{chosen[i], at[chosen[i]].shells(layout.shells)}; };
  const auto update = [=] KITH_DEVICE(i64 i, const Shells<Real>& shells, const Enclosed& enclosed) {
    at[chosen[i]].update(shells, enclosed);
  };
  weighBalls(runtime, kinds, selected.size(), layout, ballOf, update);
  return true;
}

/// For every `stride`-th sphere, the mass inside each of the `multiples` of its radius. Collective.
template <class Real>
Buffer<double> weighMultiples(const Runtime& runtime, const std::list<Species<Real>>& kinds,
                              const Buffer<Sphere<Real>>& spheres, int stride, const std::vector<double>& multiples) {
  const Buffer<double> factors(runtime.device, multiples);
  Buffer<double> masses(runtime.device, spheres.size() / stride * factors.size());
  const Sphere<Real>* const at = spheres.data();
  const i64 each = factors.size();
  const auto ballOf = [=, factor = factors.data()] KITH_DEVICE(i64 i) {
    const auto sphere = static_cast<u32>(i / each * stride);
    const Real limit = limitOf<Real>(factor[i % each] * at[sphere].radius());
    return Ball<Real>{sphere, {limit, limit, 0, 0}};
  };
  const auto keep = [=, mass = masses.data()] KITH_DEVICE(i64 i, const Shells<Real>&, const Enclosed& enclosed) {
    mass[i] = at[i / each * stride].radius() > 0 ? enclosed.most(0) : 0;  // An empty sphere lacks even its centre.
  };
  weighBalls(runtime, kinds, masses.size(), ProfileLayout{0}, ballOf, keep);
  return masses;
}

/// Fills in the profiles and concentrations that are asked for. Collective.
template <class Real>
void addProfiles(Catalogue& catalogue, Memory memory, const std::list<Species<Real>>& kinds,
                 const Buffer<Sphere<Real>>& spheres, const CatalogueOptions& options) {
  const Runtime& runtime = kinds.front().tree.runtime;
  const int each = static_cast<int>(options.overdensities.size());
  const i64 groups = spheres.size() / each;
  if (const int radii = static_cast<int>(options.profile_radii.size()); radii > 0) {
    const Buffer<double> masses = weighMultiples(runtime, kinds, spheres, each, options.profile_radii);
    catalogue.profiles = copyResult(runtime, memory, groups, radii, masses.data());
  }
  if (!options.concentration) return;
  std::vector<double> steps(nfw::kSteps);
  for (int step = 0; step < nfw::kSteps; ++step) steps[step] = (step + 1.0) / nfw::kSteps;
  const Buffer<double> masses = weighMultiples(runtime, kinds, spheres, 1, steps);
  catalogue.concentrations =
      tabulateResult<double>(runtime, memory, groups, each, [each, at = masses.data()] KITH_DEVICE(i64 group, int i) {
        return nfw::concentrationOfSphere(at + (group * each + i) * nfw::kSteps);
      });
}

template <class Real>
void findRadii(const Runtime& runtime, const std::list<Species<Real>>& kinds, Buffer<Sphere<Real>>& spheres) {
  while (advance(runtime, kinds, spheres, Stage::growing, {0})) {
  }
  int shells = kFewestShells;
  while (advance(runtime, kinds, spheres, Stage::shrinking, {shells})) shells = lesser(4 * shells, kMostShells);
}

}  // namespace

template <class Real>
void addSpheres(Catalogue& catalogue, const DistributedTree<Real>& tree, const CatalogueOptions& options,
                const Buffer<double>& centres, const Buffer<double>& masses) {
  const Runtime& runtime = tree.runtime;
  Device& device = runtime.device;
  const int each = static_cast<int>(options.overdensities.size());
  const i64 count = masses.size() * each;
  checkItemCount(count);
  const Buffer<Real> coordinates = tabulate<Real>(device, 3 * count, [each, at = centres.data()] KITH_DEVICE(i64 i) {
    return static_cast<Real>(at[i / 3 / each * 3 + i % 3]);
  });
  const Points queries = Points::interleaved(coordinates.data(), count, 3, device.memory());

  std::list<DistributedTree<Real>> others;
  std::list<Species<Real>> kinds;
  kinds.push_back(prepareSpecies(tree, options.fields.masses, queries));
  for (const std::optional<Particles>& other : {options.attached, options.background}) {
    if (!other) continue;
    others.emplace_back(runtime, other->points, TreeOptions{tree.box}, tree.facts.kind);
    kinds.push_back(prepareSpecies(others.back(), other->fields.masses, queries));
  }
  runtime.monitor.statistics.owned_points = tree.owned();

  const Buffer<double> densities(device, options.overdensities);
  Buffer<Sphere<Real>> spheres = tabulate<Sphere<Real>>(
      device, count, [each, density = densities.data(), mass = masses.data()] KITH_DEVICE(i64 i) {
        return Sphere<Real>(density[i % each], mass[i / each]);
      });
  findRadii(runtime, kinds, spheres);
  const Sphere<Real>* const at = spheres.data();
  catalogue.overdensity_radii =
      tabulateResult<double>(runtime, tree.memory, masses.size(), each,
                             [at, each] KITH_DEVICE(i64 group, int i) { return at[group * each + i].radius(); });
  catalogue.overdensity_masses =
      tabulateResult<double>(runtime, tree.memory, masses.size(), each,
                             [at, each] KITH_DEVICE(i64 group, int i) { return at[group * each + i].mass(); });
  addProfiles(catalogue, tree.memory, kinds, spheres, options);
}

KITH_INSTANTIATE(addSpheres);

}  // namespace kith::KITH_BACKEND
