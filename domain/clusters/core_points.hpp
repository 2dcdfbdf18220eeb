#pragma once

#include "domain/distributed_tree.hpp"

namespace kith::KITH_BACKEND {

/// How many points lie within eps of a point, counting itself.
enum class Company : u8 {
  none,    ///< Only itself, so it is noise.
  some,    ///< It is a border point if one of the others is a core point.
  enough,  ///< It is a core point.
};

/// By tree index. Collective.
template <class Real>
Buffer<Company> findCompany(const DistributedTree<Real>& tree, Real limit, i64 minSamples);

}  // namespace kith::KITH_BACKEND
