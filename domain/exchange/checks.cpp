#include "domain/exchange/add_at.hpp"
#include "support/require.hpp"

namespace kith {

void checkOptions(const Runtime& runtime, const AddOptions& options, const TreeFacts& /*tree*/) {
  const auto& [targets, terms] = options;
  checkField(runtime, targets, terms.count, 0, Values::integer, "targets");
  checkField(runtime, terms, terms.count, 0, Values::real, "terms");
  require(targets.width > 0 && targets.width % 2 == 0 && terms.width > 0 && terms.width % (targets.width / 2) == 0,
          "{} values of targets do not suit {} of terms", targets.width, terms.width);
  require(terms.count == 0 || targets.type == Scalar::int32, "the targets must be int32");
}

}  // namespace kith
