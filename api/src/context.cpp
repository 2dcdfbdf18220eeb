#include <algorithm>
#include <numeric>

#include "api/bindings/arguments.hpp"
#include "api/src/context_state.hpp"
#include "comm/nccl/nccl.hpp"
#include "src/jit/nvrtc.hpp"
#include "src/search/cpu/instruction_set.hpp"
#include "support/cores.hpp"
#include "support/environment.hpp"
#include "support/require.hpp"

namespace kith {

BuildInfo buildInfo() {
  return {KITH_VERSION, KITH_CUDA_VERSION, KITH_GPU_ARCHITECTURES, comm::Communicator::libraryVersion(),
          cpu::instructionSet()};
}

LibraryInfo findNccl() {
  const comm::Nccl& nccl = comm::Nccl::instance();
  return {nccl.library.path(), nccl.version, nccl.library.searched()};
}

LibraryInfo findNvrtc() {
  const jit::Nvrtc& nvrtc = jit::Nvrtc::instance();
  return {nvrtc.library().path(), nvrtc.version(), nvrtc.library().searched()};
}

Context::Context(const ContextOptions& options) : state_(std::make_shared<State>(options)) {}

comm::Communicator& bindings::communicatorOf(const Context& context) { return stateOf(context).comm; }

int Context::rank() const { return state_->comm.rank(); }
int Context::ranks() const { return state_->comm.size(); }
Comm Context::comm() const { return state_->comm.handle(); }

Statistics Context::statistics() const {
  state_->monitor.settle();
  Statistics statistics = state_->monitor.statistics;
  // Once there is a GPU, the host holds only what is on its way there and back.
  const i64 onGpus = std::transform_reduce(state_->devices().begin() + 1, state_->devices().end(), i64{0},
                                           std::plus<>(), [](const auto& device) { return device->peakBytes(); });
  statistics.peak_bytes = onGpus > 0 ? onGpus : state_->devices().front()->peakBytes();
  const comm::Traffic& traffic = state_->comm.traffic();
  statistics.collectives = traffic.collectives;
  statistics.messages = traffic.messages;
  statistics.control_bytes = traffic.controlBytes;
  statistics.seconds_waiting = traffic.secondsWaiting;
  return statistics;
}

void Context::resetStatistics() {
  state_->monitor.settle();
  Statistics& statistics = state_->monitor.statistics;
  for (auto& [phase, seconds] : statistics.seconds) seconds = 0;
  statistics.bytes_sent = statistics.exchanges = statistics.halo_points = 0;
  state_->comm.traffic() = {};
  for (const auto& device : state_->devices()) device->resetPeak();
}

void Context::releaseMemory() {
  for (const auto& device : state_->devices()) device->releaseCache();
}

Array Context::copy(const Array& array, Memory to) {
  if (!array) return {};
  Device& host = *state_->devices().front();
  const bool onGpu = array.memory() == Memory::device;
  Device& mover = onGpu || to == Memory::device ? state_->gpuDevice(onGpu ? gpuHolding(array.data()) : -1) : host;
  const auto active = mover.activate();
  Array result = (to == Memory::host ? host : mover).allocateArray(array.rows(), array.columns(), array.type());
  mover.copy(result.data(), array.data(), array.bytes());
  mover.synchronize();
  return result;
}

std::vector<RankInfo> Context::describeRanks() {
  comm::Communicator& comm = state_->comm;
  return comm.guard([&] {
    const GpuInfo gpu = state_->defaultGpu();
    std::vector<RankInfo> all(comm.size());
    const auto shareText = [&](std::string RankInfo::* member, const std::string& mine) {
      const std::vector<std::string> texts = comm.allGather(mine);
      for (std::size_t rank = 0; rank < all.size(); ++rank) all[rank].*member = texts[rank];
    };
    const auto share = [&]<class T>(T RankInfo::* member, T mine) {
      const std::vector<T> values = comm.allGather<T>({&mine, 1});
      for (std::size_t rank = 0; rank < all.size(); ++rank) all[rank].*member = values[rank];
    };
    shareText(&RankInfo::host, hostName());
    share(&RankInfo::cores, availableCores().count);
    share(&RankInfo::threads, state_->devices().front()->threads());
    share(&RankInfo::host_memory, availableHostMemory());
    share(&RankInfo::gpu, gpu.ordinal);
    shareText(&RankInfo::gpu_name, gpu.name);
    shareText(&RankInfo::gpu_uuid, gpu.uuid);
    share(&RankInfo::compute_capability, gpu.computeCapability);
    share(&RankInfo::driver_version, gpu.driverVersion);
    share(&RankInfo::gpu_memory, gpu.memory);
    shareText(&RankInfo::gpu_problem, gpu.problem);
    return all;
  });
}

std::string Context::transport() {
  return state_->comm.guard([&] { return state_->preferredRuntime().transport.name(); });
}

}  // namespace kith
