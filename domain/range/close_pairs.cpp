#include "domain/range/close_pairs.hpp"

#include "domain/distributed_tree.hpp"
#include "src/search/cpu/close_pairs.hpp"
#include "support/require.hpp"

namespace kith {

void checkOptions(const Runtime& runtime, const ClosePairOptions& options, const TreeFacts& tree) {
  checkLength(options.radius, "radius");
  if (options.others) checkPointsLike(runtime, *options.others, tree.kind, "other points");
}

Array listClosePairs(const AnyTree& tree, const ClosePairOptions& options) {
  const auto* const held = std::get_if<std::shared_ptr<const cpu::DistributedTree<double>>>(&tree);
  require(held != nullptr && (*held)->runtime.comm.size() == 1 && !(*held)->ownership->ids,
          "pairs are listed only for float64 points without ids, on the CPU of one rank");
  const cpu::DistributedTree<double>& built = **held;
  Device& device = built.runtime.device;
  const Phase searching(built.runtime, "search");

  cpu::ClosePairTask task{.tree = built.local.view,
                          .queries = built.local.view.points,
                          .areOwn = !options.others,
                          .limit = limitOf<double>(options.radius),
                          .distances = options.distances};
  cpu::PointBlocks<double> others;
  if (options.others) {
    others = cpu::sortIntoBlocks(device, built.prepare(*options.others, "other point").source, built.curve);
    task.queries = others.view();
  }

  Buffer<i64> offsets(device, i64{divideUp(task.queries.count, kWidth)} + 1);
  task.offsets = offsets.data();
  cpu::findClosePairs(device, task);
  const i64 pairs = cpu::scanCounts(device, offsets);

  const i64 columns = options.distances ? 3 : 2;
  checkRoomForLists(device, pairs, columns * i64{sizeof(i64)});
  Array rows = device.allocateArray(pairs, columns, Scalar::int64);
  task.rows = static_cast<i64*>(rows.data());
  if (pairs > 0) cpu::findClosePairs(device, task);
  return rows;
}

}  // namespace kith
