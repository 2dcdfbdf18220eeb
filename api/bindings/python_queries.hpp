#pragma once

#include "api/bindings/arguments.hpp"

namespace kith::bindings {

/// As `prepareQuery`, but also knows the queries that only the Python package calls.
Call prepareForPython(std::string_view name, Arguments& given);

}  // namespace kith::bindings
