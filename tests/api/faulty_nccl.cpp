#include "tests/api/faulty_nccl.hpp"

#include <dlfcn.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <thread>

namespace kith::test {
namespace {

using namespace std::chrono_literals;

constexpr int kSuccess = 0;
constexpr int kSystemError = 2;
constexpr int kRemoteError = 6;
constexpr int kInProgress = 7;

struct UniqueId {
  std::array<char, 128> bytes;
};

/// NCCL calls some of its own public functions, and the loader sends those calls here too.
thread_local int callsUnderWay = 0;

template <class Result = int, class... Arguments>
Result callReal(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return Result{};
  ++callsUnderWay;
  const Result result = reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))(arguments...);
  --callsUnderWay;
  return result;
}

bool has(NcclFault fault) { return faultyNccl().fault == fault; }

thread_local void* ownCommunicator = nullptr;
thread_local bool hasDroppedTransfer = false;
thread_local std::chrono::steady_clock::time_point slowUntil;

void noteUse(void* communicator) {
  if (communicator != ownCommunicator) faultyNccl().sawSecondThread = true;
}

int transfer(const char* name, const void* data, std::size_t count, int type, int peer, void* communicator,
             void* stream) {
  noteUse(communicator);
  if (reinterpret_cast<std::uintptr_t>(stream) <= 2) faultyNccl().sawDefaultStream = true;
  if (has(NcclFault::failsToSend)) return kSystemError;
  if (has(NcclFault::freezes)) std::raise(SIGSTOP);
  hasDroppedTransfer = has(NcclFault::stalls) || has(NcclFault::failsLater);
  return hasDroppedTransfer ? kSuccess : callReal(name, data, count, type, peer, communicator, stream);
}

}  // namespace

FaultyNccl& faultyNccl() {
  static const char* const first = std::getenv("KITH_TEST_NCCL_FAULT");  // NOLINT(concurrency-mt-unsafe)
  static FaultyNccl state{static_cast<NcclFault>(first != nullptr ? std::strtol(first, nullptr, 10) : 0)};
  return state;
}

const char* faultyNcclPath() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&has), &library);
  return library.dli_fname;
}

#pragma GCC visibility push(default)
extern "C" {

int ncclGetVersion(int* version) { return callReal("ncclGetVersion", version); }
const char* ncclGetErrorString(int status) { return callReal<const char*>("ncclGetErrorString", status); }
const char* ncclGetLastError(void* communicator) { return callReal<const char*>("ncclGetLastError", communicator); }
int ncclGetUniqueId(UniqueId* id) { return callReal("ncclGetUniqueId", id); }
int ncclGroupStart() { return callReal("ncclGroupStart"); }

int ncclCommInitRankConfig(void** communicator, int ranks, UniqueId id, int rank, void* config) {
  if (has(NcclFault::failsToStart)) return kSystemError;
  if (ownCommunicator != nullptr) faultyNccl().sawSecondThread = true;
  const int status = callReal("ncclCommInitRankConfig", communicator, ranks, id, rank, config);
  ownCommunicator = *communicator;
  ++faultyNccl().communicators;
  return status;
}

int ncclSend(const void* data, std::size_t count, int type, int peer, void* communicator, void* stream) {
  return transfer("ncclSend", data, count, type, peer, communicator, stream);
}

int ncclRecv(void* data, std::size_t count, int type, int peer, void* communicator, void* stream) {
  return transfer("ncclRecv", data, count, type, peer, communicator, stream);
}

int ncclGroupEnd() {
  while (has(NcclFault::sticks)) std::this_thread::sleep_for(1ms);
  if (has(NcclFault::isSlow)) slowUntil = std::chrono::steady_clock::now() + 100ms;
  return callReal("ncclGroupEnd");
}

int ncclCommGetAsyncError(void* communicator, int* error) {
  if (callsUnderWay > 0) return callReal("ncclCommGetAsyncError", communicator, error);
  noteUse(communicator);
  const int status = callReal("ncclCommGetAsyncError", communicator, error);
  if (hasDroppedTransfer) *error = has(NcclFault::failsLater) ? kRemoteError : kInProgress;
  if (std::chrono::steady_clock::now() < slowUntil) *error = kInProgress;
  return status;
}

int ncclCommAbort(void* communicator) {
  noteUse(communicator);
  while (faultyNccl().abortSticks) std::this_thread::sleep_for(1ms);
  const int status = callReal("ncclCommAbort", communicator);
  --faultyNccl().communicators;
  return status;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace kith::test
