#pragma once

#include <stdexcept>
#include <string>

#include "kith/config.hpp"

namespace kith {

/// The kind of failure that an `Error` reports.
enum class ErrorCode {
  invalid_argument = 1,  ///< An option or an array that cannot be used.
  out_of_memory,         ///< The host, the GPU or `ContextOptions::memory_limit` has too little.
  io,                    ///< A file that is missing, damaged or cannot be written.
  device,                ///< The GPU, its driver or its compiler failed.
  communication,         ///< MPI or NCCL failed, or a rank stopped answering.
  unavailable,           ///< This build or machine lacks something that the call needs.
  internal,              ///< Any other failure, such as an exception from a callback.
};

/// The one exception that Kith throws. A collective call throws it on every rank, with the same code and message.
class KITH_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace kith
