// A library that passes Kith's calls on to the real NCCL, and goes wrong when it is told to.
#pragma once

#include <atomic>

namespace kith::test {

enum class NcclFault {
  none,
  failsToStart,
  failsToSend,
  failsLater,  ///< Takes its transfers, does none, and then reports an error.
  stalls,      ///< Takes its transfers, does none, and reports that they are under way.
  sticks,      ///< Does not return from ncclGroupEnd until the fault is lifted.
  isSlow,      ///< Reports for a while that its finished transfers are still under way.
  freezes,     ///< Stops its whole process.
};

struct FaultyNccl {
  /// Starts as the number in KITH_TEST_NCCL_FAULT, for the tests of the command.
  std::atomic<NcclFault> fault = NcclFault::none;
  std::atomic<bool> abortSticks = false;  ///< ncclCommAbort does nothing until this is false again.

  std::atomic<int> communicators = 0;  ///< That have been made and not yet aborted.
  std::atomic<bool> sawDefaultStream = false;
  std::atomic<bool> sawSecondThread = false;  ///< On one communicator, or one thread on two.
};

[[gnu::visibility("default")]] FaultyNccl& faultyNccl();

/// What to put in KITH_NCCL_LIBRARY.
[[gnu::visibility("default")]] const char* faultyNcclPath();

}  // namespace kith::test
