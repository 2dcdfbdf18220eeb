#include "domain/properties/mass_curve.hpp"

#include "domain/catalogue/cube_root.hpp"
#include "src/geometry/ball.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr i64 kInnermostSkipped = 6;  // as in Gadget-4, since M(r) / r is mostly noise there

/// The radius of the greatest height, and of equal ones the innermost.
struct Peak {
  double height = 0;
  double radius = 0;

  KITH_HOST_DEVICE void add(const Peak& other) {
    if (other.height != height ? other.height > height : other.radius < radius) *this = other;
  }

  KITH_HOST_DEVICE double result() const { return radius; }
};

}  // namespace

HaloRows massesWithin(const Haloes& haloes, const MassCurve& curve, const HaloRows& radii) {
  const MassCurveView view = curve.view;
  const int columns = radii.columns;
  const double* const limits = radii.values.data();
  const Buffer<i64> units = sumParts<i64>(haloes, columns, [=] KITH_DEVICE(i64 halo, int column) {
    const double limit = limits[halo * columns + column];
    return view.unitsHere(halo, view.order.find(halo, [&](i64 i) { return view.order.radius(i) > limit; }));
  });
  return tabulateRows(haloes, columns, [view, columns, at = units.data()] KITH_DEVICE(i64 halo, int column) {
    return view.massOf(halo, at[halo * columns + column]);
  });
}

HaloRows halfMassRadii(const Haloes& haloes, const MassCurve& curve) {
  const MassCurveView view = curve.view;
  const RadialView order = view.order;
  const Buffer<Span> reaching = sumParts<Span>(haloes, 1, [view, order] KITH_DEVICE(i64 halo, int) {
    const i64 member = order.find(halo, [&](i64 i) { return 2 * view.unitsUpTo(halo, i) >= view.totalUnits(halo); });
    return member < order.end(halo) ? Span{order.radius(member), order.radius(member)} : Span{};
  });
  const Span* const outer = reaching.data();
  const Buffer<Span> below = sumParts<Span>(haloes, 1, [view, order, outer] KITH_DEVICE(i64 halo, int) {
    const i64 inside =
        view.unitsHere(halo, order.find(halo, [&](i64 i) { return order.radius(i) >= outer[halo].low; }));
    if (inside == 0) return Span{};
    const i64 member = order.find(halo, [&](i64 i) { return view.unitsHere(halo, i + 1) >= inside; });
    return Span{order.radius(member), order.radius(member)};
  });
  return tabulateRows(haloes, 1, [view, outer, inner = below.data()] KITH_DEVICE(i64 halo, int) {
    if (view.totalUnits(halo) == 0) return 0.0;
    return inner[halo].empty() ? outer[halo].low : (inner[halo].high + outer[halo].low) / 2;
  });
}

CircularPeaks findCircularPeaks(const Haloes& haloes, const MassCurve& curve) {
  const auto peakAt = [view = curve.view, groups = haloes.members.groups.data()] KITH_DEVICE(i64 member, int) {
    const i64 halo = groups[member];
    const double radius = view.order.radius(member);
    if (radius == 0 || view.order.placeOf(halo, member) < kInnermostSkipped) return Peak{};
    return Peak{static_cast<double>(view.unitsUpTo(halo, member)) / radius, radius};
  };
  HaloRows radii{foldGroups<Peak>(haloes.members, 1, peakAt), 1};
  const HaloRows inside = massesWithin(haloes, curve, radii);
  HaloRows masses = tabulateRows(haloes, 1,
                                 [radius = radii.values.data(), mass = inside.values.data()]
                                 KITH_DEVICE(i64 halo, int) { return radius[halo] > 0 ? mass[halo] : 0; });
  return {std::move(radii), std::move(masses)};
}

OwnSpheres findOwnSpheres(const Haloes& haloes, const MassCurve& curve, const std::vector<double>& densities) {
  constexpr double kBallVolume = unitBallVolume(3);
  const auto columns = static_cast<int>(densities.size());
  const Buffer<double> thresholds(haloes.device(), densities);
  const double* const density = thresholds.data();
  const auto massIfDense = [=, view = curve.view, groups = haloes.members.groups.data()]
      KITH_DEVICE(i64 member, int column) {
        const double radius = view.order.radius(member);
        const double mass = view.massOf(groups[member], view.unitsUpTo(groups[member], member));
        return Span{0, mass >= kBallVolume * density[column] * radius * radius * radius ? mass : 0};
      };
  const Buffer<Span> spans = foldGroups<Span>(haloes.members, columns, massIfDense);
  const Span* const dense = spans.data();
  const auto mass = [=] KITH_DEVICE(i64 halo, int column) { return dense[halo * columns + column].high; };
  const auto radius = [=] KITH_DEVICE(i64 halo, int column) {
    return cubeRoot(dense[halo * columns + column].high / (kBallVolume * density[column]));
  };
  return {tabulateRows(haloes, columns, radius), tabulateRows(haloes, columns, mass)};
}

}  // namespace kith::KITH_BACKEND
