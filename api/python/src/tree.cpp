#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/bindings/box.hpp"
#include "api/bindings/python_queries.hpp"
#include "convert.hpp"

namespace kith::python {
namespace {

using bindings::NamedArrays;

struct BoundTree {
  Context context;
  Tree tree;
};

/// Asks a `kith._arguments.Arguments` for each value, which that converts or refuses.
class PythonArguments final : public bindings::Arguments {
 public:
  PythonArguments(nb::handle given, Context& context) : given_(given), context_(context) {
    for (const nb::handle name : given.attr("values")) unread.insert(nb::cast<std::string>(name));
  }

  bool flag(const std::string& name) override { return get<bool>("flag", name); }
  std::int64_t integer(const std::string& name) override { return get<std::int64_t>("integer", name); }
  double real(const std::string& name) override { return get<double>("real", name); }
  std::vector<double> reals(const std::string& name) override { return get<std::vector<double>>("reals", name); }
  std::string text(const std::string& name) override { return get<std::string>("text", name); }
  Field field(const std::string& name) override { return views_.field(given_.attr("field")(name)); }

  int choice(const std::string& name, std::span<const char* const> choices) override {
    return nb::cast<int>(given_.attr("choice")(name, std::vector<std::string>(choices.begin(), choices.end())));
  }

  std::optional<Points> points(const std::string& name) override {
    const nb::object array = given_.attr("points")(name);
    return array.is_none() ? std::nullopt : std::optional(views_.points(array));
  }

  std::vector<Field> fields(const std::string& name) override {
    std::vector<Field> all;
    for (const nb::object arrays = given_.attr("fields")(name); const nb::handle array : arrays) {
      all.push_back(views_.field(array));
    }
    return all;
  }

  /// Batches that were computed in other memory than the caller's kind of array lives in are copied there.
  bindings::BatchReceiver callback(const std::string& name) override {
    const Memory memory = given_.attr("kind").attr("gpu").is_none() ? Memory::host : Memory::device;
    return [this, name, memory](NamedArrays arrays) {
      for (auto& entry : arrays) {
        if (entry.second.memory() != memory) entry.second = context_.copy(entry.second, memory);
      }
      withGil("the batch callback", [&] { given_.attr("values")[name.c_str()](given_, toDict(arrays)); });
    };
  }

 private:
  template <class T>
  T get(const char* conversion, const std::string& name) const {
    return nb::cast<T>(given_.attr("plain")(conversion, name));
  }

  nb::handle given_;
  Context& context_;
  Views views_;
};

/// Runs `read`, which takes arguments from Python on this rank alone.
template <class Read>
auto readArguments(const Read& read) {
  try {
    return orSleepAtExit(read);
  } catch (const Error& error) {
    throw nb::value_error(error.what());  // An `Error` would be taken for one that all ranks know of.
  }
}

/// Reads the arguments with the GIL, runs the query without it, and gives what `finish` makes of its arrays.
nb::object query(BoundTree& self, const std::string& name, nb::handle arguments, nb::handle finish) {
  PythonArguments given(arguments, self.context);
  const bindings::Call call = readArguments([&] { return bindings::prepareForPython(name, given); });
  orSleepAtExit([&] { arguments.attr("compare_ranks")(); });
  nb::object result;
  collective(self.context, [&] {
    const NamedArrays arrays = call(self.tree);
    withGil("making the result", [&] { result = finish(toDict(arrays)); });
    return true;
  });
  return result;
}

/// Asks for each argument, as `query` does, and runs nothing.
void askForArguments(BoundTree& self, const std::string& name, nb::handle arguments) {
  PythonArguments given(arguments, self.context);
  readArguments([&] { return bindings::prepareQuery(name, given); });
}

/// Calls `ready` when the arguments have been read. Any failure after that is one that all ranks know of.
void construct(BoundTree* self, const Context& context, nb::handle ready, const nb::kwargs& given) {
  Views views;
  const Points points = views.points(given["points"]);
  const auto box = keyword<std::vector<double>>(given, "box");
  const TreeOptions options{readArguments([&] { return bindings::boxOf(box, points.dimensions); }),
                            views.field(given["ids"])};
  orSleepAtExit(ready);
  std::optional<Tree> tree;
  withoutGil([&] { tree.emplace(context, points, options); });
  new (self) BoundTree{context, *tree};
}

/// A copy of the tree with new positions. `ready` is as above.
BoundTree updated(BoundTree tree, nb::handle positions, nb::handle ready) {
  Views views;
  const Points points = views.points(positions);
  orSleepAtExit(ready);
  withoutGil([&] { tree.tree.update(points); });
  return tree;
}

}  // namespace

void bindTree(nb::module_& module) {
  nb::class_<BoundTree>(module, "Tree")
      .def("__init__", construct)
      .def_prop_ro("size", [](const BoundTree& self) { return self.tree.size(); })
      .def_prop_ro("owned_size", [](const BoundTree& self) { return self.tree.ownedSize(); })
      .def_prop_ro("dimensions", [](const BoundTree& self) { return self.tree.dimensions(); })
      .def_prop_ro("dtype", [](const BoundTree& self) { return nameOf(self.tree.type()); })
      .def_prop_ro("on_gpu", [](const BoundTree& self) { return self.tree.device() == Backend::gpu; })
      .def_prop_ro("transport", [](const BoundTree& self) { return self.tree.transport(); })
      .def("updated", updated)
      .def("ask_for_arguments", askForArguments)
      .def("query", query);
}

}  // namespace kith::python
