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

  /// Goes depth first. `opens(cell, begin, end)` says whether to enter a cell that holds those leaves, and
  /// `scan(leaf)` is called for each leaf that is entered.
  template <class Opens, class Scan>
  KITH_DEVICE KITH_INLINE void walk(Opens opens, Scan scan) const {
    int level = 0;
    const Cell* row = cells;
    while (countOn(level) > 1) row += countOn(level++);
    for (u32 leaf = 0;;) {
      const u32 end = leaf + (1U << kChildBits * level);
      if (opens(row[leaf >> kChildBits * level], leaf, end)) {
        if (level > 0) {
          row -= countOn(--level);
          continue;
        }
        scan(leaf);
      }
      if (end >= leaves) return;
      for (leaf = end; (leaf & lowBits(kChildBits * (level + 1))) == 0;) row += countOn(level++);
    }
  }
};

/// The bodies are null if this rank has no copy of them.
struct Block {
  const Body* bodies;
  CellTree tree;
  u32 size;
};

}  // namespace kith
