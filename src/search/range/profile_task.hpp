#pragma once

#include "src/search/range/weights_view.hpp"

namespace kith {

/// A ball round a query, as a *core* and some *shells* of equal width in the squared distance. All lengths are squares.
template <class Real>
struct Shells {
  Real core;   ///< The limit of the core.
  Real limit;  ///< The limit of the ball.
  Real scale;  ///< Shells per unit of the square.
  Real slack;  ///< A node that lies across the limit, but within this of it, is left *unsettled* and not entered.

  /// Which of `count` shells holds a square within the limit, from 1, or 0 for the core. Never falls as `square` rises.
  KITH_HOST_DEVICE KITH_INLINE int holding(Real square, int count) const {
    return square <= core ? 0 : lesser(static_cast<int>((square - core) * scale) + 1, count);
  }
};

/// The columns of a profile: the weight in the core and in each shell, and then two more.
struct ProfileLayout {
  int shells = 0;

  KITH_HOST_DEVICE int unsettled() const { return shells + 1; }  ///< The weight of the unsettled nodes.
  KITH_HOST_DEVICE int points() const { return shells + 2; }     ///< The number of points in the core.
  KITH_HOST_DEVICE int width() const { return shells + 3; }
};

/// How the weight of the points is spread round each query. Arrays go by the query's local index.
template <class Real>
struct ProfileTask {
  TreeView<Real> tree;
  PointsView<Real> queries;
  WeightsView weights;
  ProfileLayout layout;
  const Shells<Real>* shells = nullptr;
  i128* profiles = nullptr;  ///< Must start as zeros.
};

}  // namespace kith
