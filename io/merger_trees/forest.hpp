// Which tree each halo is in, and its place there.
#pragma once

#include "io/merger_trees/pairs.hpp"
#include "io/merger_trees/series.hpp"
#include "io/merger_trees/spool.hpp"

namespace kith::io {

/// The connected sets of a series' nodes. Edges and results wait on the disk, and are worked on a snapshot at a time,
/// so that the ranks hold only a few numbers for each tree besides. Trees are numbered by their first nodes.
class Forest {
 public:
  struct Place {
    std::int64_t tree = 0;
    std::int64_t index = 0;  ///< Among the tree's nodes, which ascend.
  };

  /// `world` and `series` must outlive it. Its files go in the folder `scratch`.
  Forest(comm::Communicator& world, const Series& series, const std::string& scratch);

  /// Puts the two nodes of each pair in one tree. Any rank may give any of them. Not collective.
  void join(const std::vector<Pair>& edges);

  /// Nodes that have the same mark are in one tree. Each pair is a mark and a node. Collective.
  void mark(const std::vector<Pair>& marks);

  /// Finds the trees, once all edges and marks are given. Collective.
  void grow();

  std::int64_t treeCount() const { return treeCount_; }

  /// For this rank's share of a snapshot's haloes; none before the first snapshot and after the last.
  std::vector<Place> places(int snapshot) const { return places_.read(snapshot); }

  /// The row of each of these places, if the trees are laid end to end. Collective.
  std::vector<std::int64_t> rowsOf(const std::vector<Place>& places) const;

  /// Of this rank's share of the trees.
  const std::vector<std::int64_t>& lengths() const { return lengths_; }
  const std::vector<std::int64_t>& starts() const { return starts_; }

 private:
  void joinEqualMarks();
  void contract(int snapshot);
  std::vector<std::int64_t> findTrees(int snapshot);
  void takePlaces(int snapshot, const std::vector<std::int64_t>& trees);
  void layEndToEnd();
  std::int64_t dealtRowOf(std::int64_t tree) const;

  comm::Communicator& world_;
  const Series& series_;
  Spool<Pair> marks_;      ///< In as many even parts as there are snapshots.
  Spool<Pair> edges_;      ///< By the snapshot of their earlier end.
  Spool<Pair> siblings_;   ///< By snapshot: a node, and the first of its tree if that is another of the snapshot's.
  Spool<Pair> questions_;  ///< A node and a later one of its tree, by the snapshot of the second.
  Spool<Pair> answers_;    ///< A node and its tree, by the snapshot of the node.
  Spool<Place> places_;
  std::int64_t treeCount_ = 0;
  std::vector<std::int64_t> lengths_;
  std::vector<std::int64_t> starts_;

  // The trees are also dealt to the ranks in turn, as cards are. That works before their number is known, and spreads
  // out the first ones, which have most of the nodes.
  std::vector<std::int64_t> dealtLengths_;
  std::vector<std::int64_t> dealtStarts_;
};

}  // namespace kith::io
