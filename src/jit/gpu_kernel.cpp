#include "src/jit/gpu_kernel.hpp"

#include <map>
#include <mutex>

#include "src/device/cuda.hpp"
#include "src/device/driver.hpp"
#include "src/jit/cache.hpp"
#include "support/environment.hpp"
#include "support/require.hpp"

namespace kith::jit {
namespace {

constexpr const char* kOnCompiledKernel = "on a kernel compiled at run time";

std::string cacheKey(const Program& program) {
  std::string key = fmt::format("Kith {}, NVRTC {}\n{}", KITH_VERSION, Nvrtc::instance().version(), program.source);
  for (const std::string& option : program.options) key += option + '\n';
  for (const Header& header : program.headers) key += fmt::format("{}\n{}", header.name, header.text);
  return key;
}

/// Loaded once for the process. Such a kernel runs on any GPU of its architecture.
CUkernel compiledKernel(const KernelSource& source, int architecture) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, int>, std::pair<std::string, CUkernel>> loaded;
  const std::scoped_lock lock(mutex);
  auto& [code, kernel] = loaded[{source.definitions + source.type, architecture}];
  if (kernel != nullptr) return kernel;

  const Program program = kernelProgram(source, architecture);
  code = cached(cacheFolder(), cacheKey(program), [&] { return Nvrtc::instance().compile(program); });
  const Driver& driver = Driver::instance();
  CUlibrary library = nullptr;
  driver.check(driver.loadLibrary(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0), kOnCompiledKernel);
  driver.check(driver.findKernel(&kernel, library, "kithKernel"), kOnCompiledKernel);
  return kernel;
}

}  // namespace

Program kernelProgram(const KernelSource& kernel, int architecture) {
  return {fmt::format(R"(#include "{}"
{}
using Kernel = kith::gpu::{};
extern "C" __global__ void __launch_bounds__(Kernel::kThreads, Kernel::kResidentBlocks) kithKernel(const __grid_constant__ Kernel::Arguments arguments) {{
  Kernel::run(arguments);
}}
)",
                      kernel.header, kernel.definitions, kernel.type),
          embeddedHeaders(),
          {fmt::format("--gpu-architecture=sm_{}", architecture), "--std=c++20", "--fmad=false",
           "--device-as-default-execution-space", "--device-int128"},
          kernel.isUsers};
}

GpuKernel::GpuKernel(const Device& device, const KernelSource& source, const void* built)
    : device_(device), built_(built) {
  const std::string choice = environmentText("KITH_JIT");
  require(choice.empty() || choice == "always" || choice == "never", "KITH_JIT must be always or never, not '{}'",
          choice);
  const int major = gpuAttribute(device, cudaDevAttrComputeCapabilityMajor);
  const bool wanted =
      choice.empty() ? built == nullptr || major > builtArchitectures().back() / 10 : choice == "always";
  if (!wanted || !Nvrtc::instance().library()) return;
  try {
    compiled_ = compiledKernel(source, 10 * major + gpuAttribute(device, cudaDevAttrComputeCapabilityMinor));
  } catch (const Error&) {
    if (built == nullptr || !choice.empty()) throw;  // else the GPU is too new for NVRTC as well, and PTX will do
  }
}

void GpuKernel::allowSharedBytes(u32 bytes) const {
  const auto most = static_cast<int>(bytes);
  if (compiled_ == nullptr) {
    checkCuda(cudaFuncSetAttribute(built_, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    return;
  }
  const Driver& driver = Driver::instance();
  driver.check(driver.setKernelAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most,
                                         static_cast<CUkernel>(compiled_), device_.gpu()),
               kOnCompiledKernel);
}

void GpuKernel::launch(i64 blocks, int threads, const void* arguments, u32 sharedBytes) const {
  void* parameter = const_cast<void*>(arguments);
  const auto grid = static_cast<unsigned>(blocks);
  if (compiled_ != nullptr) {
    const Driver& driver = Driver::instance();
    driver.check(driver.launch(static_cast<CUfunction>(compiled_), grid, 1, 1, threads, 1, 1, sharedBytes,
                               streamOf(device_), &parameter, nullptr),
                 kOnCompiledKernel);
  } else if (built_ != nullptr) {
    checkCuda(cudaLaunchKernel(built_, grid, threads, &parameter, sharedBytes, streamOf(device_)));
  } else {
    fail(ErrorCode::unavailable,
         "this kernel is compiled at first use, which needs NVRTC: install the CUDA toolkit or the nvidia-cuda-nvrtc "
         "wheel, or name the library in KITH_NVRTC_LIBRARY");
  }
}

}  // namespace kith::jit
