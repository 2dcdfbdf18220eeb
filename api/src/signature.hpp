// How ranks make sure that they all make the same call.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>

#include "api/src/members.hpp"
#include "comm/communicator.hpp"
#include "domain/input/agreement.hpp"
#include "support/require.hpp"

namespace kith {

/// Options as text for ranks to compare. Arrays differ between ranks, so only their widths appear.
/// Throws for a number that is none of its enum's.
template <class T>
std::string signatureOf(const char* name, const T& value) {
  if constexpr (HasMembers<T>) {
    std::vector<std::string> parts;
    forEachMember<T>([&](const char* member, auto of) {
      parts.push_back(fmt::format("{}={}", member, signatureOf(member, of(value))));
    });
    return fmt::format("({})", fmt::join(parts, ", "));
  } else if constexpr (IsVector<T>) {
    std::vector<std::string> parts;
    parts.reserve(value.size());
    for (const auto& item : value) parts.push_back(signatureOf(name, item));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  } else if constexpr (IsOptional<T>) {
    return value ? signatureOf(name, *value) : "none";
  } else if constexpr (std::is_enum_v<T>) {
    const auto choice = static_cast<int>(value);
    require(choice >= 0 && choice < std::ssize(choicesOf(value)), "{} is not a valid {}", choice, name);
    return choicesOf(value)[choice];
  } else if constexpr (std::is_same_v<T, Field>) {
    return value ? fmt::format("{} a point", value.width) : "none";
  } else if constexpr (std::is_same_v<T, Points>) {
    return "given";
  } else if constexpr (std::is_same_v<T, Box>) {
    return fmt::format("{}", fmt::join(value.lengths, ","));
  } else {
    return fmt::format("{}", value);
  }
}

/// Calls `visit(name, field)` for each field in `value` that was given.
template <class T, class Visit>
void forEachField(const char* name, T& value, const Visit& visit) {
  if constexpr (HasMembers<T>) {
    forEachMember<T>([&](const char* member, auto of) { forEachField(member, of(value), visit); });
  } else if constexpr (IsVector<T>) {
    for (auto& item : value) forEachField(name, item, visit);
  } else if constexpr (IsOptional<T>) {
    if (value) forEachField(name, *value, visit);
  } else if constexpr (std::is_same_v<T, Field>) {
    if (value) visit(name, value);
  }
}

/// Throws unless all ranks give the same `signature`, which describes `options`, and the same types of fields. Gives
/// each empty field the type that it has on the ranks that hold values. One collective.
template <class Options>
void agreeOnCall(comm::Communicator& comm, const std::string& signature, Options& options) {
  std::vector<std::int64_t> maxima;
  forEachField("", options, [&](const char* /*name*/, const Field& field) {
    Agreement::propose(maxima, static_cast<int>(field.type), field.count > 0);
  });
  comm.requireSame(signature, {.maxima = maxima});
  std::span<const std::int64_t> unread = maxima;
  forEachField("", options, [&](const char* name, Field& field) {
    const Agreement type = Agreement::read(unread);
    unread = unread.subspan(Agreement::kMaxima);
    field.type = static_cast<Scalar>(type.code);
    if (type.holds()) return;
    fail(ErrorCode::invalid_argument, "ranks disagree: the {} are {} on one rank and {} on another", name,
         nameOf(static_cast<Scalar>(type.lowest)), nameOf(field.type));
  });
}

}  // namespace kith
