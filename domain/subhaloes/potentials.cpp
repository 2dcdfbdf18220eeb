// A candidate's sources are cut into blocks, counted from its first source on any rank. Ranks that share a candidate
// share the root of every block, and so have the same top of its tree. Each copies only the blocks that its own targets
// enter, and builds the same cells over them as their holder does.
#include "domain/subhaloes/potentials.hpp"

#include "domain/exchange/row_lookup.hpp"
#include "src/gravity/potential_task.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// A candidate of up to so many particles gets direct sums.
constexpr i64 kMostSummedDirectly = 1024;

/// Potentials then err by about 1e-4, and seldom by more than 1e-3.
constexpr float kOpening = 0.8F;

/// Where the blocks of the candidates that this rank sees lie among all ranks' sources.
struct BlockPlaces {
  RangesView sources;
  const i64* firstBlocks;  ///< Of each candidate, and then their number.

  KITH_DEVICE i64 candidateOf(i64 block) const { return segmentOf(firstBlocks, sources.seen, block); }
  KITH_DEVICE bool isHere(i64 source) const {
    return source >= sources.offset && source < sources.offset + sources.begins[sources.seen];
  }

  KITH_DEVICE i64 first(i64 block) const {
    const i64 candidate = candidateOf(block);
    return sources.first(candidate) + (block - firstBlocks[candidate]) * kBodiesInABlock;
  }

  KITH_DEVICE i64 size(i64 block) const {
    const i64 candidate = candidateOf(block);
    return lesser<i64>(sources.size(candidate) - (block - firstBlocks[candidate]) * kBodiesInABlock, kBodiesInABlock);
  }

  KITH_DEVICE bool isWhollyHere(i64 block) const {
    return isHere(first(block)) && isHere(first(block) + size(block) - 1);
  }
};

/// The sources of all candidates, and the trees over them.
struct Sources {
  const Grouping& candidates;
  Ranges ranges;
  Buffer<Body> bodies;
  Buffer<i64> firstBlocks;
  Buffer<Block> blocks;
  Buffer<Cell> tops;  ///< Room for a tree over each candidate's blocks, from its first block on.

  // The memory behind `blocks`.
  std::vector<Buffer<Body>> copies;
  std::vector<Buffer<Cell>> cells;

  BlockPlaces places() const { return {ranges.view, firstBlocks.data()}; }
};

/// Points the `chosen` blocks to their bodies, which it copies from other ranks if need be. Collective.
void fetchBlocks(Sources& sources, const Buffer<u32>& chosen) {
  const Runtime& runtime = sources.candidates.runtime;
  Device& device = runtime.device;
  const BlockPlaces places = sources.places();
  const u32* const block = chosen.data();
  const i64 count = chosen.size();
  Buffer<i64> starts;
  const Body* copied = nullptr;
  if (runtime.comm.size() > 1) {
    const auto rangeOf = [=] KITH_DEVICE(i64 i) -> RowRange {
      return {places.first(block[i]), places.isWhollyHere(block[i]) ? 0 : places.size(block[i])};
    };
    const std::vector<RowRange> ranges = tabulate<RowRange>(device, count, rangeOf).download();
    std::vector<i64> firsts{0};
    for (const RowRange& range : ranges) firsts.push_back(firsts.back() + range.count);
    starts = {device, firsts};
    copied = sources.copies.emplace_back(lookUpRanges(runtime, sources.ranges.offsets, sources.bodies.data(), ranges))
                 .data();
  }
  forEach(device, count,
          [=, blocks = sources.blocks.data(), own = sources.bodies.data(), start = starts.data()] KITH_DEVICE(i64 i) {
            const i64 which = block[i];
            blocks[which].bodies =
                places.isWhollyHere(which) ? own + (places.first(which) - places.sources.offset) : copied + start[i];
            blocks[which].size = places.size(which);
          });
}

/// Builds the cells of the `chosen` blocks, and makes their roots the leaves of the top trees. Collective.
void loadBlocks(Sources& sources, const Buffer<u32>& chosen) {
  fetchBlocks(sources, chosen);
  Device& device = sources.candidates.runtime.device;
  const u32* const block = chosen.data();
  const i64 count = chosen.size();
  Block* const blocks = sources.blocks.data();
  Buffer<i64> firstLeaves = tabulate<i64>(device, count + 1, [=] KITH_DEVICE(i64 i) -> i64 {
    return i < count ? divideUp(blocks[block[i]].size, kBodiesInALeaf) : 0;
  });
  const i64 leaves = scanCounts(device, firstLeaves);
  const i64* const firstLeaf = firstLeaves.data();
  Cell* const cells = sources.cells.emplace_back(device, leaves * CellTree::kRoomPerLeaf).data();
  forEach(device, leaves, [=] KITH_DEVICE(i64 leaf) {
    const i64 i = segmentOf(firstLeaf, count, leaf);
    const i64 first = (leaf - firstLeaf[i]) * kBodiesInALeaf;
    const Block& whole = blocks[block[i]];
    cells[firstLeaf[i] * CellTree::kRoomPerLeaf + leaf - firstLeaf[i]] =
        joinCells(whole.bodies + first, lesser<i64>(whole.size - first, kBodiesInALeaf));
  });
  forEach(device, count, [=, places = sources.places(), tops = sources.tops.data()] KITH_DEVICE(i64 i) {
    const CellTree tree{cells + firstLeaf[i] * CellTree::kRoomPerLeaf,
                        static_cast<u32>(firstLeaf[i + 1] - firstLeaf[i])};
    const i64 first = places.firstBlocks[places.candidateOf(block[i])];
    blocks[block[i]].tree = tree;
    tops[first * CellTree::kRoomPerLeaf + block[i] - first] = tree.complete();
  });
}

