// What a user's functor is given, and how it becomes one of Kith's.
#pragma once

#include "src/search/sums/sum_task.hpp"

namespace kith {

/// A query and one of its neighbours.
template <class Real>
struct NeighbourPair {
  const Real* query;       ///< The columns of all the query's attributes, in order.
  const Real* neighbour;   ///< Those of the neighbour's.
  Point<Real> separation;  ///< By axis: from the query to the nearest image of the neighbour.
  Real square;             ///< Of the distance.
  Real query_radius;       ///< NaN if only the neighbours have radii.
  Real neighbour_radius;   ///< NaN if only separate queries have them.
  int dimensions;

  KITH_HOST_DEVICE KITH_INLINE Real distance() const { return rootOf(square); }
};

/// A row holds the radius, and then the attributes.
template <class Precision, class User>
struct UserFunctor {
  using Real = Precision;
  using Value = Real;
  static constexpr int kTerms = User::terms;

  User user;

  KITH_HOST_DEVICE KITH_INLINE void operator()(const SumPair<Real, Real>& pair, double (&terms)[kTerms]) const {
    Real given[kTerms]{};
    user(NeighbourPair<Real>{pair.query + 1, pair.neighbour + 1, pair.separation, pair.square, *pair.query,
                             *pair.neighbour, pair.dimensions},
         static_cast<Real*>(given));
    KITH_UNROLL
    for (int term = 0; term < kTerms; ++term) terms[term] = given[term];
  }
};

/// The numbers that a functor from source text can read. They are its only members.
struct SourceConstants {
  static constexpr int kMost = 32;

  double constants[kMost];
};

}  // namespace kith
