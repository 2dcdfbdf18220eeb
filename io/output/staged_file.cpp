#include "io/output/staged_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <system_error>

#include "support/require.hpp"

namespace kith::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestStem = 200;  // leaves room for a suffix within a name's 255 bytes
constexpr int kMostLinks = 40;

/// No host caches a file in larger pages than this.
constexpr std::int64_t kLargestPage = 2 << 20;

/// Resolves symbolic links in `name`. Throws unless whatever is there now may be replaced.
std::string destinationOf(const std::string& name, const std::vector<std::string>& inputs, Contents contents) {
  require(!name.empty(), "the output's name is empty");
  std::error_code error;
  fs::path path = fs::absolute(name, error);
  for (int links = 0; fs::is_symlink(path, error); ++links) {
    if (links == kMostLinks) fail(ErrorCode::io, "cannot write {}: its symbolic links form a loop", name);
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  for (const std::string& input : inputs) {
    require(!fs::equivalent(path, input, error), "the output {} is also an input; choose another name", name);
  }
  if (fs::is_directory(path, error) || !path.has_filename()) {
    fail(ErrorCode::io, "cannot write {}: it names a folder, not a file", name);
  }
  if (fs::exists(path, error)) {
    if (!fs::is_regular_file(path, error)) fail(ErrorCode::io, "cannot write {}: it is not an ordinary file", name);
    checkWrite(::access(path.c_str(), W_OK) == 0, name);
    requireReplaceable(name, contents);
  } else {
    checkWrite(::access(path.c_str(), F_OK) == 0 || errno == ENOENT, name);
  }
  return path;
}

}  // namespace

void requireDiskSpace(const std::string& name, double needed, double free) {
  if (needed <= free) return;
  fail(ErrorCode::io, "cannot write {}: it needs {} more, and the disk has {} of space left", name,
       describeBytes(needed), describeBytes(free));
}

void copyPermissions(const std::string& model, const std::string& path, bool writable) {
  struct stat old{};
  struct stat now{};
  if (::stat(model.c_str(), &old) != 0 || ::stat(path.c_str(), &now) != 0) return;
  // Only root may give a file away, and some file systems have no owners or modes; neither is worth losing a result.
  [[maybe_unused]] const bool sameGroup =
      ::chown(path.c_str(), old.st_uid, old.st_gid) == 0 || ::chown(path.c_str(), now.st_uid, old.st_gid) == 0;

  // With an access control list, the mode's group bits are only the list's mask, so they must not be copied alone.
  constexpr const char* kAccessList = "system.posix_acl_access";
  std::vector<char> list(XATTR_SIZE_MAX);
  const ssize_t bytes = ::getxattr(model.c_str(), kAccessList, list.data(), list.size());
  if (bytes > 0 && !S_ISDIR(now.st_mode)) ::setxattr(path.c_str(), kAccessList, list.data(), bytes, 0);

  mode_t mode = (old.st_mode & ALLPERMS) | (writable ? S_IRUSR | S_IWUSR : 0);
  if (S_ISDIR(now.st_mode)) mode |= (mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2 | (now.st_mode & S_ISGID);
  ::chmod(path.c_str(), mode);
}

StagedFile::StagedFile(comm::Communicator& world, const std::string& path, const std::vector<std::string>& inputs,
                       Contents contents, Sync sync)
    : world_(world), name_(path), contents_(contents), sync_(sync) {
  world_.guard([&] {
    const bool first = world_.rank() == 0;
    path_ = world_.broadcast(first ? destinationOf(path, inputs, contents) : "", 0);
    const fs::path whole = path_;
    const std::string stem = whole.parent_path() / whole.filename().string().substr(0, kLongestStem);
    // Every rank is ready to remove the file, so that it goes even if one of them is killed.
    temporary_.adopt(fmt::format("{}.{}.partial", stem, world_.broadcast(randomToken(), 0)));
    world_.agree();
    if (first) {
      // What replaces a private file is never open to others, not even while it is written.
      const bool replaces = ::access(path_.c_str(), F_OK) == 0;
      Descriptor(temporaryPath(), name_, O_CREAT | O_EXCL, replaces ? S_IRUSR | S_IWUSR : DEFFILEMODE).close();
      copyPermissions(path_, temporaryPath(), /*writable=*/true);
    }
    world_.agree();

    struct stat file{};
    struct statfs disk{};
    if (::stat(temporaryPath().c_str(), &file) != 0 || ::statfs(temporaryPath().c_str(), &disk) != 0) {
      fail(ErrorCode::io, "cannot write {}: rank {} does not see it; use a file system that all nodes share", name_,
           world_.rank());
    }
    inode_ = file.st_ino;
    // Hosts may write the same page of a file on NFS only if one closes the file before the next opens it.
    takeTurns_ = world_.any(disk.f_type == NFS_SUPER_MAGIC && world_.localSize() < world_.size());
  });
}

void StagedFile::append(std::string_view bytes) {
  const std::vector<std::int64_t> starts = world_.offsets(std::ssize(bytes));
  writeAt(written_ + starts[world_.rank()], std::as_bytes(std::span(bytes)));
}

void StagedFile::requireRoom(std::int64_t size) {
  world_.guard([&] {
    if (world_.rank() != 0) return;
    if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(size) > limit.rlim_cur) {
      fail(ErrorCode::io, "cannot write {}: File too large; 'ulimit -f' allows {}", name_,
           describeBytes(static_cast<double>(limit.rlim_cur)));
    }
    requireDiskSpace(name_, static_cast<double>(size - written_), freeBytes());
  });
}

