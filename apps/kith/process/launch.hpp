// The job that this process is a part of. The only part of the command that calls MPI.
#pragma once

#include <functional>

#include "kith/resources.hpp"

namespace kith::cli {

/// Starts and ends MPI if mpirun or srun started this process. A lone process skips MPI, which is slow to start.
class Launch {
 public:
  /// Throws if the launcher's tasks do not form one MPI job, in which case each would do all the work.
  /// `fromManyThreads` asks MPI to let several threads call it at once.
  explicit Launch(bool fromManyThreads);
  ~Launch();
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  Comm world() const { return world_; }

 private:
  Comm world_;
};

/// Goes by the launcher's environment variables, so it works where MPI has not started.
bool isFirstTaskOnHost();

/// Runs `work` on the first `count` ranks of the job, with a communicator of just those. Collective.
void onFirstRanks(Comm world, int count, const std::function<void(Comm)>& work);

/// Runs `work` on every rank, with a communicator of the ranks that pass the same `colour`. Collective.
void inGroups(Comm world, int colour, const std::function<void(Comm)>& work);

/// Whether several threads may use communicators at once.
bool allowsManyThreads(Comm world);

/// Ends every rank, without waiting for any.
[[noreturn]] void abortJob(int status);

}  // namespace kith::cli
