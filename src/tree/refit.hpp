#pragma once

#include <optional>

#include "src/tree/tree.hpp"

namespace kith::KITH_BACKEND {

/// A tree of the points of `old` at their new places, without sorting them again. Only *strays* change their place in
/// the order: points that have moved by more than the size of their leaf, as those do that cross a periodic face.
/// Gives nothing if the order has become so poor that a new one would repay its cost.
template <class Real>
std::optional<LocalTree<Real>> refitTree(Device& device, const LocalTree<Real>& old, const PointSource<Real>& points);

}  // namespace kith::KITH_BACKEND
