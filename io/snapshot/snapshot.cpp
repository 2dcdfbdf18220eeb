#include "io/snapshot/snapshot.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <numeric>

#include "io/arrays/blocks.hpp"
#include "io/snapshot/axes.hpp"
#include "io/snapshot/metadata.hpp"
#include "support/environment.hpp"
#include "support/interruption.hpp"

namespace kith::io {
namespace {

/// Stands for the particles' types in a `Target`. No field of a file has this name.
constexpr const char* kParticleTypes = "";

/// Memory that is left untouched, so that each page is first written by the read that fills it.
Array allocate(std::int64_t rows, const Target& shape) {
  constexpr std::size_t kHugePage = std::size_t{1} << 21U;
  const std::size_t bytes = rows * shape.width * sizeOf(shape.type);
  const std::size_t alignment = bytes >= 2 * kHugePage ? kHugePage : 64;
  void* block = nullptr;
  if (posix_memalign(&block, alignment, std::max<std::size_t>(bytes, 1)) != 0) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} for the particles; use more ranks, on more nodes",
         describeBytes(static_cast<double>(bytes)));
  }
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(block, bytes, MADV_HUGEPAGE);  // faults on small pages cost more than the read
#endif
  return {std::shared_ptr<void>(block, std::free), rows, shape.width, shape.type, Memory::host};
}

template <class Value>
void fill(const Target& target, std::int64_t count, Value value) {
  forEachBlock(target.threads, count, [&](Rows block) {
    withScalar(target.type, [&]<class T>(T) {
      std::fill_n(static_cast<T*>(target.at(block.first)), block.count, static_cast<T>(value));
    });
  });
}

void numberFrom(const Target& target, std::int64_t count, std::int64_t first) {
  forEachBlock(target.threads, count, [&](Rows block) {
    auto* const ids = static_cast<std::int64_t*>(target.at(block.first));
    std::iota(ids, ids + block.count, first + block.first);
  });
}

bool anyNonZero(const Array& array) {
  return visitValues(array, [](auto values) { return std::ranges::any_of(values, [](auto x) { return x != 0; }); });
}

/// Reads in blocks if the caller may want to stop, and polls between them, when no lock is held.
void readInterruptibly(const Piece& piece, int type, Rows rows, std::vector<Target> targets) {
  const std::int64_t blockRows = Interruptible::isActive() && piece.canSeek() ? 1 << 22 : rows.count;
  for (std::int64_t first = rows.first; first < rows.end(); first += blockRows) {
    Interruptible::throwIfStopped();
    const Rows block = rows.overlap({first, blockRows});
    piece.read(type, block, targets);
    for (Target& target : targets) target.data = target.at(block.count);
  }
}

std::string describe(const ReadOptions& options) {
  std::string text = fmt::format("precision {}, fields {:d}{:d}{:d}{:d}{:d}{:d}", static_cast<int>(options.precision),
                                 options.positions, options.masses, options.velocities, options.ids,
                                 options.particle_types, options.potentials);
  for (const std::string& extra : options.extras) text += " " + extra;
  for (const int type : options.types) text += fmt::format(", type {}", type);
  return text;
}

/// One call of `Snapshot::read`.
class Reader {
 public:
  Reader(comm::Communicator& comm, const Metadata& metadata, const Description& description, const ReadOptions& options)
      : comm_(comm), metadata_(metadata), description_(description), options_(options) {}

  Particles read() {
    for (const int type : options_.types) {
      require(type >= 0 && type < kMaxTypes, "particle types run from 0 to {}, so there is no type {}", kMaxTypes - 1,
              type);
    }
    Particles particles{.total = description_.total(options_.types)};
    const Rows wanted = options_.rows.value_or(Rows{0, particles.total});
    Rows share = shareOf(wanted.count, comm_);
    share.first += wanted.first;
    particles.first = share.first;
    particles.count = share.count;

    plan(particles);
    requireWritten();
    requireMemory(share.count);
    for (std::size_t index = 0; index < targets_.size(); ++index) {
      *arrays_[index] = allocate(share.count, targets_[index]);
      targets_[index].data = arrays_[index]->data();
      targets_[index].threads = comm_.hostShare().threads;
    }
    readShare(share);
    if (particles.potentials && !comm_.any(anyNonZero(particles.potentials))) particles.potentials = {};
    return particles;
  }

 private:
  void addTarget(Array& array, Target target) {
    arrays_.push_back(&array);
    targets_.push_back(std::move(target));
  }

  /// Plans to read a field, in the narrowest type that suits the chosen particles. Throws if some of them lack it.
  void addStoredTarget(Array& array, const std::string& name) {
    const FieldInfo& field = description_.field(name, options_.types);
    std::optional<Scalar> type;
    for (const StoredField& stored : metadata_.fields) {
      if (stored.name != name || !isChosen(stored.type, options_.types) || stored.rows == 0) continue;
      type = commonScalar(type.value_or(stored.scalar), stored.scalar);
    }
    if (name == kPositions && options_.precision != Precision::automatic) {
      type = options_.precision == Precision::float32 ? Scalar::float32 : Scalar::float64;
    }
    addTarget(array, {name, field.width, type.value_or(field.type)});
  }

