#include "src/jit/nvrtc.hpp"

#include <dlfcn.h>

#include <memory>

#include "support/require.hpp"

namespace kith::jit {
namespace {

/// The driver runs machine code from the toolkit that Kith was built with, and from earlier ones.
std::vector<std::string> libraryNames() {
  if (KITH_CUDA_MAJOR == 12) return {"libnvrtc.so.12"};
  return {"libnvrtc.so.13", "libnvrtc.so.12"};
}

}  // namespace

const Nvrtc& Nvrtc::instance() {
  static const Nvrtc nvrtc;
  return nvrtc;
}

Nvrtc::Nvrtc() : library_({"KITH_NVRTC_LIBRARY", libraryNames(), {"nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"}}) {
  int (*askVersion)(int*, int*) = nullptr;
  library_.bind(askVersion, "nvrtcVersion");
  library_.bind(create_, "nvrtcCreateProgram");
  library_.bind(destroy_, "nvrtcDestroyProgram");
  library_.bind(compile_, "nvrtcCompileProgram");
  library_.bind(logSize_, "nvrtcGetProgramLogSize");
  library_.bind(log_, "nvrtcGetProgramLog");
  library_.bind(cubinSize_, "nvrtcGetCUBINSize");
  library_.bind(cubin_, "nvrtcGetCUBIN");
  if (!library_) return;

  int major = 0;
  int minor = 0;
  askVersion(&major, &minor);
  version_ = fmt::format("{}.{}", major, minor);
}

std::string Nvrtc::compile(const Program& program) const {
  // NVRTC opens its library of built-ins by name alone, which fails in a folder off the loader's path.
  const std::string folder = library_.path().substr(0, library_.path().rfind('/') + 1);
  dlopen((folder + "libnvrtc-builtins.so." + version_).c_str(), RTLD_NOW | RTLD_LOCAL);

  std::vector<const char*> names;
  std::vector<const char*> texts;
  std::vector<const char*> options;
  for (const Header& header : program.headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  options.reserve(program.options.size());
  for (const std::string& option : program.options) options.push_back(option.c_str());

  void* handle = nullptr;
  if (create_(&handle, program.source.c_str(), "kith.cu", static_cast<int>(names.size()), texts.data(), names.data()) !=
      0) {
    fail(ErrorCode::device, "NVRTC could not start");
  }
  const std::unique_ptr<void*, decltype(destroy_)> owner(&handle, destroy_);
  const auto fetch = [&](auto size, auto get) {
    std::size_t bytes = 0;
    size(handle, &bytes);
    std::string text(bytes, '\0');
    get(handle, text.data());
    return text;
  };
  if (compile_(handle, static_cast<int>(options.size()), options.data()) != 0) {
    const std::string log = fetch(logSize_, log_);
    require(!program.isUsers, "the source does not compile:\n{}", log.c_str());
    fail(ErrorCode::device, "NVRTC {} could not compile a kernel: {}", version_, log.c_str());
  }
  return fetch(cubinSize_, cubin_);
}

}  // namespace kith::jit
