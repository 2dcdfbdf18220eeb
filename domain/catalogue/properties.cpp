#include "domain/catalogue/properties.hpp"

#include <algorithm>

#include "domain/catalogue/group_masses.hpp"
#include "domain/catalogue/group_rows.hpp"
#include "domain/catalogue/unwrapping.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// A member's terms in its group's weighted sums: of 1, and then of each *quantity*. The quantities are its offsets
/// from the group's cuts, its velocities, its values, and its radial velocity.
struct MeanTerm {
  MembersView members;
  Point<double> period;
  Point<double> observer;
  const Cut* cuts;
  GroupMasses masses;

  KITH_DEVICE double weight(i64 member) const { return masses.weight(members, member); }

  KITH_DEVICE double radialVelocity(i64 member) const {
    double along = 0;
    double square = 0;
    forAxes(members.layout.dimensions, [&](int axis) {
      const double away = members.position(member, axis) - observer[axis];
      along += away * members.real(member, members.layout.velocity + axis);
      square += away * away;
    });
    return square > 0 ? along / squareRoot(square) : 0;
  }

  KITH_DEVICE double quantity(i64 member, int index) const {
    const MemberLayout& layout = members.layout;
    const int field = index - layout.dimensions;
    if (field >= layout.velocities + layout.values) return radialVelocity(member);
    if (field >= 0) return members.real(member, layout.velocity + field);
    const Cut& cut = cuts[i64{members.groups[member]} * layout.dimensions + index];
    return cut.offsetOf(members.position(member, index), period[index]);
  }

  KITH_DEVICE double operator()(i64 member, int column) const {
    return column == 0 ? weight(member) : weight(member) * quantity(member, column - 1);
  }
};

/// A weighted sum over the sum of the weights.
KITH_DEVICE double quotient(double sum, double weight) { return isFinite(sum) ? sum / weight : notANumber<double>(); }

/// A member's squared distance from its group's mean: in space for column 0, and in velocity for column 1.
struct SpreadTerm {
  MeanTerm term;
  const double* means;
  int quantities;

  KITH_DEVICE Spread::Squares operator()(i64 member, int column) const {
    const MemberLayout& layout = term.members.layout;
    const double* const mean = means + i64{term.members.groups[member]} * quantities;
    double square = 0;
    for (int i = column * layout.dimensions; i < layout.dimensions + column * layout.velocities; ++i) {
      const double difference = term.quantity(member, i) - mean[i];
      square += difference * difference;
    }
    return {term.weight(member) * square, square};
  }
};

}  // namespace

Buffer<double> addProperties(Catalogue& catalogue, Memory memory, const Members& members, const Space<double>& space,
                             const CatalogueOptions& options) {
  Device& device = members.runtime.device;
  const MemberLayout& layout = members.layout;
  const int axes = layout.dimensions;
  const int types = typeColumns(options);
  const bool weighed = types > 0 || layout.mass > 0;
  const Buffer<double> totals = weighed ? sumMasses(members, types) : Buffer<double>();
  const GroupMasses groupMasses{totals.data(), types};
  const int massColumns = groupMasses.width();
  catalogue.sizes_by_type = ownedColumns<i64>(members, memory, totals.data(), massColumns, 1, types, 2);
  catalogue.masses_by_type = ownedColumns<double>(members, memory, totals.data(), massColumns, 2, types, 2);

  const Buffer<Cut> cutBuffer = cutGroups(members, space);
  const Cut* const cuts = cutBuffer.data();
  catalogue.percolating =
      ownedRows<int>(members, memory, 1, [=, link = options.link_length] KITH_DEVICE(i64 group, int) {
        int closed = 0;
        for (int axis = 0; axis < axes; ++axis) {
          const double gap = cuts[group * axes + axis].gap;
          if (gap <= link && gap < space.period[axis] / 2) closed |= 1 << axis;
        }
        return closed;
      });

  MeanTerm term{members.view(), space.period, {}, cuts, groupMasses};
  std::copy(options.observer.begin(), options.observer.end(), term.observer.at);
  const int radial = !options.observer.empty() && layout.velocities > 0 ? 1 : 0;
  const int quantities = axes + layout.velocities + layout.values + radial;
  const Buffer<double> sums = foldGroups<GridSum>(members, 1 + quantities, term);
  const double* const sum = sums.data();
  const Buffer<double> meanBuffer = tabulate<double>(device, members.seen * quantities, [=] KITH_DEVICE(i64 i) {
    const double* const row = sum + i / quantities * (1 + quantities);
    return quotient(row[1 + i % quantities], row[0]);
  });
  const double* const means = meanBuffer.data();
  catalogue.centres = ownedRows<double>(members, memory, axes, [=] KITH_DEVICE(i64 group, int axis) {
    const double centre = cuts[group * axes + axis].origin + means[group * quantities + axis];
    const bool beyond = space.period[axis] < infinity<double>() && centre >= space.frame.high[axis];
    return beyond ? centre - space.period[axis] : centre;
  });
  catalogue.velocities = ownedColumns<double>(members, memory, means, quantities, axes, layout.velocities);
  catalogue.means = ownedColumns<double>(members, memory, means, quantities, axes + layout.velocities, layout.values);
  catalogue.radial_velocities = ownedColumns<double>(members, memory, means, quantities, quantities - 1, radial);

  const int kinds = layout.velocities > 0 ? 2 : 1;
  const Buffer<Spread::Squares> spread = foldGroups<Spread>(members, kinds, SpreadTerm{term, means, quantities});
  const Spread::Squares* const squares = spread.data();
  catalogue.inertia_radii = ownedRows<double>(members, memory, 1, [=] KITH_DEVICE(i64 group, int) {
    return squareRoot(quotient(squares[group * kinds].weighted, sum[group * (1 + quantities)]));
  });
  catalogue.velocity_dispersions =
      ownedRows<double>(members, memory, kinds - 1, [=, components = layout.velocities] KITH_DEVICE(i64 group, int) {
        const double variance =
            quotient(squares[group * kinds + 1].weighted, sum[group * (1 + quantities)] * components);
        return variance >= 0 ? squareRoot(variance) : variance;
      });
  catalogue.extents = ownedRows<double>(
      members, memory, 1, [=] KITH_DEVICE(i64 group, int) { return squareRoot(squares[group * kinds].largest); });

  const double* const masses = weighed ? totals.data() : sums.data();
  const int stride = weighed ? massColumns : 1 + quantities;
  catalogue.masses = ownedColumns<double>(members, memory, masses, stride, 0, 1);
  return tabulate<double>(device, members.owned(), [=, first = members.continued] KITH_DEVICE(i64 row) {
    return masses[(first + row) * stride];
  });
}

Buffer<double> lowestMembers(const Members& members, const double* scores) {
  const int axes = members.layout.dimensions;
  const Buffer<double> seen =
      foldGroups<Lowest>(members, axes, [=, view = members.view()] KITH_DEVICE(i64 member, int axis) {
        const double score = scores[member];
        return Lowest{score < infinity<double>() ? score : infinity<double>(), view.id(member),
                      view.position(member, axis)};
      });
  return copyOf(members.runtime.device, seen.data() + members.continued * axes, members.owned() * axes);
}

}  // namespace kith::KITH_BACKEND
