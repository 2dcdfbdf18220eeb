// Reading particles from files. docs/input-formats.md lists the formats.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "comm/communicator.hpp"
#include "io/arrays/rows.hpp"
#include "io/cosmology/simulation.hpp"
#include "kith/arrays.hpp"

namespace kith::io {

/// Particle types are numbered as in Gadget. The points of a table count as dark matter.
inline constexpr int kMaxTypes = 16;
inline constexpr int kGas = 0, kDarkMatter = 1, kStars = 4, kBlackHoles = 5;

/// Whether `type` is among `types`. Here and below, an empty list of types stands for all of them.
bool isChosen(int type, const std::vector<int>& types);

/// The standard fields, under the names that `Description::fields` gives them in every format.
inline constexpr const char* kPositions = "positions";
inline constexpr const char* kMasses = "masses";
inline constexpr const char* kVelocities = "velocities";
inline constexpr const char* kIds = "ids";
inline constexpr const char* kPotentials = "potentials";

enum class Format { gadget_hdf5, hdf5_dataset, gadget_1, gadget_2, tipsy, npy, ply, text, groups, subhaloes };

const char* nameOf(Format format);

/// Whether the format holds plain rows of points in one table, rather than a simulation's particles by type.
bool isTable(Format format);

/// Whether the points are the groups or the subhaloes of a catalogue. Such a table has a box, a cosmology and units.
inline bool holdsHaloes(Format format) { return format == Format::groups || format == Format::subhaloes; }

/// A quantity that some types of particle have.
struct FieldInfo {
  std::string name;               ///< A standard name, or else the file's own.
  int width = 1;                  ///< Values for each particle.
  Scalar type = Scalar::float64;  ///< The narrowest type that holds its values exactly.
  std::uint32_t types = 0;        ///< Bit t is set if particles of type t have it.
};

/// A snapshot's metadata. It is the same on every rank.
struct Description : Simulation {
  Format format = Format::text;
  std::vector<std::string> files;    ///< Every file with its data, including the sources of virtual datasets.
  std::optional<int> number;         ///< 12 for snap_012.3.hdf5
  std::vector<std::int64_t> counts;  ///< By type; at least 6 entries. Types without positions count as 0.
  std::vector<double> mass_table;    ///< By type, the mass that all its particles share, or 0.
  int dimensions = 3;
  double volume = 0;     ///< Of the box that the file stores, whichever of its axes are chosen; 0 if it is open.
  bool complete = true;  ///< False if some positions were never written, so that their type cannot be read.
  Scalar precision = Scalar::float32;  ///< Of positions: float32 if that loses nothing, else float64.
  std::vector<FieldInfo> fields;       ///< Masses are listed whether they come from a table or one by one.
  std::vector<std::string> notices;    ///< Oddities and assumptions that the user should hear of, a line each.

  std::int64_t total(const std::vector<int>& types = {}) const;

  /// The types that have particles, ascending.
  std::vector<int> presentTypes() const;

  /// Whether every particle of these types has the field.
  bool has(std::string_view name, const std::vector<int>& types = {}) const;

  /// Throws, listing the fields that they do have, unless every particle of these types has this one.
  const FieldInfo& field(std::string_view name, const std::vector<int>& types = {}) const;
};

/// The rows of the whole snapshot that hold a type.
Rows rowsOfType(const Description& snapshot, int type);

struct OpenOptions {
  /// The columns of a table (text, PLY, .npy, FILE:/path) that hold the coordinates: names, or numbers from 1.
  /// The columns of a snapshot are its axes, x, y and z. Its velocities and its box follow the choice.
  std::vector<std::string> columns;

  /// Without `columns`, leave out the axes that a snapshot stores but says that its run did not use.
  bool drop_unused_axes = false;
};

enum class Precision { automatic, float32, float64 };

struct ReadOptions {
  std::vector<int> types;  ///< Read in ascending order. Types with no particles are passed over. Empty: all.
  Precision precision = Precision::automatic;  ///< Of positions.
  bool positions = true;
  bool masses = false;
  bool velocities = false;
  bool ids = false;
  bool particle_types = false;
  bool potentials = false;
  std::vector<std::string> extras;  ///< Any names from `Description::fields`. One that is missing is an error.
  std::optional<Rows> rows;         ///< The ranks share only these of the chosen particles, which must all exist.
};

/// One rank's consecutive share, in host memory. An array is unset if it was not asked for, or if some chosen type
/// lacks it. Which arrays are set, and their types and widths, are the same on every rank.
struct Particles {
  std::int64_t total = 0;  ///< On all ranks.
  std::int64_t first = 0;  ///< The index of this rank's first particle. Particles are ordered by type, then by file.
  std::int64_t count = 0;
  Array positions;   ///< count x dimensions, float32 or float64, as stored: not wrapped into the box.
  Array masses;      ///< float32 or float64
  Array velocities;  ///< float32 or float64, as stored: see `Simulation::velocity_exponent`.
  Array ids;         ///< int64. Where the file has none, the row in the whole snapshot, from 0.
  Array types;       ///< int32
  Array potentials;  ///< float32 or float64. Also unset if all are zero, which means that they were not computed.
  std::vector<Array> extras;
};

class Snapshot {
 public:
  /// Reads and checks the metadata, sharing the files among the ranks. Collective; `comm` must outlive the snapshot.
  /// `name` is a file, any piece of a snapshot, the pieces' stem or folder, FILE:/dataset, or a catalogue.
  Snapshot(comm::Communicator& comm, const std::string& name, const OpenOptions& options = {});
  ~Snapshot();
  Snapshot(Snapshot&& other) noexcept;
  Snapshot& operator=(Snapshot&& other) noexcept;

  const Description& description() const;

  /// Reads an equal share on each rank. Collective.
  Particles read(const ReadOptions& options = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kith::io
