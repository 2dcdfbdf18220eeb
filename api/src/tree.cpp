#include "kith/tree.hpp"

#include "api/src/context_state.hpp"
#include "domain/engine.hpp"

namespace kith {

struct Tree::State {
  std::shared_ptr<Context::State> context;
  const Runtime* runtime = nullptr;
  std::unique_ptr<Engine> engine;

  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    const auto active = runtime != nullptr ? runtime->device.activate() : nullptr;
    engine.reset();
  }

  /// Runs `work` on the tree's device, to its end, and on all ranks or none.
  template <class Work>
  auto call(Work work) const {
    const auto active = runtime->device.activate();
    return context->comm.guard([&] {
      const auto reusing = runtime->host.keepFreedBlocks();
      auto result = work();
      runtime->device.synchronize();
      return result;
    });
  }
};

Tree::Tree(const Context& context, const Points& points, const TreeOptions& options) {
  state_ = context.state_->comm.guard([&] {
    auto state = std::make_shared<State>();
    state->context = context.state_;
    const PointKind kind = checkPoints(context.state_->comm, points, "points");
    const Runtime& runtime = *(state->runtime = &context.state_->runtimeFor(points));
    state->engine = state->call([&] {
#if KITH_HAS_CUDA
      if (runtime.device.memory() == Memory::device) return gpu::buildEngine(runtime, points, options, kind);
#endif
      return cpu::buildEngine(runtime, points, options, kind);
    });
    return state;
  });
}

std::int64_t Tree::size() const { return state_->engine->facts().total; }
std::int64_t Tree::localSize() const { return state_->engine->facts().given; }
int Tree::dimensions() const { return state_->engine->facts().kind.dimensions; }
Scalar Tree::type() const { return state_->engine->facts().kind.type; }
Backend Tree::device() const { return state_->runtime->device.memory() == Memory::host ? Backend::cpu : Backend::gpu; }
std::string Tree::transport() const { return state_->runtime->transport.name(); }

Neighbours Tree::knn(const KnnOptions& options, const Neighbours& into) const {
  return state_->call([&] { return state_->engine->knn(options, into); });
}

void Tree::knnBatches(const KnnOptions& options, const BatchCallback& callback) const {
  state_->call([&] {
    if (!callback) throw Error(ErrorCode::invalid_argument, "the callback for the batches is empty");
    state_->engine->knnBatches(options, callback);
    return true;
  });
}

Array Tree::fof(const FofOptions& options, const Array& into) const {
  return state_->call([&] { return state_->engine->fof(options, into); });
}

Catalogue Tree::catalogue(const CatalogueOptions& options) const {
  return state_->call([&] { return state_->engine->catalogue(options); });
}

Array Tree::radiusCounts(const RadiusOptions& options, const Array& into) const {
  return state_->call([&] { return state_->engine->radiusCounts(options, into); });
}

NeighbourLists Tree::radiusSearch(const RadiusOptions& options) const {
  return state_->call([&] { return state_->engine->radiusSearch(options); });
}

Densities Tree::density(const DensityOptions& options, const Densities& into) const {
  return state_->call([&] { return state_->engine->density(options, into); });
}

PairCounts Tree::pairs(const PairOptions& options) const {
  return state_->call([&] { return state_->engine->pairs(options); });
}

}  // namespace kith
