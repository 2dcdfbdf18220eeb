#include "command.hpp"

#include <array>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <thread>

#include "commands/subcommand.hpp"
#include "io/output/signals.hpp"
#include "options/options.hpp"
#include "process/launch.hpp"
#include "session/session.hpp"

namespace kith::cli {
namespace {

constexpr int kFailedRun = 1;
constexpr int kWrongUse = 2;

constexpr std::array kSubcommands{
    SubcommandEntry{"fof", "Find friends-of-friends groups and make their catalogue", makeFof},
    SubcommandEntry{"dbscan", "Find DBSCAN's clusters and make their catalogue", makeDbscan},
    SubcommandEntry{"knn", "Find each point's k nearest neighbours", makeKnn},
    SubcommandEntry{"density", "Compute SPH densities, at points or on a grid", makeDensity},
    SubcommandEntry{"pairs", "Count pairs by distance, and give the correlation function", makePairs},
    SubcommandEntry{"trees", "Link the haloes of several catalogues into merger trees", makeTrees},
    SubcommandEntry{"extract", "Write the particles of one group or subhalo as a snapshot", makeExtract},
    SubcommandEntry{"info", "Show what a file holds, or this build and the ranks it runs on", makeInfo},
    SubcommandEntry{"check", "Prove this installation on the ranks and GPUs it is started on", makeCheck},
    SubcommandEntry{"generate", "Write test particles", makeGenerate},
    SubcommandEntry{"bench", "Time the searches, and their strong and weak scaling", makeBench},
};

void printError(std::string message) {
  io::withdrawLastWords();
  for (char& letter : message) letter = letter == '\n' ? ' ' : letter;
  std::fputs(("kith: error: " + message + "\n").c_str(), stderr);
}

/// Aborts the job once a rank has stopped answering, since the rest can then neither agree on an error nor end MPI.
[[noreturn]] void abandonJob(int rank, const Error& error) {
  if (rank != 0) std::this_thread::sleep_for(std::chrono::seconds(2));  // so that rank 0 prints first, if it can
  printError(error.what());
  abortJob(kFailedRun);
}

int runOnAllRanks(comm::Communicator& world, const std::vector<std::string>& arguments) {
  int statusOnError = kWrongUse;
  try {
    const Invocation invocation = world.guard([&] {
      world.requireSame(fmt::format("the options '{}'", joined(arguments, " ")));
      return parseArguments(kSubcommands, arguments);
    });
    statusOnError = kFailedRun;
    if (!invocation.subcommand) {
      if (world.rank() == 0) std::fputs(invocation.help.c_str(), stdout);
      return 0;
    }
    std::optional<Session> session;  // outlives the guard, because ending its context may take all ranks
    world.guard([&] {
      session.emplace(world, *invocation.common);
      for (const auto& [name, notice] : invocation.subcommand->idleOptions(*invocation.common)) {
        if (invocation.common->given.contains(name)) session->notice(notice);
      }
      invocation.subcommand->run(*session);
      session->finish();
    });
    return 0;
  } catch (const Error& error) {
    if (comm::Communicator::anyAbandoned()) abandonJob(world.rank(), error);
    if (world.rank() == 0) printError(error.what());
    return statusOnError;
  }
}

}  // namespace

int runCommand(int argc, char** argv) {
  try {
    io::startHdf5();
    // Only the check has threads that call MPI. Some MPI libraries are slower if they must allow for that.
    const Launch launch(argc > 1 && std::string_view(argv[1]) == "check");
    comm::Communicator::abandonAllTogether();  // after a timeout, the only call to MPI is the one that ends the job
    comm::Communicator world(launch.world());
    io::cleanUpOnSignals(world.rank() == 0 ? "kith: error: stopped by a signal before the run was finished\n" : "");
    const int status = runOnAllRanks(world, {argv + 1, argv + argc});
    io::withdrawLastWords();
    return status;
  } catch (const Error& error) {
    if (isFirstTaskOnHost()) printError(error.what());
    return kFailedRun;
  }
}

}  // namespace kith::cli
