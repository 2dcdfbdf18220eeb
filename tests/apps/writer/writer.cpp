// Reads rows of a position, a velocity and a mass, and writes their catalogue from three ranks that are threads.
#include <array>
#include <fstream>
#include <iostream>
#include <kith/files.hpp>
#include <thread>
#include <vector>

namespace {

using Row = std::array<double, 7>;

void runRank(kith::Comm comm, const std::vector<Row>& all) {
  const kith::Context context({.comm = comm, .device = kith::Backend::cpu, .threads = 1});
  const std::int64_t count = std::ssize(all) / context.ranks();
  const Row& first = all.at(count * context.rank());
  const int type = 1;
  const kith::Box box = kith::Box::periodic(20);
  const kith::Tree tree(context, kith::Points::strided(first.data(), count, sizeof(Row)), {.box = box});

  std::vector<std::string> catalogues;
  for (const double a : {0.5, 0.6}) {
    kith::RunInfo run{.number = static_cast<int>(catalogues.size()),
                      .box = box,
                      .omega_matter = 0.3,
                      .omega_lambda = 0.7,
                      .hubble = 0.7,
                      .time = a,
                      .unit_length = 3.085678e24,
                      .overdensities = {"200c"}};
    const kith::CatalogueOptions options =
        kith::withPhysicsOf(run, {.link_length = 0.3,
                                  .fields = {.masses = kith::Field::strided(&first[6], count, sizeof(Row)),
                                             .velocities = kith::Field::strided(&first[3], count, sizeof(Row), 3),
                                             .types = kith::Field::strided(&type, count, 0)},
                                  .densest = true,
                                  .subhaloes = true,
                                  .softening = {0.004}});
    const kith::Catalogue haloes = tree.catalogue(options);
    catalogues.push_back(kith::writeCatalogue(context, "run/", haloes, options, run).path);
    try {
      run.time = 1;
      kith::writeCatalogue(context, "wrong.hdf5", haloes, options, run);
    } catch (const kith::Error& error) {
      if (context.rank() == 0) std::cout << error.what() << '\n';
    }
  }
  kith::writeMergerTrees(context, "trees.hdf5", catalogues);
}

}  // namespace

int main() {
  std::vector<Row> all;
  std::ifstream file("particles.raw", std::ios::binary);
  for (Row row{}; file.read(reinterpret_cast<char*>(row.data()), sizeof row);) all.push_back(row);
  const kith::ThreadRanks ranks(3);
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int rank = 0; rank < 3; ++rank) threads.emplace_back(runRank, ranks[rank], std::cref(all));
}
