#include "src/device/executor.hpp"
#include "src/gravity/potential_walk.hpp"

namespace kith::gpu {

void sumPotentials(Device& device, const PotentialTask& task, i64 begin, i64 end) {
  forEach(device, (end - begin) * kTargetsInAPack, [=] __device__(i64 thread) {
    PotentialWalk<1> walk;
    walk.run(task, begin + thread / kTargetsInAPack, thread % kTargetsInAPack);
  });
}

}  // namespace kith::gpu
