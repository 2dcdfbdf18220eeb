// The files of a run, as the common options have them read and written.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/arrays/host_arrays.hpp"
#include "io/snapshot/input.hpp"
#include "particles/output.hpp"
#include "session/session.hpp"

namespace kith::cli {

/// "type 1", or "types 0, 1 and 4".
std::string describeTypes(const std::vector<int>& types);

/// Whether a subcommand's results depend on the number of dimensions, as densities do and distances do not.
enum class Measures { distances, volumes };

/// An input with the common options, whose work counts toward the session's phases. Opening, reading, `buildTree` and
/// `createOutput` are collective.
class Input : public io::Input {
 public:
  /// Opens INPUT. Without --types it takes `defaultTypes`, or all types if there are none. For volumes, it leaves
  /// out the axes that the file says were not used.
  Input(Session& session, Measures measures, const std::vector<int>& defaultTypes = {});

  /// Opens a second set of points, if `name` is not empty. Without `types`, a snapshot follows --types. Both inputs
  /// are then read in the wider of their precisions.
  std::optional<Input> openSecond(const std::string& name, const std::vector<int>& types);

  /// "4096 points", and for a snapshot "4096 points of type 1".
  std::string describePoints(const char* noun = "point") const;

  /// Gives a notice if the points are flat, unless the user chose their axes. `positions` are this rank's share.
  void noteFlatness(const Array& positions) const;

  /// Throws, before anything is read, if there are too few points for `k` neighbours.
  void requireNeighbours(std::int64_t k, bool excludeSelf = false) const;

  /// The bytes that a field takes for all chosen particles, or 0 if `name` is empty.
  double bytesOf(const std::string& name) const;

  /// As `readShare`, in the phase "read".
  io::Particles read(io::ReadOptions options = {}) const;

  /// Builds the tree of the particles of `types()`, of which `positions` are this rank's share.
  Tree buildTree(const Array& positions) const;

  /// Makes the output of -o, which is none of this input's files nor `second`'s. HDF5 gets the common parameters.
  Output createOutput(const std::optional<Input>& second) const;

 private:
  Input(Session& session, const std::string& name, Measures measures);

  Session* session_;
  Measures measures_;
};

/// The `findCause` of a phase that searches with the particles of a second input, if there is one.
std::function<void()> finiteCheck(const std::optional<Input>& second, const io::Particles& particles);

}  // namespace kith::cli
