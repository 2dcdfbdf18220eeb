// A snapshot as a copy sees it: the datasets to write for each type of particle, and their bytes in each piece.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/output/output_file.hpp"
#include "io/snapshot/piece.hpp"

namespace kith::io {

inline constexpr const char* kIdDataset = "ParticleIDs";

struct CopiedField {
  std::string name;  ///< Of the dataset, within its type's group.
  RowFormat format;
};

/// "/PartType1", or with a field, "/PartType1/Coordinates".
std::string datasetOf(int type, const std::string& field = {});

class CopySource {
 public:
  virtual ~CopySource() = default;

  /// The rows of each type in a piece, including those of types that have no positions.
  virtual ByType<std::int64_t> countsIn(const std::string& piece) const = 0;

  /// The fields of a type, of which `piece` has `rows`. Adds a notice for each that cannot be copied.
  virtual std::vector<CopiedField> fieldsOf(int type, const std::string& piece, std::int64_t rows,
                                            std::vector<std::string>& notices) const = 0;

  virtual void read(const std::string& piece, int type, const CopiedField& field, Rows rows, std::byte* into) const = 0;

  /// Sets the attributes of the datasets of `fields`, which `fieldsOf` gave for `piece`. Collective.
  virtual void describe(OutputFile& file, int type, const std::string& piece,
                        const std::vector<CopiedField>& fields) const = 0;

  /// Writes all that is not a particle's field, for a copy with `counts` particles. Collective.
  virtual void writeMetadata(OutputFile& file, const ByType<std::int64_t>& counts) const = 0;
};

// `snapshot` must outlive these.
std::unique_ptr<CopySource> binarySource(const Description& snapshot);
std::unique_ptr<CopySource> hdf5Source(const Description& snapshot);

}  // namespace kith::io