/// Gives the ranks that share a candidate the roots of all its blocks. Collective.
void shareRoots(Sources& sources) {
  Device& device = sources.candidates.runtime.device;
  const BlockPlaces places = sources.places();
  const auto leavesOf = [&](i64 candidate) {
    return sources.tops.data() + sources.firstBlocks.read(candidate) * CellTree::kRoomPerLeaf;
  };
  consult<Cell>(
      sources.candidates,
      [&](i64 candidate) {
        const i64 earlier = candidate == 0 ? places.sources.before : 0;
        const i64 here = sources.ranges.begins.read(candidate + 1) - sources.ranges.begins.read(candidate);
        const i64 begin = divideUp(earlier, kBodiesInABlock);
        return download(device, leavesOf(candidate) + begin, divideUp(earlier + here, kBodiesInABlock) - begin);
      },
      Concatenate{},
      [&](i64 candidate, const std::vector<Cell>& roots) {
        device.copy(leavesOf(candidate), roots.data(), roots.size() * sizeof(Cell));
      });
}

/// Loads the blocks that start on this rank, and finds the leaves of all top trees. Collective.
Sources arrangeSources(const Grouping& candidates, const Body* bodies, const Buffer<u32>& chosen) {
  Device& device = candidates.runtime.device;
  Sources sources{candidates, {candidates, chosen}, gather(device, bodies, chosen)};
  sources.firstBlocks = tabulate<i64>(device, candidates.seen + 1, [ranges = sources.ranges.view] KITH_DEVICE(i64 i) {
    return i < ranges.seen ? divideUp(ranges.size(i), kBodiesInABlock) : 0;
  });
  const i64 blocks = scanCounts(device, sources.firstBlocks);
  sources.blocks = Buffer<Block>::filled(device, blocks, 0);
  sources.tops = Buffer<Cell>(device, blocks * CellTree::kRoomPerLeaf);
  const auto startsHere = [places = sources.places()]
      KITH_DEVICE(i64 block) -> bool { return places.isHere(places.first(block)); };
  loadBlocks(sources, candidates.shared().empty() ? sequence(device, blocks) : select(device, blocks, startsHere));
  shareRoots(sources);
  return sources;
}

/// Loads the other ranks' blocks that this rank's targets will enter. Collective.
void importBlocks(Sources& sources, PotentialTask task, const Buffer<i64>& firstPacks) {
  Device& device = sources.candidates.runtime.device;
  auto wanted = Buffer<u32>::filled(device, sources.blocks.size(), 0);
  task.wanted = wanted.data();
  for (const i64 candidate : sources.candidates.shared()) {
    sumPotentials(device, task, firstPacks.read(candidate), firstPacks.read(candidate + 1));
  }
  loadBlocks(sources, select(device, wanted.size(), [task] KITH_DEVICE(i64 block) {
               return task.wanted[block] != 0 && task.blocks[block].bodies == nullptr;
             }));
}

}  // namespace

void updateDepths(const Grouping& candidates, const Body* bodies, const Attraction& attraction, float* depths) {
  Device& device = candidates.runtime.device;
  Sources sources = arrangeSources(candidates, bodies, attraction.sources);
  const Ranges targetRanges(candidates, attraction.targets);
  const RangesView targets = targetRanges.view;
  const Buffer<GravitySystem> systems = tabulate<GravitySystem>(
      device, candidates.seen,
      [=, firstBlock = sources.firstBlocks.data(), tops = sources.tops.data(), afresh = attraction.afresh]
      KITH_DEVICE(i64 i) -> GravitySystem {
        const CellTree top{tops + firstBlock[i] * CellTree::kRoomPerLeaf,
                           static_cast<u32>(firstBlock[i + 1] - firstBlock[i])};
        if (top.leaves > 1) top.complete();
        return {top,
                firstBlock[i],
                targets.begins[i],
                targets.sizeHere(i),
                afresh[i] != 0 ? targets.earlier(i) : -1,
                targets.size(i) > kMostSummedDirectly ? kOpening : 0};
      });
  Buffer<i64> firstPacks = tabulate<i64>(device, candidates.seen + 1, [=] KITH_DEVICE(i64 i) {
    return i < targets.seen ? divideUp(targets.sizeHere(i), kTargetsInAPack) : 0;
  });
  const i64 packs = scanCounts(device, firstPacks);
  const PotentialTask task{
      systems.data(), firstPacks.data(), candidates.seen, sources.blocks.data(), attraction.targets.data(), bodies,
      depths};
  if (candidates.runtime.comm.size() > 1) importBlocks(sources, task, firstPacks);
  sumPotentials(device, task, 0, packs);
}

}  // namespace kith::KITH_BACKEND
