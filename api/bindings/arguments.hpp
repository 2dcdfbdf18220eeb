// Queries by name, with their options by name. This is how Python and Fortran call Kith.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>

#include "api/bindings/named_arrays.hpp"
#include "comm/communicator.hpp"
#include "kith/tree.hpp"

namespace kith::bindings {

using BatchReceiver = std::function<void(NamedArrays)>;

/// The arguments of one call. Each is asked for once, as the type of the option that has its name. A member of an
/// optional struct has a name such as "attached.masses".
class Arguments {
 public:
  virtual ~Arguments() = default;

  virtual bool flag(const std::string& name) = 0;
  virtual std::int64_t integer(const std::string& name) = 0;
  virtual double real(const std::string& name) = 0;
  virtual int choice(const std::string& name, std::span<const char* const> choices) = 0;
  virtual std::vector<double> reals(const std::string& name) = 0;
  virtual std::optional<Points> points(const std::string& name) = 0;
  virtual Field field(const std::string& name) = 0;
  virtual std::vector<Field> fields(const std::string& name) = 0;
  virtual BatchReceiver callback(const std::string& name) = 0;

  /// Whether the caller has memory for the result of this name, and that memory.
  virtual bool lends(const std::string& name) { return unread.erase(name) != 0; }
  virtual Array lent(const std::string& /*name*/) { return {}; }

  virtual std::string text(const std::string& name) {
    throw Error(ErrorCode::invalid_argument, name + " is text, which only C++ and Python can give");
  }

  std::set<std::string> unread;  ///< The names that were given, and have not been asked for yet.
};

/// A query whose arguments have been read. The memory that they point to must outlive it.
using Call = std::function<NamedArrays(const Tree&)>;

/// Throws, on this rank alone, if there is no such query or it has no such option.
Call prepareQuery(std::string_view name, Arguments& given);
Call prepareAddAt(Arguments& given);

/// For sharing the errors that arise while arguments are read, before the call reaches the C++ interface.
comm::Communicator& communicatorOf(const Context& context);

}  // namespace kith::bindings
