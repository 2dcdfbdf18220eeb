// Compiles the walk once for each instruction set, and runs the best that the machine has.
#include "src/device/executor.hpp"
#include "src/gravity/potential_walk.hpp"
#include "support/interruption.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/gravity/cpu_potentials.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kith::cpu::HWY_NAMESPACE {

/// Everything is inlined into this, so that the loops over lanes become this instruction set's vectors.
HWY_FLATTEN void sumPack(const PotentialTask& task, i64 pack) {
  PotentialWalk<kTargetsInAPack> walk;
  walk.run(task, pack, 0);
}

}  // namespace kith::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kith::cpu {
namespace {

constexpr i64 kPacksAtATime = 4;

HWY_EXPORT(sumPack);

}  // namespace

void sumPotentials(Device& device, const PotentialTask& task, i64 begin, i64 end) {
  i64 taken = begin;
  forParts(device, partsFor(device, end - begin, kPacksAtATime), [&](int /*part*/) {
    for (i64 first = 0; (first = atomic::add(&taken, kPacksAtATime)) < end;) {
      for (i64 pack = first; pack < lesser(first + kPacksAtATime, end); ++pack)
        HWY_DYNAMIC_DISPATCH(sumPack)(task, pack);
      if (Interruptible::poll()) atomic::store(&taken, end);
    }
  });
  Interruptible::throwIfStopped();
}

}  // namespace kith::cpu
#endif
