#include "io/merger_trees/spool.hpp"

#include <fcntl.h>

#include <filesystem>

#include "io/output/temporary_path.hpp"

namespace kith::io {

std::int64_t ScratchFile::append(std::span<const std::byte> bytes) {
  if (!reader_) {
    TemporaryPath name;
    name.adopt(std::filesystem::path(folder_) / fmt::format("kith.{}.scratch", randomToken()));
    writer_.emplace(name.path(), "a scratch file in " + folder_, O_CREAT | O_EXCL, 0600);
    reader_.emplace(name.path());
  }
  writer_->write(size_, bytes);
  return std::exchange(size_, size_ + std::ssize(bytes));
}

void ScratchFile::read(std::int64_t offset, std::span<std::byte> bytes) const {
  reader_->read(offset, std::ssize(bytes), bytes.data());
}

}  // namespace kith::io