double StagedFile::freeBytes() const {
  struct statfs disk{};
  if (::statfs(temporaryPath().c_str(), &disk) != 0 || disk.f_blocks == 0) return HUGE_VAL;
  return static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_bsize);
}

void StagedFile::writeAt(std::int64_t offset, std::span<const std::byte> bytes) {
  try {
    startWriting(offset, bytes, nullptr);
    awaitWrites();
  } catch (...) {
    writes_.clear();  // the bytes may go once this has returned
    throw;
  }
}

void StagedFile::startWriting(std::int64_t offset, std::span<const std::byte> bytes,
                              std::shared_ptr<const void> owner) {
  written_ += world_.sum(std::ssize(bytes));
  if (takeTurns_) awaitWrites();  // which keep the file open
  // Only the pages at the two ends can be shared with another rank.
  const std::int64_t head = std::min((kLargestPage - offset % kLargestPage) % kLargestPage, std::ssize(bytes));
  const std::int64_t body = (std::ssize(bytes) - head) / kLargestPage * kLargestPage;
  for (int turn = 0; turn < (takeTurns_ ? world_.size() : 1); ++turn) {
    world_.guard([&] {
      if (body == std::ssize(bytes) || (takeTurns_ && turn != world_.rank())) return;
      Descriptor file(temporaryPath(), name_);
      file.write(offset, bytes.first(head));
      file.write(offset + head + body, bytes.subspan(head + body));
      file.close();
    });
  }
  world_.guard([&] {
    if (body == 0) return;
    writes_.emplace_back(Descriptor(temporaryPath(), name_), offset + head, bytes.subspan(head, body), std::move(owner),
                         sync_ == Sync::toDisk);
  });
}

void StagedFile::awaitWrites() {
  world_.guard([&] {
    for (ParallelWrite& write : std::exchange(writes_, std::list<ParallelWrite>())) write.finish();
  });
}

void StagedFile::commit() {
  awaitWrites();
  world_.guard([&] {
    if (world_.localRank() != 0 || sync_ == Sync::none) return;
    Descriptor file(temporaryPath(), name_);
    file.flush();
    file.close();
  });
  world_.guard([&] {
    if (world_.rank() != 0) return;
    requireReplaceable(name_, contents_);  // a simulation may have written there since the run began
    copyPermissions(path_, temporaryPath());
    checkWrite(::rename(temporaryPath().c_str(), path_.c_str()) == 0, name_);
  });
  temporary_.keep();
}

bool StagedFile::isPublished() const noexcept {
  struct stat file{};
  return ::stat(path_.c_str(), &file) == 0 && file.st_ino == inode_;
}

}  // namespace kith::io
