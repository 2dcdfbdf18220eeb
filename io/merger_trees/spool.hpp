// Records that wait on the disk until they are needed. Each rank has its own, so nothing here is collective.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/output/descriptor.hpp"
#include "io/snapshot/parsing/file.hpp"

namespace kith::io {

/// A file that has no name, so that it goes however the process ends. It is made on first use.
class ScratchFile {
 public:
  explicit ScratchFile(std::string folder) : folder_(std::move(folder)) {}

  /// Returns the offset of the bytes.
  std::int64_t append(std::span<const std::byte> bytes);
  void read(std::int64_t offset, std::span<std::byte> bytes) const;

 private:
  std::string folder_;
  std::optional<Descriptor> writer_;
  std::optional<File> reader_;
  std::int64_t size_ = 0;
};

/// Numbered lists of records.
template <class T>
class Spool {
 public:
  explicit Spool(std::string folder) : file_(std::move(folder)) {}

  void add(std::int64_t list, const std::vector<T>& records) {
    if (!records.empty())
      lists_[list].push_back({file_.append(std::as_bytes(std::span(records))), std::ssize(records)});
  }

  /// Adds each record to the list `listOf(record)`.
  template <class ListOf>
  void addEach(const std::vector<T>& records, ListOf listOf) {
    std::map<std::int64_t, std::vector<T>> byList;
    for (const T& record : records) byList[listOf(record)].push_back(record);
    for (const auto& [list, some] : byList) add(list, some);
  }

  /// The records of a list, in the order in which they were added.
  std::vector<T> read(std::int64_t list) const {
    if (!lists_.contains(list)) return {};
    std::int64_t count = 0;
    for (const Extent& extent : lists_.at(list)) count += extent.count;
    std::vector<T> records(count);
    for (std::span<T> rest = records; const Extent& extent : lists_.at(list)) {
      file_.read(extent.offset, std::as_writable_bytes(rest.first(extent.count)));
      rest = rest.subspan(extent.count);
    }
    return records;
  }

 private:
  struct Extent {
    std::int64_t offset;
    std::int64_t count;
  };

  ScratchFile file_;
  std::map<std::int64_t, std::vector<Extent>> lists_;
};

}  // namespace kith::io
