// Files that appear under their name only when they are whole.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "comm/communicator.hpp"
#include "io/output/output_path.hpp"
#include "io/output/parallel_write.hpp"
#include "io/output/temporary_path.hpp"

namespace kith::io {

/// Throws if the file `name` needs more bytes than are free.
void requireDiskSpace(const std::string& name, double needed, double free);

/// Gives `path` the permissions and, as far as this user may, the owner of the file `model`, if there is one. A folder
/// may then be entered by those who may read the file. With `writable`, the owner may still read and write.
void copyPermissions(const std::string& model, const std::string& path, bool writable = false);

/// Whether a file must have reached the disk before it gets its name. If not, a host that crashes soon after the run
/// can leave it with holes.
enum class Sync { toDisk, none };

/// One file that all ranks write under a temporary name. `commit` renames it; without that it is removed, and a file
/// that was at `path` before stays as it is. Every call is collective, and throws on all ranks if any fails. The
/// file can then only be given up.
class StagedFile {
 public:
  /// Throws unless a file can be made at `path`, and what is there now is neither one of `inputs` nor data that
  /// `requireReplaceable` keeps. A symbolic link is written through.
  StagedFile(comm::Communicator& world, const std::string& path, const std::vector<std::string>& inputs = {},
             Contents contents = Contents::results, Sync sync = Sync::toDisk);

  /// Adds each rank's bytes, which may be none, to the end of the file in the order of the ranks.
  void append(std::string_view bytes);

  /// Throws if the file could not grow to `size` bytes, so that a full disk shows before the work is done.
  void requireRoom(std::int64_t size);

  /// Writes each rank's bytes at its own offset. The ranges must not overlap.
  void writeAt(std::int64_t offset, std::span<const std::byte> bytes);

  /// As `writeAt`, but most bytes are written after it has returned. `owner` keeps them until then, and they must not
  /// change.
  void startWriting(std::int64_t offset, std::span<const std::byte> bytes, std::shared_ptr<const void> owner);

  /// Waits for the writes that were started, and throws if one has failed.
  void awaitWrites();

  /// Finishes the file and moves it to its path. It takes the permissions of a file that it replaces.
  void commit();

  /// Whether the file is at its path, which the disk may know before `commit` returns on this rank. Not collective, and
  /// safe in a signal handler.
  bool isPublished() const noexcept;

  /// The space left on the file's disk, or infinity if its file system cannot tell. Not collective.
  double freeBytes() const;

  const std::string& path() const { return path_; }  ///< With links resolved.
  const std::string& temporaryPath() const { return temporary_.path(); }

 private:
  comm::Communicator& world_;
  std::string name_;  ///< As the user gave it, for messages.
  Contents contents_;
  Sync sync_;
  std::string path_;
  TemporaryPath temporary_;
  ino_t inode_ = 0;           ///< Tells this file from the one that it replaces.
  std::int64_t written_ = 0;  ///< By all ranks.
  bool takeTurns_ = false;    ///< Ranks write the pages that they may share one after another, as NFS needs.
  std::list<ParallelWrite> writes_;
};

}  // namespace kith::io
