// Building a tree. Its queries are in queries.cpp.
#include <algorithm>

#include "api/src/tree_state.hpp"

namespace kith {

KITH_MEMBERS(TreeOptions, box, ids)

Tree::Tree(const Context& context, const Points& points, const TreeOptions& options) {
  state_ = context.state_->comm.underGuard([&] {
    auto state = std::make_shared<State>();
    state->context = context.state_;
    PointKind kind;
    std::tie(kind, state->runtime) = context.state_->admit(points);
    const Runtime& runtime = *state->runtime;
    state->serial = context.state_->treesBegun;
    state->facts = {.kind = kind, .given = points.count};
    TreeOptions used = options;  // Ranks need not agree on the axes that the points lack.
    std::fill(used.box.lengths.begin() + kind.dimensions, used.box.lengths.end(), 0);
    std::tie(state->tree, state->facts) = state->call("tree", used, [&](const TreeOptions& agreed) {
#if KITH_HAS_CUDA
      if (runtime.device.memory() == Memory::device) return gpu::buildAnyTree(runtime, points, agreed, kind);
#endif
      return cpu::buildAnyTree(runtime, points, agreed, kind);
    });
    return state;
  });
}

std::int64_t Tree::size() const { return state_->facts.total; }
std::int64_t Tree::localSize() const { return state_->facts.given; }
int Tree::dimensions() const { return state_->facts.kind.dimensions; }
Scalar Tree::type() const { return state_->facts.kind.type; }
Backend Tree::device() const { return state_->runtime->device.memory() == Memory::host ? Backend::cpu : Backend::gpu; }
std::string Tree::transport() const { return state_->runtime->transport.name(); }

}  // namespace kith
