#pragma once

#include <functional>
#include <set>
#include <string>

#include "session/session.hpp"

namespace kith::cli::check {

/// Uses the library in the ways in which applications do, and which can go wrong only with several GPUs or a real
/// network. `context` was made with `options`; `gpusAtStart` had a context before it. Calls `pass` with each thing
/// that works, and throws at the first that does not. Collective.
void tryHazards(Session& session, Context& context, const ContextOptions& options, const std::set<int>& gpusAtStart,
                const std::function<void(const std::string&)>& pass);

}  // namespace kith::cli::check
