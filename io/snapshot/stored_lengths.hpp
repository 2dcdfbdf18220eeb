// What a snapshot's smoothing lengths mean. Kith's length is the radius at which the kernel ends, but each code stores
// its own fraction of that.
#pragma once

#include <optional>
#include <string>

#include "io/snapshot/input.hpp"
#include "kith/queries.hpp"

namespace kith::io {

/// The smoothing lengths in a field of a file. Every call is collective.
class StoredLengths {
 public:
  /// The word for the lengths that the file's code wrote, whatever their name.
  static constexpr const char* kOwn = "file";

  /// `name` is a field or `kOwn`. The values are multiplied by `factor`, or else as the code's convention demands.
  /// Gives a notice if that is a guess, or if the run had another kernel than `kernel`.
  StoredLengths(const Input& input, const std::string& name, std::optional<double> factor, SphKernel kernel);

  /// This rank's share, as float64. Throws, naming the particle, unless each is positive and finite.
  Array read() const;

  const std::string& field() const { return field_; }
  double factor() const { return factor_; }

  /// Whether `field()` is a density, and the factor applies to the radius of a ball with the particle's volume.
  bool areFromVolumes() const { return fromVolumes_; }

 private:
  void findOwn();

  const Input& input_;
  std::string field_;
  double factor_ = 1;
  bool fromVolumes_ = false;
};

}  // namespace kith::io
