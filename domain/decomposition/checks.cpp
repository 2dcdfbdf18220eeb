#include "domain/decomposition/moves.hpp"
#include "domain/input/staging.hpp"
#include "support/require.hpp"

namespace kith {

void checkOptions(const Runtime& /*runtime*/, const MoveOptions& options, const TreeFacts& /*tree*/) {
  for (const Field& field : options.fields) require(field.width > 0, "a field to move has no values for each point");
}

std::vector<Array> makeMovedResults(const Runtime& runtime, const std::vector<Field>& fields, i64 from,
                                    const char* points, i64 to, const std::vector<Array>& into) {
  require(into.size() <= fields.size(), "there are {} buffers for {} fields", into.size(), fields.size());
  std::vector<Array> results;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    const Array lent = i < into.size() ? into[i] : Array();
    const std::string name = fmt::format("values of field {}", i);
    require(field.count == from, "field {} has {} rows, but rank {} {} {} points", i, field.count, runtime.comm.rank(),
            points, from);
    require(lent.columns() <= 1 || lent.columns() == field.width,
            "the buffer for field {} has room for {} values a point, not {}", i, lent.columns(), field.width);
    checkField(runtime, field, from, 0, Values::any, name.c_str());
    results.push_back(makeResult(runtime, lent, to, field.width, field.type, field.memory, name.c_str()));
  }
  return results;
}

}  // namespace kith
