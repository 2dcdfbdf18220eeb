#pragma once

#include "io/output/labels.hpp"
#include "particles/input.hpp"

namespace kith::cli {

/// What `kith density` spreads over its kernels: the particles' masses, and the fields to average.
class Sources {
 public:
  void declare(Options& options);

  /// Checks the fields against the input's metadata.
  void choose(const Input& input);

  /// Reads them with the positions. Collective.
  void read(const Input& input);

  /// Sets the members that `DensityOptions` and `GridOptions` have in common.
  template <class Query>
  void applyTo(Query& query) const {
    query.masses = mass_ ? Field::strided(&*mass_, positions_.rows(), 0) : masses_ ? masses_.field() : Field{};
    query.field = values_ ? values_.field() : Field{};
  }

  const Array& positions() const { return positions_; }
  int width() const;  ///< Of all fields together.

  /// Of all ranks. Collective.
  double totalMass(comm::Communicator& world) const;

  /// Mass, or a count if the particles have none, over a length to the power of `dimensions`.
  io::Quantity density(int dimensions) const;

  /// Writes the parameters and the means, which have a row for each point or cell. A dataset has `shape` after its
  /// first axis, of which this rank has `rows`, and then an axis for a field of several values. Collective.
  void write(io::OutputFile& output, const Array& means, std::int64_t rows,
             const std::vector<std::int64_t>& shape) const;

  /// Adds the means to the columns of a table.
  void addMeans(std::vector<io::TextColumn>& columns, const Array& means) const;

 private:
  std::optional<double> mass_;
  std::string list_;
  std::vector<io::FieldInfo> fields_;
  Array positions_;
  Array masses_;
  Array values_;  ///< The fields side by side.
};

/// Writes `values` as a dataset that has `shape` after its first axis, of which this rank has `rows`. Collective.
void writeShaped(io::OutputFile& output, const std::string& name, const Array& values, std::int64_t rows,
                 const std::vector<std::int64_t>& shape);

}  // namespace kith::cli
