#pragma once

#include "io/snapshot/stored_lengths.hpp"
#include "particles/input.hpp"

namespace kith::cli {

/// The options of `kith density` that choose the kernel and the smoothing lengths.
class Smoothing {
 public:
  void declare(Options& options);
  void validate(const CommonOptions& common) const;

  /// Checks the choice against the files' metadata. `owners` are the points that have the lengths, and their
  /// neighbours are those of `input`. Collective.
  void choose(const Input& input, const Input& owners);

  /// Reads the lengths, if they are in a file. Collective.
  void read(Session& session);

  /// Sets the members that `DensityOptions` and `GridOptions` have in common.
  template <class Query>
  void applyTo(Query& query) const {
    query.k = choice_.k;
    query.weighted = choice_.weighted;
    query.length = choice_.length;
    query.lengths = lengths_ ? lengths_.field() : Field{};
    query.kernel = choice_.kernel;
    query.gaussian_cutoff = choice_.gaussian_cutoff;
  }

  bool areStored() const { return stored_.has_value(); }
  bool areWeighted() const { return choice_.weighted; }

  /// Whether the lengths are distances to the k-th neighbour, and the kernel is the cubic spline or Wendland's C2.
  bool isSimplest() const {
    return areFromNeighbours() && !choice_.weighted && choice_.kernel <= SphKernel::wendland_c2;
  }

  /// About how many neighbours the search will find for each point.
  std::int64_t neighbours() const { return choice_.k * (choice_.weighted ? 3 : 1); }

  std::string describe() const;         ///< "k = 32, cubic-spline"
  std::string describeLengths() const;  ///< For their dataset.

  /// Puts the choice in the summary, and in `output` unless that is null. Collective.
  void record(Session& session, io::OutputFile* output) const;

 private:
  bool areFromNeighbours() const { return !choice_.length && fieldName_.empty(); }
  void readLengthOption(const std::string& text);

  DensityOptions choice_;
  std::string fieldName_;
  std::optional<double> factor_;
  std::optional<io::StoredLengths> stored_;
  Array lengths_;
};

}  // namespace kith::cli
