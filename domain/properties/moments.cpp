#include "domain/properties/moments.hpp"

#include "domain/properties/principal_axes.hpp"

namespace kith::KITH_BACKEND {
namespace {

/// The members of haloes, as seen from their rest frames.
struct MembersAtRest {
  HaloesView haloes;
  Within within;
  const double* frames;
  int width;

  KITH_DEVICE double weight(i64 member) const {
    if (within.radii != nullptr && haloes.radius(member) > within.radii[haloes.haloOf(member) * within.stride])
      return 0;
    return haloes.masses.weight(haloes.members, member);
  }

  /// What a frame's `column` is the mean of.
  KITH_DEVICE double quantity(i64 member, int column) const {
    if (column < RestFrames::kVelocity) return haloes.offset(member, column - RestFrames::kOffset);
    return haloes.members.real(member, haloes.members.layout.velocity + column - RestFrames::kVelocity);
  }

  KITH_DEVICE double position(i64 member, int axis) const { return fromMean(member, RestFrames::kOffset + axis); }
  KITH_DEVICE double velocity(i64 member, int axis) const { return fromMean(member, RestFrames::kVelocity + axis); }

  KITH_DEVICE double fromMean(i64 member, int column) const {
    return quantity(member, column) - frames[haloes.haloOf(member) * width + column];
  }
};

MembersAtRest atRest(const Haloes& haloes, const RestFrames& frames) {
  return {haloes.view, frames.within, frames.rows.values.data(), frames.rows.columns};
}

/// The weighted sums of `term(member, column)`.
template <class Term>
Buffer<double> sumWeighted(const Haloes& haloes, const MembersAtRest& members, int columns, Term term) {
  return foldGroups<GridSum>(haloes.members, columns, [members, term] KITH_DEVICE(i64 member, int column) {
    const double weight = members.weight(member);
    return weight > 0 ? weight * term(member, column) : 0;
  });
}

template <class Term>
HaloRows average(const Haloes& haloes, const MembersAtRest& members, int columns, Term term) {
  const Buffer<double> sums = sumWeighted(haloes, members, columns, term);
  return tabulateRows(haloes, columns, [members, columns, at = sums.data()] KITH_DEVICE(i64 halo, int column) {
    return at[halo * columns + column] / members.frames[halo * members.width];
  });
}

}  // namespace

RestFrames findRestFrames(const Haloes& haloes, Within within) {
  const int width = RestFrames::kVelocity + (haloes.members.layout.velocities == 3 ? 3 : 0);
  const MembersAtRest members{haloes.view, within, nullptr, width};
  const Buffer<double> sums = sumWeighted(haloes, members, width, [members] KITH_DEVICE(i64 member, int column) {
    return column == 0 ? 1 : members.quantity(member, column);
  });
  return {within, tabulateRows(haloes, width, [width, at = sums.data()] KITH_DEVICE(i64 halo, int column) {
            const double* const row = at + halo * width;
            return column == 0 ? row[0] : row[column] / row[0];
          })};
}

HaloRows centresOfMass(const Haloes& haloes, const RestFrames& frames, const Space<double>& space) {
  return tabulateRows(haloes, 3, [space, members = atRest(haloes, frames)] KITH_DEVICE(i64 halo, int axis) {
    double x =
        members.haloes.centres[3 * halo + axis] + members.frames[halo * members.width + RestFrames::kOffset + axis];
    if (!isFinite(space.period[axis])) return x;
    if (x < space.frame.low[axis]) x += space.period[axis];
    return x >= space.frame.high[axis] ? x - space.period[axis] : x;
  });
}

HaloRows meanVelocities(const Haloes& haloes, const RestFrames& frames) {
  return tabulateRows(haloes, 3, [members = atRest(haloes, frames)] KITH_DEVICE(i64 halo, int axis) {
    return members.frames[halo * members.width + RestFrames::kVelocity + axis];
  });
}

HaloRows velocityDispersions(const Haloes& haloes, const RestFrames& frames, double expansion) {
  const MembersAtRest members = atRest(haloes, frames);
  const HaloRows squares = average(haloes, members, 1, [members, expansion] KITH_DEVICE(i64 member, int) {
    return sumSquares(
        3, [&](int axis) { return members.velocity(member, axis) + expansion * members.position(member, axis); });
  });
  return tabulateRows(haloes, 1,
                      [at = squares.values.data()] KITH_DEVICE(i64 halo, int) { return squareRoot(at[halo] / 3); });
}

HaloRows specificAngularMomenta(const Haloes& haloes, const RestFrames& frames) {
  const MembersAtRest members = atRest(haloes, frames);
  return average(haloes, members, 3, [members] KITH_DEVICE(i64 member, int axis) {
    const int next = (axis + 1) % 3;
    const int last = (axis + 2) % 3;
    return members.position(member, next) * members.velocity(member, last) -
           members.position(member, last) * members.velocity(member, next);
  });
}

Shapes findShapes(const Haloes& haloes, const RestFrames& frames) {
  const MembersAtRest members = atRest(haloes, frames);
  const HaloRows tensors = average(haloes, members, 6, [members] KITH_DEVICE(i64 member, int column) {
    return members.position(member, column % 3) * members.position(member, (column + column / 3) % 3);
  });
  const Buffer<PrincipalAxes> solved = tabulate<PrincipalAxes>(
      haloes.device(), haloes.members.seen,
      [at = tensors.values.data()] KITH_DEVICE(i64 halo) { return PrincipalAxes(at + 6 * halo); });
  const PrincipalAxes* const axes = solved.data();
  const auto ratio = [axes] KITH_DEVICE(i64 halo, int column) {
    return squareRoot(axes[halo].eigenvalue(1 + column) / axes[halo].eigenvalue(0));
  };
  const auto component = [axes]
      KITH_DEVICE(i64 halo, int column) { return axes[halo].component(column / 3, column % 3); };
  return {tabulateRows(haloes, 2, ratio), tabulateRows(haloes, 9, component)};
}

}  // namespace kith::KITH_BACKEND
