// Converts the C interface's structs to the C++ ones, refuses what those cannot hold, and runs the query.
#pragma once

#include <algorithm>
#include <cstring>

#include "api/bindings/query.hpp"
#include "kith/kith.h"

struct kith_thread_ranks {
  kith::ThreadRanks ranks;
};

namespace kith::c {

Scalar toScalar(std::int64_t type);
Comm commOf(const kith_context_options& options);
Points toCpp(const kith_points& points);
Field toCpp(const kith_field& field);
Array toCpp(const kith_array& array);
ContextOptions toCpp(const kith_context_options& options);
std::optional<Points> optionalPoints(const kith_points& points);
inline double toCpp(double number) { return number; }
inline std::int64_t toCpp(std::int64_t number) { return number; }

template <class T>
auto toVector(const T* values, std::int64_t count, const char* name) {
  require(count == 0 || (count > 0 && values != nullptr), "{} is null, or its count is negative", name);
  std::vector<decltype(toCpp(*values))> result(count);
  std::transform(values, values + count, result.begin(), [](const T& value) { return toCpp(value); });
  return result;
}

/// Writes no more than the `size` bytes that the caller's release of the struct has, and zeros those we do not know.
template <class Struct>
void writeSized(Struct* to, std::size_t size, Struct defaults) {
  if (to == nullptr) return;
  defaults.size = size;
  std::memset(to, 0, size);
  std::memcpy(to, &defaults, std::min(size, sizeof defaults));
}

/// The caller's struct, of any release, as this release's. Members that it lacks keep their `defaults`.
template <class Struct>
Struct readSized(const Struct* given, Struct defaults = {}) {
  constexpr std::size_t kLargest = 1 << 14;
  if (given == nullptr) return defaults;
  require(given->size != 0 && given->size <= kLargest && given->size % 8 == 0,
          "an options struct has the size {}; fill it with its defaults function first", given->size);
  const std::size_t known = std::min(given->size, sizeof defaults);
  const auto* bytes = reinterpret_cast<const char*>(given);
  require(std::all_of(bytes + known, bytes + given->size, [](char byte) { return byte == 0; }),
          "an option is set that Kith {} does not have", KITH_VERSION);
  std::memcpy(&defaults, given, known);
  return defaults;
}

/// The defaults of the C++ `Options`, in their C twin. Zero stands for everything that is not given.
template <class Struct, class Options>
Struct defaultsOf() {
  Struct defaults{};
  const Options options;
  forEachMember<Options>([&](const char* /*name*/, auto of) {
    using Number = std::decay_t<decltype(of(defaults))>;
    if constexpr (std::is_arithmetic_v<Number>) of(defaults) = static_cast<Number>(of(options));
  });
  return defaults;
}

/// Sets `value` from `given`, which is a member of a C struct or a whole one.
template <class T, class Given>
void read(const Given& given, const char* name, T& value) {
  if constexpr (std::is_same_v<Given, const kith_particles*>) {
    if (given == nullptr) return;
    const kith_particles particles = readSized(given);
    if constexpr (IsOptional<T>) {
      read(particles, name, value.emplace(Particles{toCpp(particles.points), {}}).fields);
    } else {
      read(particles, name, value);
    }
  } else if constexpr (std::is_same_v<Given, const kith_density_options*>) {
    read(readSized(given, defaultsOf<kith_density_options, T>()), name, value);
  } else if constexpr (std::is_same_v<T, std::optional<double>>) {
    if (given != nullptr) value = *given;
  } else if constexpr (HasMembers<T>) {
    forEachMember<T>([&](const char* member, auto of) { read(of(given), member, of(value)); });
  } else if constexpr (IsVector<T>) {
    std::int64_t count = 0;  // In every C struct, a list's count follows its pointer.
    std::memcpy(&count, reinterpret_cast<const char*>(&given) + sizeof(void*), sizeof count);
    value = toVector(given, count, name);
  } else if constexpr (std::is_same_v<T, std::optional<Points>>) {
    value = optionalPoints(given);
  } else if constexpr (std::is_same_v<T, Scalar>) {
    value = toScalar(given);
  } else if constexpr (std::is_same_v<T, int> || std::is_enum_v<T>) {
    value = static_cast<T>(bindings::toInt(given, name));
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = static_cast<T>(given);
  } else {
    value = toCpp(given);
  }
}

/// The arrays of a `Result` that a C options struct lends: its `kith_array` members of the same names.
template <class Result, class Struct>
Result lentBy(const Struct& given) {
  Result into;
  forEachMember<Result>([&](const char* /*name*/, auto of) {
    if constexpr (requires { requires std::is_same_v<decltype(of(given)), const kith_array&>; }) {
      of(into) = toCpp(of(given));
    }
  });
  return into;
}

/// Makes the call under a guard, so that options which one rank cannot read fail it on all.
kith_status run(const kith_tree* tree, kith_result** result, const bindings::Call& call);

/// Hands each batch to a C callback.
bindings::BatchReceiver receiverOf(const kith_tree* tree, kith_batch_callback callback, void* user);

template <class Options, class Struct>
void fillDefaults(Struct* options, std::size_t size) {
  writeSized(options, size, defaultsOf<Struct, Options>());
}

template <class Options, class Struct>
Options optionsOf(const Struct* given) {
  Options options;
  read(readSized(given, defaultsOf<Struct, Options>()), "", options);
  return options;
}

/// `lent` is the member of the C struct that lends the memory for a result that is a single array.
template <class Struct, class Options, class Result, class... Into>
kith_status run(const bindings::Query<Options, Result, Into...>& query, const kith_tree* tree, const Struct* options,
                kith_result** result, kith_array Struct::* lent = nullptr) {
  return run(tree, result, [&](const Tree& built) {
    if constexpr (std::is_same_v<Result, Array>) {
      return query.run(built, optionsOf<Options>(options), toCpp(readSized(options).*lent));
    } else {
      return query.run(built, optionsOf<Options>(options), lentBy<Into>(readSized(options))...);
    }
  });
}

/// For a query that takes a list of `count` fields in place of options. `into` is null, or lends an array for each.
template <class Query>
kith_status run(const Query& query, const kith_tree* tree, const kith_field* fields, std::int64_t count,
                const kith_array* into, kith_result** result) {
  return run(tree, result, [&](const Tree& built) {
    const std::vector<Field> given = toVector(fields, count, "fields");
    return query.run(built, given, toVector(into, into != nullptr ? count : 0, "into"));
  });
}

}  // namespace kith::c
