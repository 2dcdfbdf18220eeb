// Any query as an XLA custom call, on XLA's own buffers. kith/_jax/primitive.py calls it.
#include <algorithm>
#include <atomic>
#include <cfenv>
#include <utility>

#include "../convert.hpp"
#include "api/bindings/box.hpp"
#include "api/bindings/memory.hpp"
#include "frame.hpp"
#include "ranks.hpp"

namespace kith::python::xla {
namespace {

std::atomic<int> declaredMinorVersion = 1;

/// XLA's threads flush denormal numbers to zero, which would change Kith's results.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

/// JAX will cut 64-bit integers to 32 bits. Those on a device are indices and counts of points, or lie within a
/// capacity, so only those on the host need be read.
void requireNarrow(const Tree& tree, std::string_view name, const Array& values) {
  if (values.type() != Scalar::int64) return;
  const auto fits = [](std::int64_t value) { return std::in_range<std::int32_t>(value); };
  require(
      values.memory() == Memory::host ? std::ranges::all_of(values.as<const std::int64_t>(), fits) : fits(tree.size()),
      "the {} need 64-bit integers; call jax.config.update('jax_enable_x64', True)", name);
}

void store(const Frame& frame, const Context& context, const Tree& tree, const bindings::NamedArrays& arrays) {
  for (const auto& [name, room, fill] : frame.results()) {
    const auto found = std::ranges::find(arrays, name, &bindings::NamedArrays::value_type::first);
    if (found == arrays.end() || found->second.type() != room.type() || found->second.columns() != room.columns()) {
      fail(ErrorCode::internal, "the result '{}' does not have the form that it was traced with", name);
    }
    const Array& values = found->second;
    require(values.rows() <= room.rows(), "the capacity is too small: '{}' has {} rows{}, but there is room for {}",
            name, values.rows(), context.ranks() > 1 ? fmt::format(" on rank {}", context.rank()) : "", room.rows());
    if (frame.integer("narrow") != 0) requireNarrow(tree, name, values);
    bindings::storePadded(context, values, room, fill);
  }
}

/// One call, with what XLA says of where it runs.
class Invocation {
 public:
  Invocation(const CallFrame& call, Memory memory, void* stream)
      : call_(call), frame_(call, memory), memory_(memory), stream_(stream) {}

  void run() {
    const auto comm = static_cast<int>(frame_.integer("comm"));
    const auto shards = static_cast<int>(frame_.integer("shards"));
    if (comm < 0 && shards <= 1) return runAt(stationOfStream(stream_), {});

    // Ranks work on streams of their own. They may start, since this copy has waited for XLA's.
    const Array place = onHost(frame_.place());
    const int group = place.as<const int>()[0];
    const int rank = place.as<const int>()[1];
    if (comm >= 0) return runAt(stationOfProcess(comm, memory_), shards > 0 ? std::optional(rank) : std::nullopt);
    runAt(*stationOfShard({runId(), group, rank, shards, memory_}), rank);
  }

 private:
  Array onHost(const Array& array) const {
    return memory_ == Memory::host ? array : stationOfStream(stream_).download(array);
  }

  std::int64_t runId() const {
    GetRunIdArguments arguments{{sizeof arguments}, call_.execution, 0};
    if (call_.api->header.size < sizeof(Api) || call_.api->get_run_id(&arguments) != nullptr) {
      fail(ErrorCode::unavailable, "axis_name needs a later version of JAX");
    }
    return arguments.run;
  }

  void runAt(Station& station, std::optional<int> shard) {
    const Array counts = frame_.integer("padded") != 0 ? onHost(frame_.counts()) : Array{};
    bindings::Call query;
    const auto read = [&](const Context& context) -> TreeSource {
      require(shard.value_or(context.rank()) == context.rank(),
              "shard {} is on rank {} of comm; order the mesh's devices as comm orders its ranks", shard.value_or(0),
              context.rank());
      if (counts) frame_.keepLiveRows(counts);
      FrameArguments given(frame_);
      query = bindings::prepareQuery(frame_.text("query"), given);
      const Array points = frame_.input("tree.points");
      const std::span<const double> box = frame_.reals("box");
      return {points, frame_.input("tree.ids"),
              bindings::boxOf({box.begin(), box.end()}, static_cast<int>(points.columns()))};
    };
    station.run(read, static_cast<Keeping>(frame_.integer("keeping")),
                [&](const Context& context, const Tree& tree) { store(frame_, context, tree, query(tree)); });
  }

  const CallFrame& call_;
  Frame frame_;
  Memory memory_;
  void* stream_;
};

Error* report(const CallFrame& call, Status status, const char* message) {
  CreateErrorArguments arguments{{sizeof arguments}, message, status};
  return call.api->create_error(&arguments);
}

template <Memory Where>
Error* handler(CallFrame* call) noexcept {
  if (Extension* asked = call->header.extension; asked != nullptr && asked->type == kMetadataExtension) {
    Metadata& metadata = *reinterpret_cast<MetadataExtension*>(asked)->metadata;
    metadata.version = {{sizeof(Version)}, 0, declaredMinorVersion};
    metadata.traits = 0;  // Kith waits for its stream, so a call cannot be recorded in a CUDA graph.
    return nullptr;
  }
  GetStreamArguments stream{{sizeof stream}, call->execution, nullptr};
  if (Where == Memory::device) {
    if (Error* error = call->api->get_stream(&stream)) return error;
  }
  try {
    const DefaultArithmetic arithmetic;
    Invocation(*call, Where, stream.stream).run();
    return nullptr;
  } catch (const kith::Error& error) {
    const auto status = error.code() == ErrorCode::invalid_argument ? Status::invalid_argument
                        : error.code() == ErrorCode::out_of_memory  ? Status::resource_exhausted
                                                                    : Status::internal;
    return report(*call, status, error.what());
  } catch (const std::exception& error) {
    return report(*call, Status::internal, error.what());
  }
}

/// The handler will declare version 0.`minorVersion` of XLA's interface.
nb::capsule handlerFor(bool onGpu, int minorVersion) {
  declaredMinorVersion = minorVersion;
  Handler* const chosen = onGpu ? handler<Memory::device> : handler<Memory::host>;
  return {reinterpret_cast<void*>(chosen)};
}

}  // namespace
}  // namespace kith::python::xla

void kith::python::bindXla(nb::module_& module) {
  module.def("xla_handler", xla::handlerFor);
  module.def("xla_trees_built", xla::Station::treesBuilt);
  module.def("release_xla_memory", [] { withoutGil(xla::releaseMemory); });
}
