#include "api/c/structs.hpp"

#include <utility>

namespace kith::c {
namespace {

using bindings::toInt;

static_assert(KITH_MAX_DIMENSIONS == max_dimensions && KITH_INT64 == static_cast<int>(Scalar::int64) &&
              KITH_UINT16 == static_cast<int>(Scalar::uint16) &&
              KITH_ERROR_INTERNAL == static_cast<int>(ErrorCode::internal));

template <class Enum>
Enum choice(std::int64_t value, Enum last, const char* name) {
  require(value >= 0 && value <= static_cast<int>(last), "{} is not a valid {}", value, name);
  return static_cast<Enum>(value);
}

Memory toMemory(std::int64_t memory) { return choice(memory, Memory::device, "kind of memory"); }

}  // namespace

Scalar toScalar(std::int64_t type) { return choice(type, Scalar::uint16, "type"); }

Comm commOf(const kith_context_options& options) {
  const std::int64_t handle = options.comm;
  if (options.thread_ranks != nullptr) {
    require(handle == KITH_NO_COMM, "give a context either comm or thread_ranks, not both");
    return options.thread_ranks->ranks[toInt(options.rank, "rank")];
  }
  if (handle == KITH_NO_COMM) return {};
  require(std::in_range<int>(handle), "comm is not a communicator's integer handle; pass MPI_Comm_c2f(comm)");
  return Comm::fromFortran(static_cast<int>(handle));
}

Points toCpp(const kith_points& points) {
  Points result{.count = points.count,
                .dimensions = toInt(points.dimensions, "the number of dimensions"),
                .type = toScalar(points.type),
                .memory = toMemory(points.memory)};
  std::ranges::copy(points.axes, result.axes.begin());
  std::ranges::copy(points.strides, result.strides.begin());
  return result;
}

std::optional<Points> optionalPoints(const kith_points& points) {
  if (points.dimensions == 0 && points.count == 0) return std::nullopt;
  return toCpp(points);
}

Field toCpp(const kith_field& field) {
  require(field.width != 0 || field.data == nullptr, "a field has data but a width of 0");
  return {.data = field.data,
          .count = field.count,
          .width = toInt(field.width, "a field's width"),
          .stride = field.stride,
          .type = toScalar(field.type),
          .memory = toMemory(field.memory)};
}

Array toCpp(const kith_array& array) {
  require(array.rows >= 0 && array.columns >= 0, "an array for a result has a negative size");
  require(array.columns != 0 || array.data == nullptr, "an array for a result has data but no columns");
  const std::shared_ptr<void> borrowed(std::shared_ptr<void>(), array.data);
  return {borrowed, array.rows, array.columns, toScalar(array.type), toMemory(array.memory)};
}

ContextOptions toCpp(const kith_context_options& options) {
  ContextOptions result{.comm = commOf(options),
                        .device = choice(options.device, Backend::gpu, "back end"),
                        .gpu = toInt(options.gpu, "gpu"),
                        .stream = options.stream,
                        .threads = toInt(options.threads, "threads"),
                        .memory_limit = options.memory_limit,
                        .timeout = options.timeout};
  require((options.allocate == nullptr) == (options.deallocate == nullptr), "allocate and deallocate go together");
  if (options.allocate != nullptr) {
    result.allocator.allocate = [options](std::size_t bytes, Memory memory, void* stream) {
      return options.allocate(options.user, bytes, static_cast<std::int64_t>(memory), stream);
    };
    result.allocator.deallocate = [options](void* block, std::size_t bytes, Memory memory, void* stream) {
      options.deallocate(options.user, block, bytes, static_cast<std::int64_t>(memory), stream);
    };
  }
  if (options.on_notice != nullptr) {
    result.on_notice = [options](std::string_view text) { options.on_notice(options.user, std::string(text).c_str()); };
  }
  if (options.on_progress != nullptr) {
    result.on_progress = [options](std::string_view phase, double done) {
      options.on_progress(options.user, std::string(phase).c_str(), done);
    };
  }
  return result;
}

}  // namespace kith::c
