// The C entry points. No exception leaves them.
#include "kith/kith.h"

#include <array>
#include <cstdio>
#include <new>

#include "bindings/named_arrays.hpp"
#include "bindings/ranks.hpp"
#include "options.hpp"

using kith::bindings::communicatorOf;
using kith::bindings::named;
using kith::bindings::NamedArrays;
using kith::c::readSized;
using kith::c::toCpp;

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

/// Runs a query under a guard, so that options which one rank cannot read fail the call on all.
kith_status query(const kith_tree* tree, kith_result** result, const std::function<NamedArrays()>& work) {
  if (result != nullptr) *result = nullptr;
  return statusOf([&] {
    auto made = communicatorOf(required(tree, "the tree").context).guard([&] {
      return std::make_unique<kith_result>(resultOf(work(), tree->context));
    });
    if (result != nullptr) *result = made.release();
  });
}

}  // namespace

const char* kith_last_error() { return lastError.data(); }

const char* kith_version() { return KITH_VERSION; }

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

kith_status kith_context_create(const kith_context_options* options, kith_context** context) {
  if (context != nullptr) *context = nullptr;
  return statusOf([&] {
    const auto given = readSized(options, kith_context_defaults);
    const auto parsed = kith::comm::Communicator(kith::c::toComm(given.comm)).guard([&] {
      required(context, "the place for the context");
      return toCpp(given);
    });
    *context = new kith_context{kith::Context(parsed)};
  });
}

kith_status kith_context_release_memory(kith_context* context) {
  return statusOf([&] { required(context, "the context").context.releaseMemory(); });
}

void kith_context_destroy(kith_context* context) { delete context; }

kith_status kith_tree_create(kith_context* context, const kith_points* points, const kith_tree_options* options,
                             kith_tree** tree) {
  if (tree != nullptr) *tree = nullptr;
  return statusOf([&] {
    auto made = communicatorOf(required(context, "the context").context).guard([&] {
      required(tree, "the place for the tree");
      const kith::Points view = toCpp(required(points, "points"));
      const kith::Tree built(context->context, view, toCpp(readSized(options, kith_tree_defaults), view.dimensions));
      return std::make_unique<kith_tree>(kith_tree{context->context, built});
    });
    *tree = made.release();
  });
}

void kith_tree_destroy(kith_tree* tree) { delete tree; }

kith_status kith_knn(const kith_tree* tree, const kith_knn_options* options, kith_result** result) {
  return query(tree, result, [&] {
    const auto given = readSized(options, kith_knn_defaults);
    return named(tree->tree.knn(toCpp(given), {.distances = toCpp(given.distances), .indices = toCpp(given.indices)}));
  });
}

kith_status kith_knn_batches(const kith_tree* tree, const kith_knn_options* options, kith_batch_callback callback,
                             void* user) {
  return query(tree, nullptr, [&] {
    kith::require(callback != nullptr, "the callback is null");
    tree->tree.knnBatches(toCpp(readSized(options, kith_knn_defaults)), [&](const kith::Neighbours& rows) {
      const kith_result batch = resultOf(named(rows), tree->context);
      const int status = callback(user, &batch);
      if (status != 0) kith::fail(kith::ErrorCode::internal, "the batch callback returned {}", status);
    });
    return NamedArrays{};
  });
}

kith_status kith_fof(const kith_tree* tree, const kith_fof_options* options, kith_result** result) {
  return query(tree, result, [&] {
    const auto given = readSized(options, kith_fof_defaults);
    return NamedArrays{{"labels", tree->tree.fof({.link_length = given.link_length}, toCpp(given.labels))}};
  });
}

kith_status kith_radius_counts(const kith_tree* tree, const kith_radius_options* options, kith_result** result) {
  return query(tree, result, [&] {
    const auto given = readSized(options, kith_radius_defaults);
    return NamedArrays{{"counts", tree->tree.radiusCounts(toCpp(given), toCpp(given.counts))}};
  });
}

kith_status kith_radius_search(const kith_tree* tree, const kith_radius_options* options, kith_result** result) {
  return query(tree, result,
               [&] { return named(tree->tree.radiusSearch(toCpp(readSized(options, kith_radius_defaults)))); });
}

kith_status kith_density(const kith_tree* tree, const kith_density_options* options, kith_result** result) {
  return query(tree, result, [&] {
    const auto given = readSized(options, kith_density_defaults);
    const kith::Densities into{toCpp(given.smoothing_lengths), toCpp(given.densities), toCpp(given.means)};
    return named(tree->tree.density(toCpp(given), into));
  });
}

kith_status kith_pairs(const kith_tree* tree, const kith_pairs_options* options, kith_result** result) {
  return query(tree, result, [&] { return named(tree->tree.pairs(toCpp(readSized(options, kith_pairs_defaults)))); });
}

kith_status kith_catalogue(const kith_tree* tree, const kith_catalogue_options* options, kith_result** result) {
  return query(tree, result,
               [&] { return named(tree->tree.catalogue(toCpp(readSized(options, kith_catalogue_defaults)))); });
}
