#pragma once

#include <string>
#include <vector>

namespace kith {

/// One of NVIDIA's libraries, loaded on first use and never unloaded, so that one binary runs with or without it.
class SharedLibrary {
 public:
  struct Search {
    const char* variable;               ///< Names the file, and is then the only place tried.
    std::vector<std::string> names;     ///< By preference.
    std::vector<std::string> inWheels;  ///< Folders under a Python site-packages.
  };

  /// Tries a copy that the process has loaded, the loader's path, a conda environment, wheels, and a CUDA toolkit.
  explicit SharedLibrary(const Search& search);

  explicit operator bool() const { return handle_ != nullptr; }
  const std::string& path() const { return path_; }
  const std::vector<std::string>& searched() const { return searched_; }

  /// Sets `function`; or, if the library lacks it, counts the library as not found.
  template <class Function>
  void bind(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(symbol(name));
  }

 private:
  bool open(const std::string& name, int flags);
  void* symbol(const char* name);

  void* handle_ = nullptr;
  std::string path_;
  std::vector<std::string> searched_;
};

}  // namespace kith
