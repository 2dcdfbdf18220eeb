#include "process/launch.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "comm/communicator.hpp"
#include "comm/placement.hpp"
#include "io/output/temporary_path.hpp"
#include "support/environment.hpp"
#include "support/require.hpp"

#if KITH_HAS_MPI
#include <mpi.h>
#endif

namespace kith::cli {
namespace {

bool isSet(const char* name) { return !environmentText(name).empty(); }

/// Where launchers give their number of tasks. Slurm comes last, because an mpirun inside an allocation starts its
/// helpers with srun. Its SLURM_NTASKS is no use: that is also set for a plain command in a batch script.
constexpr std::array kTaskVariables{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};

/// Launchers that give no count set one of these.
[[maybe_unused]] constexpr std::array kRankVariables{"PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE"};

int launchedTasks() {
  const auto* found = std::ranges::find_if(kTaskVariables, isSet);
  return found == kTaskVariables.end() ? 1 : static_cast<int>(environmentNumber(*found, 1));
}

[[noreturn]] void failToJoin(int tasks) {
  const char* remedy = !KITH_HAS_MPI ? "this Kith was built without MPI, so rebuild it with MPI or start one task"
                       : isSet("SLURM_STEP_NUM_TASKS")
                           ? "give srun the --mpi that fits ('srun --mpi=list' shows them; Open MPI needs --mpi=pmix)"
                           : "use the mpirun of the MPI that Kith was built with ('kith info' names it)";
  fail(ErrorCode::unavailable,
       "the {} tasks did not join one MPI job, and each would do all the work: {}, or set KITH_LAUNCH=single if they "
       "are meant to be separate",
       tasks, remedy);
}

#if KITH_HAS_MPI
/// Open MPI ends the process from inside MPI_Init when srun offers no interface that it knows, so look first.
void requireCompatibleSlurm([[maybe_unused]] int tasks) {
#ifdef OPEN_MPI
  if (!isSet("SLURM_STEP_NUM_TASKS") || isSet("PMIX_RANK") || isSet("OMPI_COMM_WORLD_SIZE")) return;
  if (OMPI_MAJOR_VERSION >= 5 || !isSet("PMI_RANK")) failToJoin(tasks);
  if (isFirstTaskOnHost()) {
    std::fputs("kith: note: if Open MPI now fails to join the tasks in one MPI job, use srun --mpi=pmix\n", stderr);
  }
#endif
}
#endif

}  // namespace

Launch::Launch([[maybe_unused]] bool fromManyThreads) {
  const std::string choice = environmentText("KITH_LAUNCH");
  require(choice.empty() || choice == "single" || choice == "mpi", "KITH_LAUNCH is '{}', not single or mpi", choice);
  if (choice == "single") return;
  const int tasks = launchedTasks();
#if KITH_HAS_MPI
  if (choice.empty()) {
    const bool loneSlurmTask = tasks == 1 && isSet("SLURM_STEP_NUM_TASKS");
    if (loneSlurmTask || (tasks == 1 && std::ranges::none_of(kRankVariables, isSet))) return;
    requireCompatibleSlurm(tasks);
  }
  int threading = 0;
  int ranks = 0;
  MPI_Init_thread(nullptr, nullptr, fromManyThreads ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > 1 || tasks == 1) {
    world_ = MPI_COMM_WORLD;
    return;
  }
  MPI_Finalize();
#endif
  if (tasks > 1) failToJoin(tasks);
}

Launch::~Launch() {
  std::fflush(nullptr);
#if KITH_HAS_MPI
  if (world_.kind == Comm::Kind::none) return;
  if (comm::Communicator::anyAbandoned()) abortJob(EXIT_FAILURE);  // ending MPI would wait for the missing rank
  MPI_Finalize();
#endif
}

bool isFirstTaskOnHost() { return comm::launcherLocalRank() <= 0; }

void onFirstRanks(Comm world, [[maybe_unused]] int count, const std::function<void(Comm)>& work) {
  bool isFirst = true;
#if KITH_HAS_MPI
  if (int rank = 0; world.kind != Comm::Kind::none) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    isFirst = rank < count;
  }
#endif
  inGroups(world, isFirst ? 0 : 1, [&](Comm group) {
    if (isFirst) work(group);
  });
}

void inGroups(Comm world, [[maybe_unused]] int colour, const std::function<void(Comm)>& work) {
  if (world.kind == Comm::Kind::none) return work(world);
#if KITH_HAS_MPI
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, colour, 0, &group);
  work(group);  // an error ends the run, and MPI_Finalize then frees the communicator
  MPI_Comm_free(&group);
#endif
}

bool allowsManyThreads([[maybe_unused]] Comm world) {
#if KITH_HAS_MPI
  if (int threading = 0; world.kind != Comm::Kind::none) {
    MPI_Query_thread(&threading);
    return threading == MPI_THREAD_MULTIPLE;
  }
#endif
  return true;
}

void abortJob(int status) {
  io::TemporaryPath::removeAll();
#if KITH_HAS_MPI
  MPI_Abort(MPI_COMM_WORLD, status);
#endif
  std::_Exit(status);
}

}  // namespace kith::cli
