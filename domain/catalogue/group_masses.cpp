#include "domain/catalogue/group_masses.hpp"

namespace kith::KITH_BACKEND {

Buffer<double> sumMasses(const Members& members, int types) {
  const int columns = GroupMasses{nullptr, types}.width();
  return foldGroups<GridSum>(members, columns, [view = members.view()] KITH_DEVICE(i64 member, int column) -> double {
    if (column > 0 && view.type(member) != (column - 1) / 2) return 0;
    return column % 2 == 0 ? view.mass(member) : 1;
  });
}

}  // namespace kith::KITH_BACKEND
