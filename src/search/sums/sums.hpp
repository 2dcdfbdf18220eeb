// Sums over neighbours on one device. "src/search/sums/sum_task.hpp" describes them.
#pragma once

#include <functional>

#include "src/search/kernels.hpp"
#include "src/search/sums/sum_task.hpp"

namespace kith {

/// Launches one of a functor's kernels with the `arguments` that this points to. False if there is no such variant of
/// the group traversal, so that the general search must do.
using SumLauncher = std::function<bool(SumKernel kernel, i64 blocks, const void* arguments)>;

/// A functor, and the code that has been compiled for it.
template <class Real>
struct SumFunction {
  int terms = 0;
  AnyFunctor functor{};
  typename SumTask<Real>::AddHits addHits = nullptr;  ///< For the CPU.
  SumLauncher launch;                                 ///< For the GPU.
};

namespace KITH_BACKEND {

/// Sums `function` for a task whose members from `functor` to `terms`, and from `retries` on, are not set. Its points'
/// limits need only `ofPoint`. `curve` is the tree's.
template <class Real>
void sumInRange(Device& device, SumTask<Real> task, const SumFunction<Real>& function, const Curve& curve,
                QueryLayout layout);

/// The search in `sumInRange`, for so many `items`: queries or pieces. Each back end has its own.
template <class Real>
void searchForSums(Device& device, const SumTask<Real>& task, u32 items, const SumLauncher& launch, const Curve& curve,
                   QueryLayout layout);

}  // namespace KITH_BACKEND
}  // namespace kith
