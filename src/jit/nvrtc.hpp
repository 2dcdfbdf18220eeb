#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/shared_library.hpp"

namespace kith::jit {

struct Header {
  const char* name;
  const char* text;
};

struct Program {
  std::string source;
  std::span<const Header> headers;
  std::vector<std::string> options;
  bool isUsers = false;  ///< Part of the source is the user's.
};

/// NVIDIA's run-time compiler. Needs no GPU.
class Nvrtc {
 public:
  static const Nvrtc& instance();

  const SharedLibrary& library() const { return library_; }
  const std::string& version() const { return version_; }

  /// The program's machine code. Throws with the compiler's log if it fails.
  std::string compile(const Program& program) const;

 private:
  Nvrtc();

  SharedLibrary library_;
  std::string version_;
  int (*create_)(void**, const char*, const char*, int, const char* const*, const char* const*) = nullptr;
  int (*destroy_)(void**) = nullptr;
  int (*compile_)(void*, int, const char* const*) = nullptr;
  int (*logSize_)(void*, std::size_t*) = nullptr;
  int (*log_)(void*, char*) = nullptr;
  int (*cubinSize_)(void*, std::size_t*) = nullptr;
  int (*cubin_)(void*, char*) = nullptr;
};

}  // namespace kith::jit
