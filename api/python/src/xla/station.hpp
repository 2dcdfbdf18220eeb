// Where one rank's compiled calls run.
#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <optional>

#include "kith/tree.hpp"

namespace kith::python::xla {

/// What a tree is built from.
struct TreeSource {
  Array points;
  Array ids;
  Box box;
};

/// What becomes of a call's tree. kith/_jax/primitive.py has the same list.
enum class Keeping {
  never,     ///< It is built for this call alone.
  for_more,  ///< A kept tree is used if there is one, and a new one is kept.
  last_use   ///< A kept tree is used if there is one, and then dropped.
};

/// A context, and the trees that it has built lately.
///
/// A compiled program can hold no object, and says nothing when it ends. So each call brings the points, and is given
/// the kept tree that was built from the same bits, if there is one. Results never depend on what is kept.
class Station {
 public:
  /// Collective.
  explicit Station(const ContextOptions& options) : context_(options) {}

  /// Calls `read`, and then `work` with the tree of what that gave. Collective: if either throws, all ranks throw.
  void run(const std::function<TreeSource(const Context&)>& read, Keeping keeping,
           const std::function<void(const Context&, const Tree&)>& work);

  /// A copy on the host, made after all the work that is queued on this station's stream.
  Array download(const Array& array);

  /// Drops the kept trees and cached memory, unless a call is running. Not collective.
  void releaseMemory();

  /// By all stations of this process.
  static std::int64_t treesBuilt();

 private:
  struct KeptTree {
    TreeSource source;  ///< A copy.
    Tree tree;
  };

  /// Ranks fill the same slots with their parts of the same trees. A rank may empty one at any time, but `lastUse`
  /// changes only on all ranks together, so that they choose alike.
  struct Slot {
    std::optional<KeptTree> kept;
    std::int64_t lastUse = 0;
  };

  static constexpr std::size_t kSlots = 4;

  void attempt(const std::function<TreeSource(const Context&)>& read, Keeping keeping,
               const std::function<void(const Context&, const Tree&)>& work);
  Slot* find(const TreeSource& source);
  KeptTree build(const TreeSource& source, bool copying);

  std::mutex mutex_;
  Context context_;
  std::array<Slot, kSlots> slots_;
  std::int64_t uses_ = 0;
};

}  // namespace kith::python::xla
