// The words that may stand for the numbers of particle types.
#pragma once

#include <string>

namespace kith::io {

/// The type that a number, a name such as "gas", or "PartType0" stands for. Throws, listing the names, if there is
/// none.
int particleTypeOf(const std::string& word);

}  // namespace kith::io
