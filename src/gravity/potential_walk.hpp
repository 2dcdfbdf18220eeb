// Sums the potentials of a pack of targets, with quadrupoles for far cells.
//
// The pack enters a cell if any of its targets must. Each target still decides for itself, and sits out the parts of
// the walk that it has already counted whole. So its terms, and their order, are those of a walk of its own.
#pragma once

#include "src/device/atomics.hpp"
#include "src/gravity/potential_task.hpp"
#include "src/gravity/softening.hpp"

namespace kith::KITH_BACKEND {

/// A thread has `Lanes` of the pack's targets: one in a GPU's warp, and all of them on the CPU.
template <int Lanes>
class PotentialWalk {
 public:
  KITH_DEVICE KITH_INLINE void run(const PotentialTask& task, i64 pack, int firstLane) {
    const i64 which = segmentOf(task.firstPacks, task.systemCount, pack);
    const GravitySystem system = task.systems[which];
    const i64 first = (pack - task.firstPacks[which]) * kTargetsInAPack + firstLane;
    const u32* const targets = task.targets + system.firstTarget;
    opening_ = system.opening * system.opening;
    Marks inTop;
    for (int lane = 0; lane < Lanes; ++lane) {
      const Body body = task.bodies[targets[lesser(first + lane, system.targets - 1)]];
      for (int axis = 0; axis < 3; ++axis) at_[axis][lane] = body.at[axis];
      support_[lane] = body.support;
      depth_[lane] = 0;
      selfInBlock_[lane] = (system.self + first + lane) % kBodiesInABlock;
      inTop.self[lane] = system.self >= 0 ? (system.self + first + lane) / kBodiesInABlock : kNone;
      inTop.resume[lane] = first + lane < system.targets ? 0 : kNone;
    }

    for (CellWalk walk(system.top); walk.hasCell();) {
      if (!walk.advance(visit(walk, inTop))) continue;
      const i64 block = system.firstBlock + walk.begin() - 1;
      task.wanted != nullptr ? atomic::store(task.wanted + block, 1U)
                             : enter(task.blocks[block], walk.begin() - 1, inTop);
    }

    for (int lane = 0; lane < Lanes && first + lane < system.targets && task.wanted == nullptr; ++lane) {
      float& depth = task.depths[targets[first + lane]];
      depth = system.self >= 0 ? depth_[lane] : depth - depth_[lane];
    }
  }

 private:
  /// Two leaves of the tree that is being walked, for each target.
  struct Marks {
    alignas(4 * Lanes) u32 resume[Lanes];  ///< The first that it has not yet counted.
    alignas(4 * Lanes) u32 self[Lanes];    ///< The one that holds it, or `kNone`.
  };

  // What some target of the pack does with a cell. Times `kSoftened`, each says that softening may matter to it.
  static constexpr u32 kAccepts = 1;
  static constexpr u32 kOpens = 4;
  static constexpr u32 kSoftened = 2;

  /// Well inside the support the potential is as smooth as it is at this share of it.
  static constexpr float kSmoothCore = 0.25F;
  static constexpr float kRoundingMargin = 1.001F;

  KITH_DEVICE KITH_INLINE static bool any(u32 flags) {
    return KITH_EITHER(flags != 0, __any_sync(~0U, flags != 0) != 0);
  }

  KITH_DEVICE KITH_INLINE float squareTo(const float* point, int lane) const {
    const float x = point[0] - at_[0][lane];
    const float y = point[1] - at_[1][lane];
    const float z = point[2] - at_[2][lane];
    return fused(z, z, fused(y, y, x * x));
  }

  KITH_DEVICE KITH_INLINE void enter(const Block block, u32 number, const Marks& inTop) {
    Marks marks;
    for (int lane = 0; lane < Lanes; ++lane) {
      const u32 selfLeaf = selfInBlock_[lane] / kBodiesInALeaf;
      marks.resume[lane] = inTop.resume[lane] <= number ? 0 : kNone;
      marks.self[lane] = inTop.self[lane] == number ? selfLeaf : kNone;
    }
    for (CellWalk walk(block.tree); walk.hasCell();) {
      if (!walk.advance(visit(walk, marks))) continue;
      any(flags_ & kSoftened * kOpens) ? addLeaf<true>(block, walk.begin() - 1, marks)
                                       : addLeaf<false>(block, walk.begin() - 1, marks);
    }
  }

