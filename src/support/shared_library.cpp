#include "support/shared_library.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include <algorithm>
#include <sstream>

#include "support/environment.hpp"

namespace kith {
namespace {

std::vector<std::string> matching(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);  // NOLINT(concurrency-mt-unsafe): only tilde expansion is unsafe
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

/// The site-packages folders that this code is installed in, or that an active environment has.
std::vector<std::string> packageFolders() {
  std::vector<std::string> folders;
  if (Dl_info self{}; dladdr(reinterpret_cast<void*>(&packageFolders), &self) != 0) {
    const std::string path = self.dli_fname;
    const std::string marker = "-packages/";
    if (const auto at = path.rfind(marker); at != std::string::npos)
      folders.push_back(path.substr(0, at + marker.size() - 1));
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string prefix = environmentText(variable);
    if (prefix.empty()) continue;
    for (const std::string& folder : matching(prefix + "/lib/python3*/site-packages")) folders.push_back(folder);
  }
  std::istringstream pythonPath(environmentText("PYTHONPATH"));
  for (std::string folder; std::getline(pythonPath, folder, ':');) {
    if (folder.starts_with('/')) folders.push_back(folder);
  }
  return folders;
}

std::vector<std::string> likelyFolders(const std::vector<std::string>& inWheels) {
  std::vector<std::string> folders;
  if (const std::string prefix = environmentText("CONDA_PREFIX"); !prefix.empty()) folders.push_back(prefix + "/lib");
  for (const std::string& packages : packageFolders()) {
    for (const std::string& inWheel : inWheels) folders.push_back(packages + "/" += inWheel);
  }
  if (const std::string toolkit = environmentText("CUDA_HOME"); !toolkit.empty()) folders.push_back(toolkit + "/lib64");
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

}  // namespace

SharedLibrary::SharedLibrary(const Search& search) {
  if (const std::string chosen = environmentText(search.variable); !chosen.empty()) {
    searched_.push_back(chosen + " (" + search.variable + ")");
    open(chosen, 0);
    return;
  }
  for (const std::string& name : search.names) {
    searched_.push_back(name + " on the loader's path");
    if (open(name, RTLD_NOLOAD) || open(name, 0)) return;
    for (const std::string& folder : likelyFolders(search.inWheels)) {
      const std::string path = folder + "/" += name;
      if (std::ranges::find(searched_, path) != searched_.end()) continue;
      searched_.push_back(path);
      if (open(path, 0)) return;
    }
  }
}

bool SharedLibrary::open(const std::string& name, int flags) {
  handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | flags);
  if (link_map* map = nullptr; handle_ != nullptr && dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) {
    path_ = map->l_name;
  }
  return handle_ != nullptr;
}

void* SharedLibrary::symbol(const char* name) {
  if (handle_ == nullptr) return nullptr;
  void* const address = dlsym(handle_, name);
  if (address == nullptr) {
    searched_.push_back(path_ + " lacks " + name);
    path_.clear();
    handle_ = nullptr;
  }
  return address;
}

}  // namespace kith
