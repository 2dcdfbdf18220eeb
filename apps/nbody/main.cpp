// A particle-mesh N-body code that has Kith find its haloes and densities as it runs, and link the haloes into trees.
#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "io/output/signals.hpp"
#include "kith/files.hpp"
#include "simulation.hpp"
#include "snapshot.hpp"

namespace nbody {
namespace {

struct Analysis {
  kith::RunInfo run;
  kith::CatalogueOptions options;
  kith::Catalogue haloes;
  kith::Array densities;
};

/// Kith reads straight from the array of structs, through views that start at the members of this particle.
const Particle& firstOf(const Simulation& simulation) {
  static const Particle none{};
  return simulation.particles().empty() ? none : simulation.particles().front();
}

kith::Points positionsOf(const Simulation& simulation) {
  return kith::Points::strided(firstOf(simulation).position.data(), std::ssize(simulation.particles()),
                               sizeof(Particle));
}

kith::Tree treeOf(const kith::Context& context, const Simulation& simulation) {
  return {context, positionsOf(simulation), {.box = kith::Box::periodic(simulation.settings().box)}};
}

/// Moves each particle to the rank that owns it in `tree`, so that later results need not cross the network.
void adoptDecomposition(const kith::Tree& tree, Simulation& simulation) {
  constexpr int kWords = sizeof(Particle) / sizeof(std::int64_t);  // A whole struct travels as one row of integers.
  const std::vector<Particle>& given = simulation.particles();
  std::vector<Particle> owned(tree.ownedSize());
  tree.toOwners({kith::Field::packed(reinterpret_cast<const std::int64_t*>(given.data()), std::ssize(given), kWords)},
                {kith::Array::borrow(reinterpret_cast<std::int64_t*>(owned.data()), std::ssize(owned) * kWords)});
  simulation.redistribute(std::move(owned));
}

kith::RunInfo runOf(const Simulation& simulation) {
  const Settings& settings = simulation.settings();
  return {.name = fmt::format("kith-nbody, seed {}, sigma8 {}", settings.seed, settings.sigma8),
          .box = kith::Box::periodic(settings.box),
          .omega_matter = kOmegaMatter,
          .omega_lambda = 1 - kOmegaMatter,
          .hubble = kHubbleParameter,
          .time = simulation.scaleFactor(),
          .unit_length = 3.085678e24,
          .overdensities = {"200c"},
          .particle_counts = {0, std::int64_t{settings.side} * settings.side * settings.side, 0, 0, 0, 0}};
}

/// Finds the haloes, subhaloes and densities, in the order of the simulation's particles.
Analysis analyse(const kith::Tree& tree, const Simulation& simulation) {
  const Settings& settings = simulation.settings();
  const std::int64_t count = std::ssize(simulation.particles());
  const Particle& first = firstOf(simulation);
  const double mass = settings.particleMass();
  const int darkMatter = 1;
  const kith::ParticleFields fields{
      .masses = kith::Field::strided(&mass, count, 0),
      .velocities = kith::Field::strided(first.velocity.data(), count, sizeof(Particle), 3),
      .ids = kith::Field::strided(&first.id, count, sizeof(Particle)),
      .types = kith::Field::strided(&darkMatter, count, 0)};
  const double spacing = settings.box / settings.side;
  const kith::RunInfo run = runOf(simulation);
  const kith::CatalogueOptions options = kith::withPhysicsOf(
      run, {.link_length = 0.2 * spacing, .fields = fields, .subhaloes = true, .softening = {spacing / 4}});
  return {run, options, tree.catalogue(options), tree.density({.k = 32, .masses = fields.masses}).densities};
}

/// The largest of all ranks' values, or 0. Collective.
template <class T>
double largest(kith::comm::Communicator& world, const kith::Array& values) {
  double most = values.size() > 0 ? std::ranges::max(values.as<T>()) : 0;
  world.allReduce({&most, 1}, kith::comm::Reduction::max);
  return most;
}

void report(kith::comm::Communicator& world, double a, const Analysis& analysis) {
  const double mass = 1e10 * largest<double>(world, analysis.haloes.masses);
  const double contrast = largest<float>(world, analysis.densities) / (kOmegaMatter * kCriticalDensity);
  if (world.rank() != 0) return;
  fmt::print(
      "a = {:.3f}: {} haloes and {} subhaloes, the largest of {:.2e} Msun/h; peak density {:.1f} times the mean\n", a,
      analysis.haloes.total_groups, analysis.haloes.subhaloes.total, mass, contrast);
  std::fflush(stdout);
}

constexpr const char* kUsage =
    "usage: kith-nbody [--side 64] [--box 50] [--sigma8 0.8] [--seed 1] [--steps 40] [-o snapshot.hdf5] "
    "[--haloes haloes]";

struct Arguments {
  Settings settings;
  int steps = 40;
  std::string output = "snapshot.hdf5";
  std::string haloes = "haloes";
  bool help = false;
};

template <class T>
T number(const char* flag, T least, T most) {
  char* end = nullptr;
  const double value = std::strtod(optarg, &end);
  if (end != optarg && *end == '\0' && value >= least && value <= most && static_cast<T>(value) == value) {
    return static_cast<T>(value);
  }
  throw std::invalid_argument(fmt::format("{} must be a {}number from {} to {}, not \"{}\"", flag,
                                          std::is_integral_v<T> ? "whole " : "", least, most, optarg));
}

Arguments parse(int argc, char** argv) {
  const option flags[]{{"side", required_argument, nullptr, 'n'},
                       {"box", required_argument, nullptr, 'L'},
                       {"sigma8", required_argument, nullptr, 'A'},
                       {"seed", required_argument, nullptr, 'r'},
                       {"steps", required_argument, nullptr, 't'},
                       {"output", required_argument, nullptr, 'o'},
                       {"haloes", required_argument, nullptr, 'H'},
                       {"help", no_argument, nullptr, 'h'},
                       {}};
  Arguments arguments;
  opterr = 0;
  for (int flag = 0; (flag = getopt_long(argc, argv, "ho:", flags, nullptr)) != -1;) {
    if (flag == 'n') arguments.settings.side = number("--side", 4, 1024);
    if (flag == 'L') arguments.settings.box = number("--box", 0.1, 1e5);
    if (flag == 'A') arguments.settings.sigma8 = number("--sigma8", 0.0, 10.0);
    if (flag == 'r') arguments.settings.seed = number("--seed", 0, 2'000'000'000);
    if (flag == 't') arguments.steps = number("--steps", 0, 100'000);
    if (flag == 'o') arguments.output = optarg;
    if (flag == 'H') arguments.haloes = optarg;
    if (flag == 'h') arguments.help = true;
    if (flag == '?') throw std::invalid_argument(kUsage);
  }
  if (optind < argc || arguments.haloes.empty()) throw std::invalid_argument(kUsage);
  return arguments;
}

void run(const Arguments& arguments) {
  constexpr int kStepsBetweenAnalyses = 5;
  constexpr int kStepsBetweenAdoptions = 2 * kStepsBetweenAnalyses;
  kith::comm::Communicator world(MPI_COMM_WORLD);
  kith::io::OutputFile file(world, arguments.output, {.contents = kith::io::Contents::particles});
  const kith::Context context({.comm = MPI_COMM_WORLD});

  Simulation simulation(arguments.settings);
  kith::Tree tree = treeOf(context, simulation);
  std::vector<std::string> catalogues;
  const auto analyseAndWrite = [&] {
    Analysis analysis = analyse(tree, simulation);
    report(world, simulation.scaleFactor(), analysis);
    if (analysis.haloes.total_groups == 0) return analysis;
    analysis.run.number = static_cast<int>(catalogues.size());
    catalogues.push_back(
        kith::writeCatalogue(context, arguments.haloes + '/', analysis.haloes, analysis.options, analysis.run).path);
    return analysis;
  };
  for (int step = 1; step <= arguments.steps; ++step) {
    simulation.advanceTo(std::lerp(Simulation::kStart, 1.0, static_cast<double>(step) / arguments.steps));
    if (step % kStepsBetweenAnalyses != 0 && step < arguments.steps) continue;
    tree.update(positionsOf(simulation));
    if (step % kStepsBetweenAdoptions == 0) {
      adoptDecomposition(tree, simulation);
      tree = treeOf(context, simulation);  // An update needs the same particles in the same rows.
    }
    if (step < arguments.steps) analyseAndWrite();
  }
  const Analysis last = analyseAndWrite();
  writeSnapshot(file, simulation, last.densities, last.haloes.group_indices);
  file.commit();
  if (catalogues.empty()) return;
  const std::string trees = kith::writeMergerTrees(context, arguments.haloes + "/trees.hdf5", catalogues).path;
  if (world.rank() == 0) fmt::print("Linked {} catalogues into {}\n", catalogues.size(), trees);
}

}  // namespace
}  // namespace nbody

int main(int argc, char** argv) {
  int threading = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  kith::io::cleanUpOnSignals(rank == 0 ? "kith-nbody: stopped by a signal\n" : "");
  fftw_mpi_init();
  const auto complain = [](const std::exception& error) { fmt::print(stderr, "kith-nbody: {}\n", error.what()); };
  int status = 0;
  try {
    const nbody::Arguments arguments = nbody::parse(argc, argv);
    if (!arguments.help) nbody::run(arguments);
    if (arguments.help && rank == 0) std::puts(nbody::kUsage);
  } catch (const std::invalid_argument& error) {
    if (rank == 0) complain(error);
    status = 2;
  } catch (const kith::Error& error) {  // Kith throws the same error on every rank
    if (rank == 0) complain(error);
    status = 1;
  } catch (const std::exception& error) {
    complain(error);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  kith::io::withdrawLastWords();
  fftw_mpi_cleanup();
  MPI_Finalize();
  return status;
}