  /// Adds the current cell to the targets that accept it, and says whether any other must enter it.
  KITH_DEVICE KITH_INLINE bool visit(const CellWalk& walk, Marks& marks) {
    const Cell cell = walk.cell();
    const u32 begin = walk.begin();
    const u32 end = walk.end();
    const float size = cell.radius * cell.radius;
    const u32 alike = cell.narrowest == cell.widest;
    u32 flags = 0;
    for (int lane = 0; lane < Lanes; ++lane) {
      const float square = squareTo(cell.at, lane);
      const float support = greater(support_[lane], cell.widest);
      const float clearance = kRoundingMargin * (support + cell.radius);
      const float core = kSmoothCore * support;
      // Each test gives 0 or 1. With bools and branches, compilers make no vector code of this.
      const u32 clear = square > clearance * clearance;
      const u32 oneSupport = alike | u32{support_[lane] >= cell.widest};
      const u32 small = u32{size < opening_ * square} | u32{size < opening_ * core * core};
      const u32 apart = marks.self[lane] - begin >= end - begin;
      const u32 active = marks.resume[lane] <= begin;
      const u32 accepts = active & small & (clear | oneSupport) & apart;
      const u32 choice = accepts * kAccepts | (active ^ accepts) * kOpens;
      flags |= choice | (choice * kSoftened & (clear - 1));
      accepted_[lane] = accepts;
      marks.resume[lane] = greater(marks.resume[lane], end & (0 - accepts));
    }
    flags_ = flags;
    if (any(flags & kSoftened * kAccepts)) {
      addCell<true>(cell);
    } else if (any(flags & kAccepts)) {
      addCell<false>(cell);
    }
    return any(flags & kOpens);
  }

  template <bool Softened>
  KITH_DEVICE KITH_INLINE void addCell(const Cell& cell) {
    for (int lane = 0; lane < Lanes; ++lane) {
      const float x = cell.at[0] - at_[0][lane];
      const float y = cell.at[1] - at_[1][lane];
      const float z = cell.at[2] - at_[2][lane];
      const InverseDistance g =
          inverseDistance<Softened>(squareTo(cell.at, lane), greater(support_[lane], cell.widest));
      const float along = fused(
          x, fused(cell.squares[0], x, cell.crosses[0] * y),
          fused(y, fused(cell.squares[1], y, cell.crosses[1] * z), z * fused(cell.squares[2], z, cell.crosses[2] * x)));
      const float scale2 = g.scale * g.scale;
      const float quadrupole = fused(along * scale2, g.curve, cell.trace * g.slope);
      const float sum = fused(fused(0.5F * scale2, quadrupole, cell.mass * g.value), g.scale, depth_[lane]);
      depth_[lane] = accepted_[lane] != 0 ? sum : depth_[lane];
    }
  }

  template <bool Softened>
  KITH_DEVICE KITH_INLINE void addLeaf(const Block& block, u32 leaf, const Marks& marks) {
    alignas(4 * Lanes) float sums[Lanes]{};
    const u32 end = lesser((leaf + 1) * kBodiesInALeaf, block.size);
    for (u32 source = leaf * kBodiesInALeaf; source < end; ++source) {
      const Body body = block.bodies[source];
      for (int lane = 0; lane < Lanes; ++lane) {
        const InverseDistance g =
            inverseDistance<Softened>(squareTo(body.at, lane), greater(support_[lane], body.support));
        const float sum = fused(body.mass * g.value, g.scale, sums[lane]);
        const bool isSelf = Softened & (marks.self[lane] == leaf) & (selfInBlock_[lane] == source);
        sums[lane] = isSelf ? sums[lane] : sum;
      }
    }
    for (int lane = 0; lane < Lanes; ++lane) {
      const float sum = depth_[lane] + sums[lane];
      depth_[lane] = marks.resume[lane] <= leaf ? sum : depth_[lane];
    }
  }

  alignas(4 * Lanes) float at_[3][Lanes];
  alignas(4 * Lanes) float support_[Lanes];
  alignas(4 * Lanes) float depth_[Lanes];
  alignas(4 * Lanes) u32 selfInBlock_[Lanes];
  alignas(4 * Lanes) u32 accepted_[Lanes];
  float opening_;  ///< Squared.
  u32 flags_;      ///< Of the last cell.
};

}  // namespace kith::KITH_BACKEND
