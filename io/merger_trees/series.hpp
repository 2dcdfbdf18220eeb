// The catalogues of one run, in order of time.
#pragma once

#include <string>
#include <vector>

#include "io/catalogue/stored_catalogue.hpp"

namespace kith::io {

/// A *snapshot* is a place in this order, from 0. The ranks hold each snapshot's haloes in equal shares.
///
/// A *node* is a halo's number in the whole series: the last snapshot's haloes come first, then those of the one
/// before it. That is the order of the rows in a tree.
class Series {
 public:
  /// Each name may mean several catalogues. Their subhaloes are the haloes, unless `groups` is set or there are none.
  /// Throws if the headers show that they cannot be linked. Collective.
  Series(comm::Communicator& world, const std::vector<std::string>& names, bool groups);

  int size() const { return static_cast<int>(catalogues_.size()); }
  const StoredCatalogue& operator[](int snapshot) const { return catalogues_[snapshot]; }
  auto begin() const { return catalogues_.begin(); }
  auto end() const { return catalogues_.end(); }

  Listing haloes() const { return haloes_; }
  const std::vector<std::string>& notices() const { return notices_; }

  std::int64_t count(int snapshot) const { return catalogues_[snapshot].count(haloes_); }
  std::int64_t total() const { return firstNodes_.front() + count(0); }

  std::int64_t firstNode(int snapshot) const { return firstNodes_[snapshot]; }
  int snapshotOf(std::int64_t node) const;

 private:
  void chooseHaloes(bool groups);
  void requireOneRun() const;
  void checkIds();
  void noteSettings();

  std::vector<StoredCatalogue> catalogues_;
  Listing haloes_ = Listing::groups;
  std::vector<std::int64_t> firstNodes_;
  std::vector<std::string> notices_;
};

}  // namespace kith::io
