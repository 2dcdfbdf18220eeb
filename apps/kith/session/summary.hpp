#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace kith::cli {

/// The object that --json prints. Only summary.cpp includes the JSON library, which is slow to compile.
class Summary {
 public:
  /// Infinity and NaN print as null.
  using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<int>, std::vector<std::int64_t>,
                             std::vector<double>, std::vector<std::string>>;

  Summary();
  ~Summary();
  Summary(const Summary&) = delete;
  Summary& operator=(const Summary&) = delete;

  /// `path` is a key, or leads through objects and arrays: "points", "seconds/read", "runs/0/ranks".
  void set(const std::string& path, const Value& value);

  /// Sets a size as an integer, unless it is too large for one.
  void setBytes(const std::string& path, double bytes) {
    set(path, bytes < 0x1p62 ? Value(static_cast<std::int64_t>(bytes)) : Value(bytes));
  }

  std::string text() const;

 private:
  struct Object;
  std::unique_ptr<Object> object_;
};

}  // namespace kith::cli
