#include "domain/decomposition/contents.hpp"

#include "domain/distributed_tree.hpp"

namespace kith::KITH_BACKEND {

template <class Real>
Contents contentsOf(const DistributedTree<Real>& tree, const ContentsOptions& options) {
  const Runtime& runtime = tree.runtime;
  const i64 given = tree.facts.given;
  Contents contents{makeResult(runtime, {}, given, tree.dimensions(), scalar_of<Real>, tree.memory, "points")};
  storeRows(runtime, contents.points, tree.givenCoordinates().data(), 0, given);
  if (options.ids) {
    const auto idOf = [id = tree.ids()] KITH_DEVICE(i64 i) -> i64 { return id(LocalIndex(i)); };
    contents.ids = makeResult(runtime, {}, given, 1, Scalar::int64, Memory::host, "ids");
    tree.deliver(contents.ids, tabulate<i64>(runtime.device, tree.owned(), idOf).data());
  }
  return contents;
}

KITH_INSTANTIATE(contentsOf);

}  // namespace kith::KITH_BACKEND
