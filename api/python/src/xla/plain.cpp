// Plain kNN and FoF on one rank as XLA custom calls, on XLA's own buffers and stream. kith/_jax/plain.py calls them.
#include <nanobind/stl/string_view.h>

#include <atomic>
#include <cfenv>
#include <map>
#include <mutex>
#include <span>

#include "../convert.hpp"
#include "abi.hpp"
#include "api/bindings/box.hpp"

namespace kith::python {
namespace {

std::atomic<int> declaredMinorVersion = 1;

/// Contexts that no handler is using, by stream (null on the CPU). Never destroyed: at exit, the streams may be gone.
struct IdleContexts {
  std::mutex mutex;
  std::multimap<void*, Context> byStream;
};

IdleContexts& idleContexts() {
  static auto* const idle = new IdleContexts;
  return *idle;
}

/// A context for the length of one call. XLA calls from many threads, so none can have its own.
class Lease {
 public:
  explicit Lease(void* stream) {
    const std::scoped_lock lock(idle_.mutex);
    auto found = idle_.byStream.find(stream);
    if (found == idle_.byStream.end()) {
      const Backend device = stream == nullptr ? Backend::cpu : Backend::automatic;
      found = idle_.byStream.emplace(stream, Context({.device = device, .stream = stream}));
    }
    entry_ = idle_.byStream.extract(found);
  }

  ~Lease() {
    const std::scoped_lock lock(idle_.mutex);
    idle_.byStream.insert(std::move(entry_));
  }

  const Context& context() const { return entry_.mapped(); }

 private:
  IdleContexts& idle_ = idleContexts();
  decltype(IdleContexts::byStream)::node_type entry_;
};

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

/// One call's buffers and attributes, in Kith's terms.
struct Call {
  const xla::CallFrame& frame;
  Memory memory;

  /// Every attribute is an array of float64.
  std::span<const double> numbers(std::string_view name) const {
    const xla::Attributes& all = frame.attributes;
    for (std::int64_t i = 0; i < all.count; ++i) {
      if (std::string_view(all.names[i]->data, all.names[i]->length) != name) continue;
      const auto& array = *static_cast<const xla::ArrayAttribute*>(all.items[i]);
      if (array.type != xla::DataType::f64) break;
      return {static_cast<const double*>(array.data), array.count};
    }
    fail(ErrorCode::internal, "XLA passed no float64 attribute '{}'", name);
  }

  double number(std::string_view name) const { return numbers(name).front(); }

  Points points(int argument) const {
    const xla::Buffer& buffer = *frame.arguments.items[argument];
    const auto dimensions = static_cast<int>(buffer.shape[1]);
    return buffer.type == xla::DataType::f32
               ? Points::interleaved(static_cast<const float*>(buffer.data), buffer.shape[0], dimensions, memory)
               : Points::interleaved(static_cast<const double*>(buffer.data), buffer.shape[0], dimensions, memory);
  }

  /// A two-dimensional result, taken as values of `type`.
  Array result(int index, Scalar type, std::int64_t columns) const {
    const xla::Buffer& buffer = *frame.results.items[index];
    return {std::shared_ptr<void>(std::shared_ptr<void>(), buffer.data), buffer.shape[0], columns, type, memory};
  }
};

void knn(const Call& call, const Tree& tree) {
  const xla::Buffer& indices = *call.frame.results.items[1];
  const KnnOptions options{.k = static_cast<std::int64_t>(call.number("k")),
                           .queries = call.frame.arguments.count > 1 ? std::optional(call.points(1)) : std::nullopt,
                           .exclude_self = call.number("exclude_self") != 0,
                           .max_distance = call.number("max_distance"),
                           .kth_only = call.number("kth_only") != 0,
                           .index_type = indices.type == xla::DataType::s32 ? Scalar::int32 : Scalar::int64};
  tree.knn(options, {.distances = call.result(0, tree.type(), indices.shape[1]),
                     .indices = call.result(1, options.index_type, indices.shape[1])});
}

void fof(const Call& call, const Tree& tree) {
  tree.fof({.link_length = call.number("link_length")}, call.result(0, Scalar::int64, 1));
}

xla::Error* report(const xla::CallFrame& frame, xla::Status status, const char* message) {
  xla::CreateErrorArguments arguments{{sizeof arguments}, message, status};
  return frame.api->create_error(&arguments);
}

template <void (*Query)(const Call&, const Tree&), Memory Where>
xla::Error* handler(xla::CallFrame* frame) noexcept {
  if (xla::Extension* asked = frame->header.extension; asked != nullptr && asked->type == xla::kMetadataExtension) {
    xla::Metadata& metadata = *reinterpret_cast<xla::MetadataExtension*>(asked)->metadata;
    metadata.version = {{sizeof(xla::Version)}, 0, declaredMinorVersion};
    metadata.traits = 0;  // Kith waits for its stream, so a call cannot be recorded in a CUDA graph.
    return nullptr;
  }
  xla::GetStreamArguments stream{{sizeof stream}, frame->execution, nullptr};
  if (Where == Memory::device) {
    if (xla::Error* error = frame->api->get_stream(&stream)) return error;
  }
  try {
    const DefaultArithmetic arithmetic;
    const Lease lease(stream.stream);
    const Call call{*frame, Where};
    const Points points = call.points(0);
    const auto box = call.numbers("box");
    Query(call, Tree(lease.context(), points, {bindings::boxOf({box.begin(), box.end()}, points.dimensions)}));
    return nullptr;
  } catch (const Error& error) {
    const auto status = error.code() == ErrorCode::invalid_argument ? xla::Status::invalid_argument
                        : error.code() == ErrorCode::out_of_memory  ? xla::Status::resource_exhausted
                                                                    : xla::Status::internal;
    return report(*frame, status, error.what());
  } catch (const std::exception& error) {
    return report(*frame, xla::Status::internal, error.what());
  }
}

/// The handler for "knn" or "fof", which will declare version 0.`minorVersion` of XLA's interface.
nb::capsule xlaHandler(std::string_view query, bool onGpu, int minorVersion) {
  declaredMinorVersion = minorVersion;
  xla::Handler* const forKnn = onGpu ? handler<knn, Memory::device> : handler<knn, Memory::host>;
  xla::Handler* const forFof = onGpu ? handler<fof, Memory::device> : handler<fof, Memory::host>;
  return {reinterpret_cast<void*>(query == "knn" ? forKnn : forFof)};
}

void releaseIdleMemory() {
  IdleContexts& idle = idleContexts();
  const std::scoped_lock lock(idle.mutex);
  for (auto& [stream, context] : idle.byStream) context.releaseMemory();
}

}  // namespace

void bindPlainXla(nb::module_& module) {
  module.def("plain_xla_handler", xlaHandler);
  module.def("release_plain_xla_memory", [] { withoutGil(releaseIdleMemory); });
}

}  // namespace kith::python
