#include "domain/engine.hpp"

#include "domain/catalogue/catalogue.hpp"
#include "domain/fof/groups.hpp"
#include "domain/knn/neighbours.hpp"
#include "domain/range/pairs.hpp"
#include "domain/range/radius.hpp"

namespace kith::KITH_BACKEND {
namespace {

template <class Real>
class ForestEngine final : public Engine {
 public:
  ForestEngine(const Runtime& runtime, const Points& points, const TreeOptions& options, PointKind kind)
      : forest_(runtime, points, options, kind) {}

  const TreeFacts& facts() const override { return forest_.facts; }

  Neighbours knn(const KnnOptions& options, const Neighbours& into) const override {
    return findNeighbours(forest_, options, into);
  }

  void knnBatches(const KnnOptions& options, const BatchCallback& callback) const override {
    streamNeighbours(forest_, options, callback);
  }

  Array fof(const FofOptions& options, const Array& into) const override { return labelGroups(forest_, options, into); }

  Catalogue catalogue(const CatalogueOptions& options) const override { return makeCatalogue(forest_, options); }

  Array radiusCounts(const RadiusOptions& options, const Array& into) const override {
    return countWithin(forest_, options, into);
  }

  NeighbourLists radiusSearch(const RadiusOptions& options) const override { return listWithin(forest_, options); }

  Densities density(const DensityOptions& options, const Densities& into) const override {
    return estimateDensities(forest_, options, into);
  }

  PairCounts pairs(const PairOptions& options) const override { return countPairs(forest_, options); }

 private:
  Forest<Real> forest_;
};

}  // namespace

std::unique_ptr<Engine> buildEngine(const Runtime& runtime, const Points& points, const TreeOptions& options,
                                    PointKind kind) {
  if (kind.type == Scalar::float32) return std::make_unique<ForestEngine<float>>(runtime, points, options, kind);
  return std::make_unique<ForestEngine<double>>(runtime, points, options, kind);
}

}  // namespace kith::KITH_BACKEND
