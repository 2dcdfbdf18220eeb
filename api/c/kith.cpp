// The C entry points that all queries share. No exception leaves them. Each query's own are in api/src/queries.cpp.
#include <array>
#include <cstdio>
#include <new>

#include "api/bindings/box.hpp"
#include "api/bindings/statistics.hpp"
#include "api/c/named_arguments.hpp"

using kith::bindings::communicatorOf;
using kith::bindings::NamedArrays;
using kith::c::readSized;
using kith::c::toCpp;
using kith::c::writeSized;

struct kith_context {
  kith::Context context;
};

struct kith_tree {
  kith::Context context;
  kith::Tree tree;
};

struct kith_result {
  NamedArrays arrays;
  /// Only for copying device arrays, so that a result in host memory does not hold on to a communicator.
  std::optional<kith::Context> context;
};

namespace {

/// Of fixed size, so that reporting a lack of memory needs none.
thread_local std::array<char, 2048> lastError;

kith_status failed(kith::ErrorCode code, const char* message) {
  std::snprintf(lastError.data(), lastError.size(), "%s", message);
  return static_cast<kith_status>(code);
}

template <class Work>
kith_status statusOf(Work work) noexcept {
  try {
    work();
    return KITH_SUCCESS;
  } catch (const kith::Error& error) {
    return failed(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return failed(kith::ErrorCode::out_of_memory, "out of host memory");
  } catch (const std::exception& error) {
    return failed(kith::ErrorCode::internal, error.what());
  } catch (...) {
    return failed(kith::ErrorCode::internal, "an unknown exception");
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  kith::require(pointer != nullptr, "{} is null", name);
  return *pointer;
}

kith_result resultOf(NamedArrays arrays, const kith::Context& context) {
  const bool onDevice =
      std::ranges::any_of(arrays, [](const auto& entry) { return entry.second.memory() == kith::Memory::device; });
  return {std::move(arrays), onDevice ? std::optional(context) : std::nullopt};
}

const kith::Array& find(const kith_result* result, const char* name) {
  std::string names;
  for (const auto& [key, array] : required(result, "the result").arrays) {
    if (key == &required(name, "the name")) return array;
    names += (names.empty() ? "" : ", ") + key;
  }
  kith::fail(kith::ErrorCode::invalid_argument, "this result has no array called '{}'; it has {}", name, names);
}

constexpr kith_context_options kContextDefaults{.comm = KITH_NO_COMM, .gpu = -1, .rank = -1};

}  // namespace

kith_status kith::c::run(const kith_tree* tree, kith_result** result, const bindings::Call& call) {
  if (result != nullptr) *result = nullptr;
  return statusOf([&] {
    auto made = communicatorOf(required(tree, "the tree").context).guard([&] {
      return std::make_unique<kith_result>(resultOf(call(tree->tree), tree->context));
    });
    if (result != nullptr) *result = made.release();
  });
}

kith::bindings::BatchReceiver kith::c::receiverOf(const kith_tree* tree, kith_batch_callback callback, void* user) {
  require(callback != nullptr, "the callback is null");
  return [=](NamedArrays rows) {
    const kith_result batch = resultOf(std::move(rows), tree->context);
    const int status = callback(user, &batch);
    if (status != 0) fail(ErrorCode::internal, "the batch callback returned {}", status);
  };
}

const char* kith_last_error() { return lastError.data(); }

const char* kith_version() { return KITH_VERSION; }

kith_points kith_points_strided(const void* first, int64_t count, int64_t stride, int64_t dimensions, int64_t type,
                                int64_t memory) {
  kith_points points{.count = count, .dimensions = dimensions, .type = type, .memory = memory};
  const auto step = kith::sizeOf(type == KITH_FLOAT32 ? kith::Scalar::float32 : kith::Scalar::float64);
  for (int axis = 0; axis < dimensions && axis < KITH_MAX_DIMENSIONS; ++axis) {
    points.axes[axis] = first != nullptr ? static_cast<const char*>(first) + axis * step : nullptr;
    points.strides[axis] = stride;
  }
  return points;
}

kith_status kith_result_get(const kith_result* result, const char* name, kith_array* array) {
  return statusOf([&] {
    required(array, "the array") = {};
    const kith::Array& found = find(result, name);
    *array = {found.data(), found.rows(), found.columns(), static_cast<int64_t>(found.type()),
              static_cast<int64_t>(found.memory())};
  });
}

kith_status kith_result_copy(const kith_result* result, const char* name, void* to, size_t bytes) {
  return statusOf([&] {
    kith::Array array = find(result, name);
    kith::require(bytes == array.bytes(), "'{}' has {} bytes, not {}", name, array.bytes(), bytes);
    if (bytes == 0) return;
    kith::require(to != nullptr, "the destination is null");
    if (array.memory() == kith::Memory::device) array = kith::Context(*result->context).copy(array, kith::Memory::host);
    std::memcpy(to, array.data(), bytes);
  });
}

void kith_result_destroy(kith_result* result) { delete result; }

kith_status kith_thread_ranks_create(int64_t count, kith_thread_ranks** ranks) {
  return statusOf([&] {
    required(ranks, "the place for the ranks") = nullptr;
    *ranks = new kith_thread_ranks{kith::ThreadRanks(kith::bindings::toInt(count, "the number of ranks"))};
  });
}

void kith_thread_ranks_destroy(kith_thread_ranks* ranks) { delete ranks; }

void kith_context_defaults(kith_context_options* options, size_t size) { writeSized(options, size, kContextDefaults); }

kith_status kith_context_create(const kith_context_options* options, kith_context** context) {
  if (context != nullptr) *context = nullptr;
  return statusOf([&] {
    const auto given = readSized(options, kContextDefaults);
    const auto parsed = kith::comm::Communicator(kith::c::commOf(given)).guard([&] {
      required(context, "the place for the context");
      return toCpp(given);
    });
    *context = new kith_context{kith::Context(parsed)};
  });
}

kith_status kith_context_release_memory(kith_context* context) {
  return statusOf([&] { required(context, "the context").context.releaseMemory(); });
}

kith_status kith_context_statistics(const kith_context* context, kith_statistics* statistics, size_t size) {
  return statusOf([&] {
    const kith::Statistics counted = required(context, "the context").context.statistics();
    kith_statistics numbers{};
    kith::forEachMember<kith::Statistics>([&](const char* /*name*/, auto of) {
      if constexpr (std::is_arithmetic_v<std::decay_t<decltype(of(counted))>>) of(numbers) = of(counted);
    });
    writeSized(&required(statistics, "the place for the statistics"), size, numbers);
  });
}

kith_status kith_context_phase_seconds(const kith_context* context, const char* phase, double* seconds) {
  return statusOf([&] {
    kith::Statistics counted = required(context, "the context").context.statistics();
    required(seconds, "the place for the seconds") = counted.seconds[&required(phase, "the phase")];
  });
}

kith_status kith_context_reset_statistics(kith_context* context) {
  return statusOf([&] { required(context, "the context").context.resetStatistics(); });
}

void kith_context_destroy(kith_context* context) { delete context; }

void kith_tree_defaults(kith_tree_options* options, size_t size) { writeSized(options, size, {}); }

kith_status kith_tree_create(kith_context* context, const kith_points* points, const kith_tree_options* options,
                             kith_tree** tree) {
  if (tree != nullptr) *tree = nullptr;
  return statusOf([&] {
    auto made = communicatorOf(required(context, "the context").context).guard([&] {
      required(tree, "the place for the tree");
      const kith::Points view = toCpp(required(points, "points"));
      const kith_tree_options given = readSized(options);
      const kith::Box box =
          kith::bindings::boxOf(kith::c::toVector(given.box, given.box_count, "box"), view.dimensions);
      const kith::Tree built(context->context, view, {box, toCpp(given.ids)});
      return std::make_unique<kith_tree>(kith_tree{context->context, built});
    });
    *tree = made.release();
  });
}

kith_status kith_tree_update(kith_tree* tree, const kith_points* points) {
  return statusOf([&] {
    kith::Tree moved = required(tree, "the tree").tree;  // The handle changes only once all ranks have succeeded.
    communicatorOf(tree->context).guard([&] { moved.update(toCpp(required(points, "points"))); });
    tree->tree = moved;
  });
}

int64_t kith_tree_owned_size(const kith_tree* tree) { return tree != nullptr ? tree->tree.ownedSize() : 0; }

void kith_tree_destroy(kith_tree* tree) { delete tree; }

kith_status kith_query(const kith_tree* tree, const char* name, const kith_argument* arguments, int64_t count,
                       kith_result** result) {
  return kith::c::run(tree, result, [&](const kith::Tree& built) {
    kith::c::NamedArguments given(tree, arguments, count);
    return kith::bindings::prepareQuery(&required(name, "the name"), given)(built);
  });
}
