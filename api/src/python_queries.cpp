// The queries that only the Python package calls: for derivatives, for pickling, and for SciPy's interface. They are no
// methods of `Tree`.
#include "api/bindings/python_queries.hpp"

#include "api/bindings/query.hpp"
#include "api/src/tree_state.hpp"
#include "domain/decomposition/contents.hpp"
#include "domain/exchange/add_at.hpp"
#include "domain/range/close_pairs.hpp"

namespace kith {

KITH_MEMBERS(AddOptions, targets, terms)
KITH_MEMBERS(ContentsOptions, ids)
KITH_MEMBERS(Contents, points, ids)
KITH_MEMBERS(ClosePairOptions, radius, others, distances)

namespace bindings {

Call prepareAddAt(Arguments& given) {
  const auto into = readLent<Array>(given, "sums");
  const auto options = readOptions<AddOptions>(given, "add_at");
  return [=](const Tree& tree) {
    const auto add = [&](const auto& built, const AddOptions& agreed) { return addAt(built, agreed, into); };
    return named(stateOf(tree).query("add_at", options, add), "sums");
  };
}

static Call prepareContents(Arguments& given) {
  return [options = readOptions<ContentsOptions>(given, "contents")](const Tree& tree) {
    const auto copy = [](const auto& built, const ContentsOptions& agreed) { return contentsOf(built, agreed); };
    return named(stateOf(tree).query("contents", options, copy));
  };
}

static Call prepareClosePairs(Arguments& given) {
  return [options = readOptions<ClosePairOptions>(given, "close_pairs")](const Tree& tree) {
    const auto list = [&](const ClosePairOptions& agreed) { return listClosePairs(stateOf(tree).tree, agreed); };
    return named(stateOf(tree).call("close_pairs", options, list), "rows");
  };
}

Call prepareForPython(std::string_view name, Arguments& given) {
  if (name == "contents") return prepareContents(given);
  if (name == "close_pairs") return prepareClosePairs(given);
  return prepareQuery(name, given);
}

}  // namespace bindings
}  // namespace kith
