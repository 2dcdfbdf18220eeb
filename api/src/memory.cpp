#include "api/bindings/memory.hpp"

#include <cstring>

#include "api/src/context_state.hpp"
#include "domain/input/comparison.hpp"

namespace kith::bindings {
namespace {

Device& holderOf(const Context& context, const Array& array) {
  Context::State& state = stateOf(context);
  return array.memory() == Memory::host ? *state.devices().front() : state.gpuDevice(gpuHolding(array.data()));
}

}  // namespace

void storePadded(const Context& context, const Array& values, const Array& into, std::uint8_t fill) {
  const bool copies = values.bytes() > 0 && values.data() != into.data();
  const std::size_t rest = into.bytes() - values.bytes();
  if (!copies && rest == 0) return;
  Device& device = holderOf(context, into);
  const auto active = device.activate();
  if (copies) device.copy(into.data(), values.data(), values.bytes());
  if (rest > 0) device.fill(static_cast<u8*>(into.data()) + values.bytes(), fill, rest);
  device.synchronize();
}

bool areSame(const Context& context, const Array& one, const Array& other) {
  if (one.rows() != other.rows() || one.columns() != other.columns() || one.type() != other.type()) return false;
  if (one.size() == 0) return true;
  if (one.memory() == Memory::host) return std::memcmp(one.data(), other.data(), one.bytes()) == 0;
  Device& device = holderOf(context, one);
  if (&device != &holderOf(context, other)) return false;
#if KITH_HAS_CUDA
  const auto active = device.activate();
  return gpu::sameWords(device, static_cast<const u32*>(one.data()), static_cast<const u32*>(other.data()),
                        static_cast<i64>(one.bytes() / sizeof(u32)));
#else
  return false;
#endif
}

}  // namespace kith::bindings
