// The one query that only Python's derivatives call. It is no method of `Tree`.
#include "domain/exchange/add_at.hpp"

#include "api/bindings/query.hpp"
#include "api/src/tree_state.hpp"

namespace kith {

KITH_MEMBERS(AddOptions, targets, terms)

bindings::Call bindings::prepareAddAt(Arguments& given) {
  const auto into = readLent<Array>(given, "sums");
  const auto options = readOptions<AddOptions>(given, "add_at");
  return [=](const Tree& tree) {
    const auto add = [&](const auto& built, const AddOptions& agreed) { return addAt(built, agreed, into); };
    return named(stateOf(tree).query("add_at", options, add), "sums");
  };
}

}  // namespace kith
