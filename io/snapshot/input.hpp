// A file of particles together with what the user chose of it: the types, the box and the precision.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/output/output_file.hpp"
#include "io/snapshot/held_particles.hpp"
#include "io/snapshot/snapshot.hpp"

namespace kith::io {

/// Opening, `readShare` and the checks of values are collective.
class Input {
 public:
  using Listener = std::function<void(const std::string& notice)>;

  /// Opens the file, with all its types and its own box. `listener` hears of each notice once.
  Input(comm::Communicator& world, const std::string& name, const OpenOptions& options, Precision precision,
        Listener listener);

  /// Chooses these types, or all if there are none. Throws if the file has only others.
  void chooseTypes(const std::vector<int>& types);

  /// Chooses a box in place of the file's, or keeps that. Either can call for a notice.
  void chooseBox(const std::optional<Box>& box);

  /// Reads `second` with this input's box, and both in the wider of their precisions.
  void pairWith(Input& second);

  /// From now on, reads take from these particles what they can.
  void hold(HeldParticles particles) { held_ = std::move(particles); }

  comm::Communicator& world() const { return *world_; }
  const std::string& name() const { return name_; }
  const Description& description() const { return snapshot_.description(); }
  const std::vector<int>& types() const { return types_; }
  std::int64_t total() const { return description().total(types_); }
  int dimensions() const { return description().dimensions; }
  Scalar precision() const { return precision_; }
  const Box& box() const { return box_; }
  std::vector<double> boxLengths() const { return {box_.lengths.begin(), box_.lengths.begin() + dimensions()}; }
  bool isSnapshot() const { return !isTable(description().format); }

  /// Describes a field. Throws if any of the chosen particles lack it.
  const FieldInfo& field(const std::string& name) const { return description().field(name, types_); }

  /// Reads this rank's share in `precision()`. It takes the particles of `types()` unless `options` names others.
  /// Gives a notice if they lie far outside a box that came from a file.
  Particles readShare(ReadOptions options = {}) const;

  /// Throws an error that names the file and the particle if a coordinate of these types is not finite. The library
  /// scans all coordinates anyway, so this is for finding the cause once it has refused them.
  void requireFinite(const Array& positions, const std::vector<int>& types) const;

  /// The same for any field whose values must be finite and at least `least`. The message says that the particle has
  /// the `fault`.
  void requireAtLeast(double least, const Array& field, const std::vector<int>& types, const std::string& fault) const;
  static constexpr double kAnyValue = std::numeric_limits<double>::lowest();

  /// Tells the user how the input was understood. Every rank must give the same notices.
  void note(const std::string& notice) const;
  void note(const std::vector<std::string>& notices) const;

  /// The choices and the notices so far, for an output's /Parameters.
  std::map<std::string, Attribute> parameters() const;

 private:
  comm::Communicator* world_;
  std::string name_;
  std::vector<std::string> columns_;
  Listener listener_;
  Snapshot snapshot_;
  std::optional<HeldParticles> held_;
  std::vector<int> types_;
  Scalar precision_;
  Box box_;
  std::shared_ptr<bool> checksBox_ = std::make_shared<bool>(true);  ///< Shared by a pair, for one notice in all.
  mutable std::vector<std::string> notices_;
};

}  // namespace kith::io
