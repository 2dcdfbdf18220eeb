#include "reports/installation.hpp"

#include <algorithm>
#include <map>
#include <thread>

namespace kith::cli {
namespace {

void reportLibrary(Session& session, const std::string& key, const char* title, const LibraryInfo& library) {
  session.summary().set(key + "/path", library.path);
  session.summary().set(key + "/version", library.version);
  session.summary().set(key + "/searched", library.searched);
  if (!library.path.empty()) return session.report("{:<12}{}, {}", title, library.version, library.path);
  session.report("{:<12}{}", title, library.searched.empty() ? "not used" : "not found in " + joined(library.searched));
}

/// Whether a list such as "80 90-real" has machine code for the GPU. A word such as "all" is assumed to.
bool hasCodeFor(const std::string& architectures, int capability) {
  return std::ranges::any_of(split(architectures, ' '), [&](const std::string& item) {
    const int built = static_cast<int>(std::strtol(item.c_str(), nullptr, 10));
    return built == 0 || (built / 10 == capability / 10 && built <= capability && !item.ends_with("-virtual"));
  });
}

/// Lists each problem once, with the ranks that have it.
std::vector<std::string> warningsOf(const std::vector<RankInfo>& ranks) {
  const BuildInfo build = buildInfo();
  std::map<std::string, int> onGpu;
  std::map<std::string, int> onHost;
  for (const RankInfo& rank : ranks) {
    if (rank.gpu >= 0) ++onGpu[rank.gpu_uuid];
    ++onHost[rank.host];
  }

  std::map<std::string, std::vector<int>> ranksWith;
  for (int number = 0; number < std::ssize(ranks); ++number) {
    const RankInfo& rank = ranks[number];
    const auto warn = [&](const std::string& problem) { ranksWith[problem].push_back(number); };
    if (rank.gpu >= 0 && onGpu[rank.gpu_uuid] > 1) {
      warn("ranks share a GPU, so they take turns on it and cannot use NCCL; start one rank for each GPU");
    }
    if (rank.gpu < 0 && (rank.driver_version > 0 || !onGpu.empty())) warn("no GPU can be used: " + rank.gpu_problem);
    if (rank.gpu >= 0 && !hasCodeFor(build.gpu_architectures, rank.compute_capability)) {
      warn(
          fmt::format("this build is for the architectures {0}, not {1}, so kernels are compiled at first use; rebuild "
                      "with CUDAARCHS={1}",
                      build.gpu_architectures, rank.compute_capability));
    }
    const bool idleCores = onHost[rank.host] < static_cast<int>(std::thread::hardware_concurrency());
    if (rank.cores == 1 && (rank.threads > 1 || idleCores)) {
      warn("all threads are pinned to one core; use 'mpirun --bind-to none' or 'srun --cpus-per-task'");
    } else if (rank.threads > rank.cores) {
      warn("there are more threads than cores; lower OMP_NUM_THREADS");
    }
  }

  constexpr std::size_t kMostListed = 8;
  std::vector<std::string> warnings;
  warnings.reserve(ranksWith.size());
  for (const auto& [problem, numbers] : ranksWith) {
    const std::size_t listed = std::min(numbers.size(), kMostListed);
    warnings.push_back(fmt::format(
        "{} (rank{} {}{})", problem, numbers.size() > 1 ? "s" : "", joined(std::span(numbers).first(listed)),
        listed < numbers.size() ? fmt::format(" and {} more", numbers.size() - listed) : ""));
  }
  return warnings;
}

}  // namespace

void reportBuild(Session& session) {
  const BuildInfo build = buildInfo();
  const std::string hdf5 = io::hdf5Version();
  Summary& summary = session.summary();
  summary.set("build/cuda", build.cuda);
  summary.set("build/gpu_architectures", build.gpu_architectures);
  summary.set("build/mpi", build.mpi);
  summary.set("build/hdf5", hdf5);
  summary.set("build/cpu_vectors", build.cpu_vectors);

  const auto orAbsent = [](const std::string& version) { return version.empty() ? "not in this build" : version; };
  session.report("Kith        {}", build.version);
  session.report("CUDA        {}{}", orAbsent(build.cuda),
                 build.cuda.empty() ? "" : ", for " + build.gpu_architectures);
  session.report("MPI         {}", orAbsent(build.mpi));
  session.report("HDF5        {}", orAbsent(hdf5));
  session.report("CPU vectors {}", build.cpu_vectors);
  reportLibrary(session, "nccl", "NCCL", findNccl());
  reportLibrary(session, "nvrtc", "NVRTC", findNvrtc());
}

void reportRanks(Session& session, const std::string& transport) {
  const std::vector<RankInfo>& ranks = session.hardware();
  Summary& summary = session.summary();
  summary.set("device", nameOf(session.bestDevice()));
  summary.set("transport", transport);
  if (session.world().rank() != 0) return;

  constexpr const char* kRow = "{:>5}  {:<16} {:>5} {:>7} {:>11}  {:<9}  {}";
  session.report("");
  session.report(kRow, "rank", "host", "cores", "threads", "host memory", "transport", "GPU");
  for (std::size_t number = 0; number < ranks.size(); ++number) {
    const RankInfo& rank = ranks[number];
    const std::string gpu =
        rank.gpu < 0 ? "none: " + rank.gpu_problem
                     : fmt::format("{}: {}, sm_{}, {}, driver for CUDA {}.{}", rank.gpu, rank.gpu_name,
                                   rank.compute_capability, describeBytes(static_cast<double>(rank.gpu_memory)),
                                   rank.driver_version / 1000, rank.driver_version % 1000 / 10);
    session.report(kRow, number, rank.host, rank.cores, rank.threads,
                   describeBytes(static_cast<double>(rank.host_memory)), transport, gpu);

    const auto set = [&](const char* key, const Summary::Value& value) {
      summary.set(fmt::format("hardware/{}/{}", number, key), value);
    };
    set("host", rank.host);
    set("cores", rank.cores);
    set("threads", rank.threads);
    set("host_bytes", rank.host_memory);
    set("gpu", rank.gpu);
    set("gpu_name", rank.gpu_name);
    set("gpu_uuid", rank.gpu_uuid);
    set("gpu_bytes", rank.gpu_memory);
    set("compute_capability", rank.compute_capability);
    set("driver_version", rank.driver_version);
    set("gpu_problem", rank.gpu_problem);
  }

  const std::vector<std::string> warnings = warningsOf(ranks);
  summary.set("warnings", warnings);
  for (const std::string& warning : warnings) session.report("Warning: {}", warning);
}

}  // namespace kith::cli
