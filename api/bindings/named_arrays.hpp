// Every result as a list of named arrays: the one form in which C, Fortran and Python receive them.
#pragma once

#include <fmt/format.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/src/members.hpp"
#include "kith/arrays.hpp"

namespace kith::bindings {

/// Arrays that were not asked for are left out.
using NamedArrays = std::vector<std::pair<std::string, Array>>;

/// The items of a list "attributes" are "attribute0", "attribute1", ...
inline std::string itemName(std::string_view list, std::size_t item) {
  return fmt::format("{}{}", list.substr(0, list.size() - 1), item);
}

/// Adds a result, or each of its members or items. Numbers become host arrays. The members of a struct inside a result
/// have names such as "subhaloes.sizes".
template <class T>
void addNamed(NamedArrays& arrays, std::string_view name, const T& value) {
  if constexpr (HasMembers<T>) {
    const std::string prefix = name.empty() ? "" : fmt::format("{}.", name);
    forEachMember<T>([&](const char* member, auto of) { addNamed(arrays, prefix + member, of(value)); });
  } else if constexpr (std::is_same_v<T, Array>) {
    if (value) arrays.emplace_back(name, value);
  } else if constexpr (std::is_same_v<T, std::vector<Array>>) {
    for (std::size_t i = 0; i < value.size(); ++i) addNamed(arrays, itemName(name, i), value[i]);
  } else if constexpr (IsVector<T>) {
    if (value.empty()) return;
    const auto owner = std::make_shared<T>(value);
    const std::shared_ptr<void> data(owner, owner->data());
    arrays.emplace_back(name, Array(data, std::ssize(value), 1, scalar_of<typename T::value_type>, Memory::host));
  } else {
    addNamed(arrays, name, std::vector{value});
  }
}

/// `name` is for a result that is a single array, or a list of them.
template <class Result>
NamedArrays named(const Result& result, std::string_view name = {}) {
  NamedArrays arrays;
  addNamed(arrays, name, result);
  return arrays;
}

}  // namespace kith::bindings
