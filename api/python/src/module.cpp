// kith._core: what the Python package stands on. Its types are in kith/_core.pyi.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "convert.hpp"
#include "support/thread_team.hpp"

namespace kith {
KITH_MEMBERS(Statistics, seconds, peak_bytes, bytes_sent, exchanges, owned_points, halo_points, collectives, messages,
             control_bytes, seconds_waiting)
KITH_MEMBERS(BuildInfo, version, cuda, gpu_architectures, mpi, cpu_vectors)
}  // namespace kith

namespace kith::python {
namespace {

template <HasMembers Struct>
nb::dict membersAsDict(const Struct& values) {
  nb::dict result;
  forEachMember<Struct>([&](const char* name, auto of) { result[name] = of(values); });
  return result;
}

nb::handle exceptionFor(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return PyExc_ValueError;
    case ErrorCode::out_of_memory:
      return PyExc_MemoryError;
    case ErrorCode::io:
      return PyExc_OSError;
    default:
      return PyExc_RuntimeError;
  }
}

/// Messages quote files and their names, which need not be UTF-8.
nb::object decode(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::handle type = exceptionFor(error.code());
    const nb::object exception = type(decode(error.what()));
    markAsShared(exception);
    PyErr_SetObject(type.ptr(), exception.ptr());
  }
}

void logNotice(std::string_view message) {
  withGil("logging", [&] {
    nb::module_::import_("logging").attr("getLogger")("kith").attr("warning")("%s", decode(std::string(message)));
  });
}

void constructOptions(ContextOptions* self, const nb::kwargs& given) {
  new (self) ContextOptions{.device = static_cast<Backend>(keyword<int>(given, "device")),
                            .gpu = keyword<int>(given, "gpu"),
                            .stream = reinterpret_cast<void*>(keyword<std::uintptr_t>(given, "stream")),
                            .threads = keyword<int>(given, "threads"),
                            .memory_limit = keyword<std::size_t>(given, "memory_limit"),
                            .timeout = keyword<double>(given, "timeout"),
                            .on_notice = logNotice};
}

void construct(Context* self, std::optional<int> comm, ContextOptions options) {
  if (comm) options.comm = Comm::fromFortran(*comm);
  withoutGil([&] { new (self) Context(options); });
}

/// Stands in for this rank's part in the collective call that the others are making, and fails it.
void failAllRanks(const Context& context, const std::string& message) {
  collective(context, [&]() -> bool { throw Error(ErrorCode::invalid_argument, message); });
}

/// The largest of each of the ranks' values. With none, this only learns whether a rank has failed.
std::vector<std::int64_t> largestOverRanks(const Context& context, std::vector<std::int64_t> values) {
  withoutGil([&] { bindings::communicatorOf(context).allReduce(values, comm::Reduction::max); });
  return values;
}

void requireSame(const Context& context, const std::string& settings) {
  withoutGil([&] { bindings::communicatorOf(context).requireSame(settings); });
}

}  // namespace
}  // namespace kith::python

NB_MODULE(_core, module) {
  using namespace kith;
  using namespace kith::python;

  nb::set_leak_warnings(false);  // A communicator keeps its default context until MPI ends, which is after Python does.
  nb::register_exception_translator(translate);
  module.attr("version") = KITH_VERSION;

  nb::class_<ContextOptions>(module, "ContextOptions").def("__init__", constructOptions).def_static("for_control", [] {
    return ContextOptions{.device = Backend::cpu, .threads = 1};
  });
  nb::class_<Context>(module, "Context")
      .def("__init__", construct, nb::arg().none(), nb::arg())
      .def_prop_ro("ranks", &Context::ranks)
      .def("statistics", [](const Context& self) { return membersAsDict(self.statistics()); })
      .def("reset_statistics", &Context::resetStatistics)
      .def("release_memory", [](Context& self) { withoutGil([&] { self.releaseMemory(); }); })
      .def("largest", largestOverRanks)
      .def("require_same", requireSame)
      .def("fail", failAllRanks);
  bindArray(module);
  bindTree(module);
  bindRead(module);
  bindXla(module);

  module.def("build_info", [] { return membersAsDict(buildInfo()); });
  module.def("dismiss_threads", dismissThreads);
}
