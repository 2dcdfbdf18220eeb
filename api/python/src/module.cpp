// kith._core: what the Python package stands on. Its types are in kith/_core.pyi.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/bindings/query.hpp"
#include "api/bindings/statistics.hpp"
#include "convert.hpp"
#include "support/thread_team.hpp"

namespace kith {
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

void construct(Context* self, const Comm& comm, ContextOptions options) {
  options.comm = comm;
  withoutGil([&] { new (self) Context(options); });
}

/// Stands in for this rank's part in the collective call that the others are making, and fails it.
void failAllRanks(const Context& context, const std::string& message) {
  collective(context, [&]() -> bool { throw Error(ErrorCode::invalid_argument, message); });
}

void agree(const Context& context) {
  withoutGil([&] { bindings::communicatorOf(context).agree(); });
}

/// Gives the largest of each of the ranks' `maxima`.
std::vector<std::int64_t> requireSame(const Context& context, const std::string& settings,
                                      std::vector<std::int64_t> maxima) {
  comm::Communicator& comm = bindings::communicatorOf(context);
  withoutGil([&] {
    try {
      comm.requireSame(settings, {.maxima = maxima});
    } catch (...) {
      comm.shareFailure(std::current_exception());  // The ranks that disagree may be in a C++ call, whose guard votes.
    }
  });
  return maxima;
}

std::vector<std::string> gather(const Context& context, const std::string& text) {
  std::vector<std::string> texts;
  withoutGil([&] { texts = bindings::communicatorOf(context).allGather(text); });
  return texts;
}

void constructRanks(ThreadRanks* self, std::int64_t count) {
  new (self) ThreadRanks(bindings::toInt(count, "the number of ranks"));
}

}  // namespace
}  // namespace kith::python

NB_MODULE(_core, module) {
  using namespace kith;
  using namespace kith::python;

  nb::set_leak_warnings(false);  // A communicator keeps its default context until MPI ends, which is after Python does.
  nb::register_exception_translator(translate);
  module.attr("version") = KITH_VERSION;

  nb::class_<Comm>(module, "Comm").def(nb::init()).def_static("from_fortran", Comm::fromFortran);
  nb::class_<ThreadRanks>(module, "ThreadRanks")
      .def("__init__", constructRanks)
      .def("comm", &ThreadRanks::operator[], nb::keep_alive<0, 1>());
  nb::class_<ContextOptions>(module, "ContextOptions").def("__init__", constructOptions).def_static("for_control", [] {
    return ContextOptions{.device = Backend::cpu, .threads = 1};
  });
  nb::class_<Context>(module, "Context")
      .def("__init__", construct)
      .def_prop_ro("rank", &Context::rank)
      .def_prop_ro("ranks", &Context::ranks)
      .def_prop_rw(
          "timeout", [](const Context& self) { return bindings::communicatorOf(self).timeout(); },
          [](const Context& self, double seconds) { bindings::communicatorOf(self).setTimeout(seconds); })
      .def("statistics", [](const Context& self) { return membersAsDict(self.statistics()); })
      .def("reset_statistics", &Context::resetStatistics)
      .def("release_memory", [](Context& self) { withoutGil([&] { self.releaseMemory(); }); })
      .def("agree", agree)
      .def("gather", gather)
      .def("require_same", requireSame)
      .def("fail", failAllRanks);
  bindArray(module);
  bindTree(module);
  bindContainers(module);
  bindLinkage(module);
  bindRead(module);
  bindHaloes(module);
  bindXla(module);

  module.def("build_info", [] { return membersAsDict(buildInfo()); });
  module.def("dismiss_threads", dismissThreads);
}
