#pragma once

namespace kith::cpu {

/// The vector instructions that the kernels use on this machine.
const char* instructionSet();

}  // namespace kith::cpu
