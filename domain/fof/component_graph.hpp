#pragma once

#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "comm/communicator.hpp"
#include "src/tree/indices.hpp"

namespace kith {

/// A set of points that one rank, its *home*, could link by itself.
struct Component {
  i64 label;  ///< The smallest id in it, or in a group that it is already known to belong to.
  u32 home;
  TreeIndex root;
};

/// That two components belong to one group.
struct Link {
  Component a;
  Component b;
};

/// Finds the smallest label in each group of components, from the links between them that each rank has found.
///
/// Each rank keeps a union-find of the components that it has heard of. It *watches* those of other ranks: it and the
/// component's home tell each other whenever they learn of a smaller label for it. So only ranks that share a group
/// ever talk, and a group on two ranks is settled by one message. If that goes on for long, a rank also watches the
/// smallest component in each of its sets. Whole sets then merge at once, and the number of rounds is logarithmic.
class ComponentGraph {
 public:
  explicit ComponentGraph(comm::Communicator& comm) : comm_(comm) {}

  void add(std::span<const Link> links);

  /// This rank's components that have any link, each with the smallest label in its group. More links may be added
  /// afterwards. Collective.
  std::vector<Component> resolve();

 private:
  /// That `about` is in one group with `least`.
  struct News {
    Component about;
    Component least;
  };

  /// A rank to keep informed of a component.
  struct Watch {
    u32 node;
    u32 rank;
    i64 known;  ///< The smallest label that it is known to have for the component.
  };

  struct Node {
    Component component;
    u32 parent;
    u32 firstWatch = kNone;
  };

  u32 nodeOf(const Component& component);
  u32 leastOf(u32 node);
  void unite(u32 a, u32 b);
  Watch& watchOf(u32 node, u32 rank);
  void watchIfForeign(u32 node);

  comm::Communicator& comm_;
  std::vector<Node> nodes_;
  std::vector<Watch> watches_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<u64, u32> nodeIndices_{&arena_};   ///< By home and root.
  std::pmr::unordered_map<u64, u32> laterWatches_{&arena_};  ///< By node and rank. Most nodes have only a first.
};

}  // namespace kith
