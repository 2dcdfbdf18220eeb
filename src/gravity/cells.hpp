// The tree over which gravitational potentials are summed.
//
// Bodies lie in Hilbert order. A leaf is 16 consecutive bodies, a cell is 4 consecutive children, and a *block* is 256
// consecutive leaves. So the tree depends on the bodies alone, and not on how they are divided among ranks.
#pragma once

#include "src/device/portable.hpp"

namespace kith {

inline constexpr int kBodiesInALeaf = 16;
inline constexpr int kChildBits = 2;
inline constexpr int kBodiesInABlock = 256 * kBodiesInALeaf;

/// A particle, in units in which no length is much above 1.
struct Body {
  float at[3];
  float mass;
  float support;  ///< Of the softening kernel: gravity is Newtonian from this distance outward.
};

/// Some bodies, as seen from afar.
struct alignas(16) Cell {
  float at[3];  ///< The centre of mass, from which the radius and the moments are taken.
  float mass;
  float radius;
  float narrowest;  ///< Of the supports.
  float widest;
  float trace;
  float squares[3];  ///< The second moments xx, yy and zz...
  float crosses[3];  ///< ...and twice xy, yz and zx.
};

KITH_HOST_DEVICE inline Cell asCell(const Cell& cell) { return cell; }
KITH_HOST_DEVICE inline Cell asCell(const Body& body) {
  return {{body.at[0], body.at[1], body.at[2]}, body.mass, 0, body.support, body.support, 0, {}, {}};
}

/// The cell of some bodies, or of some smaller cells.
template <class Part>
KITH_HOST_DEVICE Cell joinCells(const Part* parts, int count) {
  Cell whole = asCell(parts[0]);
  float shift[3]{};
  whole.mass = 0;
  for (int i = 0; i < count; ++i) {
    const Cell part = asCell(parts[i]);
    whole.mass += part.mass;
    for (int axis = 0; axis < 3; ++axis) shift[axis] += part.mass * (part.at[axis] - whole.at[axis]);
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (whole.mass > 0) whole.at[axis] += shift[axis] / whole.mass;
    whole.squares[axis] = whole.crosses[axis] = 0;
  }
  for (int i = 0; i < count; ++i) {
    const Cell part = asCell(parts[i]);
    const float away[3]{part.at[0] - whole.at[0], part.at[1] - whole.at[1], part.at[2] - whole.at[2]};
    const float radius = squareRoot(away[0] * away[0] + away[1] * away[1] + away[2] * away[2]) + part.radius;
    whole.radius = i == 0 ? radius : greater(whole.radius, radius);
    whole.narrowest = lesser(whole.narrowest, part.narrowest);
    whole.widest = greater(whole.widest, part.widest);
    for (int axis = 0; axis < 3; ++axis) {
      whole.squares[axis] += part.squares[axis] + part.mass * away[axis] * away[axis];
      whole.crosses[axis] += part.crosses[axis] + 2 * part.mass * away[axis] * away[(axis + 1) % 3];
    }
  }
  whole.trace = whole.squares[0] + whole.squares[1] + whole.squares[2];
  return whole;
}

/// Cells level by level, from the leaves up to the root.
struct CellTree {
  static constexpr int kRoomPerLeaf = 2;

  Cell* cells;
  u32 leaves;

  KITH_HOST_DEVICE u32 countOn(int level) const { return ((leaves - 1) >> kChildBits * level) + 1; }

  /// Fills in the levels above the leaves, and returns the root.
  KITH_HOST_DEVICE Cell complete() const {
    const Cell* children = cells;
    for (int level = 0; countOn(level) > 1; children += countOn(level++)) {
      Cell* parent = cells + (children - cells) + countOn(level);
      for (u32 first = 0; first < countOn(level); first += 1 << kChildBits) {
        *parent++ = joinCells(children + first, lesser(countOn(level) - first, 1U << kChildBits));
      }
    }
    return *children;
  }
};

/// Goes through a tree depth first, with no stack.
class CellWalk {
 public:
  KITH_DEVICE KITH_INLINE explicit CellWalk(const CellTree& tree) : tree_(tree), row_(tree.cells) {
    while (tree_.countOn(level_) > 1) row_ += tree_.countOn(level_++);
  }

  KITH_DEVICE KITH_INLINE bool hasCell() const { return leaf_ < tree_.leaves; }
  KITH_DEVICE KITH_INLINE const Cell& cell() const { return row_[leaf_ >> kChildBits * level_]; }

  /// The leaves under the cell.
  KITH_DEVICE KITH_INLINE u32 begin() const { return leaf_; }
  KITH_DEVICE KITH_INLINE u32 end() const { return leaf_ + (1U << kChildBits * level_); }

  /// Goes into the cell or past it. Returns whether it went into a leaf, which is then the one before `begin()`.
  KITH_DEVICE KITH_INLINE bool advance(bool enters) {
    if (enters && level_ > 0) {
      row_ -= tree_.countOn(--level_);
      return false;
    }
    for (leaf_ = end(); (leaf_ & lowBits(kChildBits * (level_ + 1))) == 0;) row_ += tree_.countOn(level_++);
    return enters;
  }

 private:
  CellTree tree_;
  const Cell* row_;
  int level_ = 0;
  u32 leaf_ = 0;
};

/// The bodies are null if this rank has no copy of them.
struct Block {
  const Body* bodies;
  CellTree tree;
  u32 size;
};

}  // namespace kith