  void plan(Particles& particles) {
    const auto addIfStored = [&](Array& array, const char* name) {
      if (description_.has(name, options_.types)) addStoredTarget(array, name);
    };
    if (options_.positions) addIfStored(particles.positions, kPositions);
    if (options_.masses) addIfStored(particles.masses, kMasses);
    if (options_.velocities) addIfStored(particles.velocities, kVelocities);
    if (options_.potentials) addIfStored(particles.potentials, kPotentials);
    if (options_.ids) addTarget(particles.ids, {kIds, 1, Scalar::int64});
    if (options_.particle_types) addTarget(particles.types, {kParticleTypes, 1, Scalar::int32});

    particles.extras.resize(options_.extras.size());
    for (std::size_t i = 0; i < options_.extras.size(); ++i) addStoredTarget(particles.extras[i], options_.extras[i]);
  }

  void requireWritten() const {
    for (std::size_t piece = 0; piece < metadata_.headers.size(); ++piece) {
      const Header& header = metadata_.headers[piece];
      for (int type = 0; type < kMaxTypes; ++type) {
        if (!header.unwritten[type] || !isChosen(type, options_.types)) continue;
        refuse(metadata_.location.pieces[piece],
               "the file is incomplete: it promises {} positions of type {}, but does not hold them all",
               header.counts[type], type);
      }
    }
  }

  void requireMemory(std::int64_t rows) const {
    double bytes = 0;
    for (const Target& target : targets_) bytes += static_cast<double>(target.width * sizeOf(target.type));
    bytes *= static_cast<double>(rows) * comm_.localSize();
    constexpr double kLeastCheckedBytes = 1 << 20;
    if (bytes > kLeastCheckedBytes) {
      const auto available = static_cast<double>(availableHostMemory());
      if (bytes > available) {
        fail(ErrorCode::out_of_memory, "reading {} needs {} on {}, which has {} free; use more nodes, or fewer types",
             description_.files[0], describeBytes(bytes), hostName(), describeBytes(available));
      }
    }
    comm_.agree();  // so that no rank allocates before the others on its host have seen what is free
  }

  void readShare(Rows share) const {
    std::int64_t index = 0;  // among the chosen particles
    std::int64_t row = 0;    // among all
    for (int type = 0; type < kMaxTypes; ++type) {
      for (std::size_t piece = 0; piece < metadata_.headers.size(); ++piece) {
        const std::int64_t count = metadata_.headers[piece].counts[type];
        const std::int64_t chosen = isChosen(type, options_.types) ? count : 0;
        const Rows part = share.overlap({index, chosen});
        if (part.count > 0) readPart(piece, type, {part.first - index, part.count}, part.first - share.first, row);
        index += chosen;
        row += count;
      }
    }
  }

  /// Reads some rows of one type from one piece. `pieceRow` is the index in the snapshot of the first that it holds.
  void readPart(std::size_t index, int type, Rows rows, std::int64_t targetRow, std::int64_t pieceRow) const {
    const Header& header = metadata_.headers[index];
    std::vector<Target> stored;
    for (const Target& whole : targets_) {
      const Target target = whole.from(targetRow);
      if (target.field == kParticleTypes) {
        fill(target, rows.count, type);
      } else if (target.field == kMasses && header.mass_table[type] != 0) {
        fill(target, rows.count, header.mass_table[type]);
      } else if (target.field == kIds && !description_.has(kIds, options_.types)) {
        numberFrom(target, rows.count, pieceRow + rows.first);
      } else {
        stored.push_back(target);
      }
    }

    const std::shared_ptr<const Piece> piece = metadata_.open(index, {.extras = options_.extras});
    const auto isUnchanged = [&](const Target& target) {
      const std::size_t field = piece->indexOf(target.field, type);
      return field < piece->fields.size() && piece->fields[field].width == target.width;
    };
    if (piece->header.counts != header.counts || !std::ranges::all_of(stored, isUnchanged)) {
      refuse(metadata_.location.pieces[index], "the file changed while it was being read");
    }
    namingFile(metadata_.location.pieces[index], [&] { readInterruptibly(*piece, type, rows, stored); });
  }

  comm::Communicator& comm_;
  const Metadata& metadata_;
  const Description& description_;
  const ReadOptions& options_;
  std::vector<Target> targets_;
  std::vector<Array*> arrays_;  ///< Where the values of each target go.
};

}  // namespace

struct Snapshot::State {
  comm::Communicator* comm = nullptr;
  Description stored;
  Metadata metadata;
  Axes axes;
  Description description;  ///< Of the chosen axes.
};

Snapshot::Snapshot(comm::Communicator& comm, const std::string& name, const OpenOptions& options) {
  comm.guard([&] {
    std::string settings = "the input " + name;
    for (const std::string& column : options.columns) settings += ", column " + column;
    comm.requireSame(settings);
    state_ = std::make_unique<State>();
    state_->comm = &comm;
    state_->metadata = readMetadata(comm, name, options, state_->stored);
    state_->axes = chooseAxes(state_->stored, options);
    state_->description = projected(state_->stored, state_->axes, options);
  });
}

Snapshot::~Snapshot() = default;
Snapshot::Snapshot(Snapshot&& other) noexcept = default;
Snapshot& Snapshot::operator=(Snapshot&& other) noexcept = default;

const Description& Snapshot::description() const { return state_->description; }

Particles Snapshot::read(const ReadOptions& options) const {
  comm::Communicator& comm = *state_->comm;
  return comm.guard([&] {
    comm.requireSame(describe(options));
    Particles particles = Reader(comm, state_->metadata, state_->stored, options).read();
    project(particles, options, state_->stored, state_->axes);
    return particles;
  });
}

}  // namespace kith::io
