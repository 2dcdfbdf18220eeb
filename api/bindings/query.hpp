// What the bindings need to know of a query, and how any query is called by name.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "api/bindings/arguments.hpp"
#include "support/require.hpp"

namespace kith::bindings {

/// A method of `Tree` and its name. `Into` is the type of the method's `into` parameter, or empty if it has none.
template <class Options, class Result, class... Into>
struct Query {
  /// `arrayName` names the result if that is a single array or a list of them, and the options if those are a list.
  constexpr Query(const char* queryName, Result (Tree::*ofTree)(const Options&, const Into&...) const,
                  const char* arrayName = "")
      : name(queryName), method(ofTree), array(arrayName) {}

  NamedArrays run(const Tree& tree, const Options& options, const Into&... into) const {
    if constexpr (requires { checkLent(options, into...); }) checkLent(options, into...);
    return named((tree.*method)(options, into...), array);
  }

  const char* name;
  Result (Tree::*method)(const Options&, const Into&...) const;
  const char* array;
};

inline int toInt(std::int64_t value, std::string_view name) {
  require(std::in_range<int>(value), "{} is {}, which is out of range", name, value);
  return static_cast<int>(value);
}

inline std::vector<std::int64_t> toIntegers(const std::vector<double>& values, std::string_view name) {
  for (const double value : values) {
    require(value == std::floor(value) && std::abs(value) < 0x1p53, "{} must be whole numbers, not {}", name, value);
  }
  return {values.begin(), values.end()};
}

/// Sets `value` from the argument called `prefix + member`, if there is one, or else each of its own members.
template <class T>
void read(Arguments& given, const std::string& prefix, const char* member, T& value) {
  const std::string name = prefix + member;
  if constexpr (HasMembers<T>) {
    forEachMember<T>([&](const char* inner, auto of) { read(given, prefix, inner, of(value)); });
  } else if constexpr (IsOptional<T> && !std::is_same_v<T, std::optional<Points>> &&
                       !std::is_same_v<T, std::optional<double>>) {
    const auto isInside = [&](const std::string& other) { return other.starts_with(name + "."); };
    if (std::ranges::any_of(given.unread, isInside)) read(given, name + ".", "", value.emplace());
  } else if (given.unread.erase(name) == 0) {
    return;
  } else if constexpr (std::is_same_v<T, bool>) {
    value = given.flag(name);
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    value = given.integer(name);
  } else if constexpr (std::is_same_v<T, int>) {
    value = toInt(given.integer(name), name);
  } else if constexpr (std::is_same_v<T, double> || std::is_same_v<T, std::optional<double>>) {
    value = given.real(name);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = given.text(name);
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(given.choice(name, choicesOf(value)));
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    value = given.reals(name);
  } else if constexpr (std::is_same_v<T, std::vector<std::int64_t>>) {
    value = toIntegers(given.reals(name), name);
  } else if constexpr (std::is_same_v<T, std::optional<Points>>) {
    value = given.points(name);
  } else if constexpr (std::is_same_v<T, Points>) {
    const std::optional<Points> points = given.points(name);
    require(points.has_value(), "{} must be given", name);
    value = *points;
  } else if constexpr (std::is_same_v<T, Field>) {
    value = given.field(name);
  } else {
    value = given.fields(name);
  }
}

/// Reads all that is left of the arguments. `name` is for options that are not a struct.
template <class Options>
Options readOptions(Arguments& given, const char* query, const char* name = "") {
  Options options;
  read(given, "", name, options);
  if (!given.unread.empty()) fail(ErrorCode::invalid_argument, "{} has no option '{}'", query, *given.unread.begin());
  return options;
}

/// The arrays of a result that the caller lends.
template <class T>
T readLent(Arguments& given, const char* name) {
  T into{};
  if constexpr (HasMembers<T>) {
    forEachMember<T>(
        [&](const char* member, auto of) { of(into) = readLent<std::decay_t<decltype(of(into))>>(given, member); });
  } else if constexpr (std::is_same_v<T, Array>) {
    if (given.lends(name)) into = given.lent(name);
  } else {
    while (given.lends(itemName(name, into.size()))) into.push_back(given.lent(itemName(name, into.size())));
  }
  return into;
}

template <class Options, class Result, class... Into>
Call prepare(const Query<Options, Result, Into...>& query, Arguments& given) {
  const std::tuple<Into...> lent{readLent<Into>(given, query.array)...};
  const auto options = readOptions<Options>(given, query.name, query.array);
  return [=](const Tree& tree) { return query.run(tree, options, std::get<Into>(lent)...); };
}

/// Prepares the one of `queries` that has this name.
template <class... Queries>
Call prepareOneOf(std::string_view name, Arguments& given, const Queries&... queries) {
  Call call;
  ((name == queries.name ? void(call = prepare(queries, given)) : void()), ...);
  require(call != nullptr, "there is no query '{}'", name);
  return call;
}

}  // namespace kith::bindings
