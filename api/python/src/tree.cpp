#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/box.hpp"
#include "convert.hpp"

namespace kith::python {
namespace {

using bindings::named;
using bindings::NamedArrays;

struct BoundTree {
  Context context;
  Tree tree;
};

KnnOptions knnOptions(Arguments& given) {
  KnnOptions options{.k = given.get<std::int64_t>("k"),
                     .queries = given.optionalPoints(given["queries"]),
                     .exclude_self = given.get<bool>("exclude_self"),
                     .query_ids = given.field(given["query_ids"]),
                     .max_distance = given.get<double>("max_distance"),
                     .kth_only = given.get<bool>("kth_only"),
                     .index_type = given.get<bool>("narrow") ? Scalar::int32 : Scalar::int64,
                     .tree_order = given.get<bool>("tree_order")};
  for (const nb::handle attribute : given["attributes"]) options.attributes.push_back(given.field(attribute));
  return options;
}

FofOptions fofOptions(Arguments& given) { return {.link_length = given.get<double>("link_length")}; }

RadiusOptions radiusOptions(Arguments& given) {
  return {.radius = given.get<double>("radius"),
          .radii = given.field(given["radii"]),
          .queries = given.optionalPoints(given["queries"]),
          .exclude_self = given.get<bool>("exclude_self"),
          .query_ids = given.field(given["query_ids"])};
}

DensityOptions densityOptions(Arguments& given) {
  return {.k = given.get<std::int64_t>("k"),
          .kernel = static_cast<SphKernel>(given.get<int>("kernel")),
          .masses = given.field(given["masses"]),
          .field = given.field(given["field"]),
          .queries = given.optionalPoints(given["queries"])};
}

PairOptions pairOptions(Arguments& given) {
  return {.edges = given.get<std::vector<double>>("edges"),
          .others = given.optionalPoints(given["others"]),
          .weights = given.field(given["weights"]),
          .other_weights = given.field(given["other_weights"])};
}

ParticleFields particleFields(Arguments& given, nb::handle fields) {
  return {.masses = given.field(fields["masses"]),
          .velocities = given.field(fields["velocities"]),
          .ids = given.field(fields["ids"]),
          .types = given.field(fields["types"]),
          .potentials = given.field(fields["potentials"]),
          .values = given.field(fields["values"])};
}

std::optional<Particles> optionalParticles(Arguments& given, nb::handle particles) {
  if (particles.is_none()) return std::nullopt;
  return Particles{given.points(particles["positions"]), particleFields(given, particles)};
}

CatalogueOptions catalogueOptions(Arguments& given) {
  return {.link_length = given.get<double>("link_length"),
          .min_members = given.get<std::int64_t>("min_members"),
          .fields = particleFields(given, given["fields"]),
          .type_count = given.get<int>("type_count"),
          .attached = optionalParticles(given, given["attached"]),
          .attach_rule = static_cast<AttachRule>(given.get<int>("attach_rule")),
          .overdensities = given.get<std::vector<double>>("overdensities"),
          .background = optionalParticles(given, given["background"]),
          .observer = given.get<std::vector<double>>("observer"),
          .densest = given.get<bool>("densest"),
          .members = given.get<bool>("members")};
}

/// A method that reads its options with the GIL, and runs `run` on them without it.
template <class Options, class Run>
auto query(Options (*read)(Arguments&), Run run) {
  return [read, run](const BoundTree& self, const nb::kwargs& keywords) {
    Arguments given(keywords);
    const Options options = read(given);
    return toDict(collective(self.context, [&]() -> NamedArrays { return run(self.tree, options); }));
  };
}

void construct(BoundTree* self, const Context& context, const nb::kwargs& keywords) {
  Arguments given(keywords);
  const Points points = given.points(given["points"]);
  const Field ids = given.field(given["ids"]);
  const auto box = given.get<std::vector<double>>("box");
  const Tree tree =
      collective(context, [&] { return Tree(context, points, {bindings::boxOf(box, points.dimensions), ids}); });
  new (self) BoundTree{context, tree};
}

/// Batches that were computed in other memory than the caller's kind of array lives in are copied there.
void knnBatches(BoundTree& self, const nb::callable& callback, bool onDevice, const nb::kwargs& keywords) {
  Arguments given(keywords);
  const KnnOptions options = knnOptions(given);
  const Memory memory = onDevice ? Memory::device : Memory::host;
  const auto receive = [&](const Neighbours& rows) {
    NamedArrays arrays = named(rows);
    for (auto& [name, array] : arrays) {
      if (array.memory() != memory) array = self.context.copy(array, memory);
    }
    const nb::gil_scoped_acquire acquired;
    const nb::object failure = callback(toDict(arrays));
    if (!failure.is_none()) throw Error(ErrorCode::internal, nb::cast<std::string>(failure));
  };
  collective(self.context, [&] { self.tree.knnBatches(options, receive); });
}

}  // namespace

void bindTree(nb::module_& module) {
  nb::class_<BoundTree>(module, "Tree")
      .def("__init__", construct)
      .def_prop_ro("size", [](const BoundTree& self) { return self.tree.size(); })
      .def_prop_ro("dimensions", [](const BoundTree& self) { return self.tree.dimensions(); })
      .def_prop_ro("dtype", [](const BoundTree& self) { return nameOf(self.tree.type()); })
      .def_prop_ro("on_gpu", [](const BoundTree& self) { return self.tree.device() == Backend::gpu; })
      .def_prop_ro("transport", [](const BoundTree& self) { return self.tree.transport(); })
      .def("knn", query(knnOptions, [](const Tree& tree, const auto& options) { return named(tree.knn(options)); }))
      .def("knn_batches", knnBatches)
      .def("fof", query(fofOptions, [](const Tree& tree,
                                       const auto& options) { return NamedArrays{{"labels", tree.fof(options)}}; }))
      .def("catalogue", query(catalogueOptions,
                              [](const Tree& tree, const auto& options) { return named(tree.catalogue(options)); }))
      .def("radius_counts", query(radiusOptions,
                                  [](const Tree& tree, const auto& options) {
                                    return NamedArrays{{"counts", tree.radiusCounts(options)}};
                                  }))
      .def("radius_search", query(radiusOptions, [](const Tree& tree,
                                                    const auto& options) { return named(tree.radiusSearch(options)); }))
      .def("density",
           query(densityOptions, [](const Tree& tree, const auto& options) { return named(tree.density(options)); }))
      .def("pairs",
           query(pairOptions, [](const Tree& tree, const auto& options) { return named(tree.pairs(options)); }));
}

}  // namespace kith::python
