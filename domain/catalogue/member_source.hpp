// Makes the record of each member from the caller's particles.
#pragma once

#include "domain/catalogue/members.hpp"
#include "domain/catalogue/particles.hpp"

namespace kith::KITH_BACKEND {

/// A layout with the fields that the options need. `marksLinking` tells linking points from attached particles.
template <class Real>
MemberLayout chooseLayout(const ParticlesView& linking, const ParticlesView& attached, int dimensions,
                          const CatalogueOptions& options, bool marksLinking) {
  MemberLayout layout{.dimensions = dimensions, .narrow = sizeof(Real) == sizeof(float)};
  const auto widthOf = [&](FieldView ParticlesView::* field) {
    return greater((linking.*field).width, (attached.*field).width);
  };
  if (widthOf(&ParticlesView::types) > 0) layout.typeBits = bitWidth(options.type_count - 1);

  int reals = MemberLayout::kPosition + dimensions;
  const auto takeReals = [&](FieldView ParticlesView::* field) {
    if (widthOf(field) == 0) return 0;
    for (const FieldView& given : {linking.*field, attached.*field}) layout.narrow &= given.width == 0 || !given.wide;
    return std::exchange(reals, reals + widthOf(field));
  };
  layout.velocity = reals;
  layout.velocities = widthOf(&ParticlesView::velocities);
  layout.values = widthOf(&ParticlesView::values);
  takeReals(&ParticlesView::velocities);
  takeReals(&ParticlesView::values);
  if (options.subhaloes) {
    layout.softening = takeReals(&ParticlesView::softenings);
    layout.internalEnergy = takeReals(&ParticlesView::internalEnergies);
  } else {
    layout.potential = takeReals(&ParticlesView::potentials);
  }

  layout.width = layout.narrow ? static_cast<int>(divideUp(reals, 2)) + 1 : reals;
  const auto takeWords = [&](int words) { return words > 0 ? std::exchange(layout.width, layout.width + words) : 0; };
  layout.mass = takeWords(widthOf(&ParticlesView::masses));
  layout.links = takeWords(marksLinking ? 1 : 0);
  layout.index = takeWords(options.member_indices ? 1 : 0);
  layout.candidates = widthOf(&ParticlesView::candidates);
  layout.candidate = takeWords(layout.candidates);
  return layout;
}

/// A source for `sortLocally`. The items are the tree's points by tree index, and then the attached particles.
template <class Real>
struct MemberSource {
  MemberLayout layout;
  PointsView<Real> points;
  PointSource<Real> attachedPoints;
  ParticlesView linking;
  ParticlesView attached;
  const TreeIndex* roots;
  const i64* groupAtRoot;
  const i64* groupOfAttached;
  IndexMap globalIndices;

  KITH_DEVICE bool links(i64 item) const { return item < points.count; }
  KITH_DEVICE i64 group(i64 item) const {
    return links(item) ? groupAtRoot[roots[item]] : groupOfAttached[item - points.count];
  }

  KITH_DEVICE u64 key(i64 item, int word) const {
    if (word == 1) return links(item) ? linking.id(points.localIndices[item]) : attached.id(item - points.count);
    const u64 type = links(item) ? linking.type(points.localIndices[item]) : attached.type(item - points.count);
    return group(item) << layout.typeBits | type;
  }

  KITH_DEVICE void write(i64 item, u64* row) const {
    row[0] = key(item, 0);
    row[1] = key(item, 1);
    if (links(item)) {
      describe(row, points(item), linking, points.localIndices[item]);
      if (layout.index > 0) row[layout.index] = globalIndices(points.localIndices[item]);
    } else {
      describe(row, attachedPoints(item - points.count), attached, item - points.count);
      if (layout.index > 0) row[layout.index] = attached.firstDefaultId + item - points.count;
    }
    if (layout.links > 0) row[layout.links] = links(item) ? 1 : 0;
  }

  KITH_DEVICE void describe(u64* row, const Point<Real>& point, const ParticlesView& fields, i64 i) const {
    int next = MemberLayout::kPosition;
    u64 half = 0;
    const auto append = [&](double given) {
      const double value = given + 0.0;  // turns -0 into +0
      if (layout.narrow) {
        const u64 bits = bitCast<u32>(static_cast<float>(value));
        row[next / 2 + 1] = half = next % 2 == 0 ? bits : half | bits << 32;
      } else {
        row[next] = bitCast<u64>(value);
      }
      ++next;
    };
    const auto orZero = [&](const FieldView& field) { return field.width > 0 ? field.real(i) : 0; };
    forAxes(layout.dimensions, [&](int axis) { append(point[axis]); });
    for (int c = 0; c < layout.velocities; ++c) append(fields.velocities.real(i, c));
    for (int c = 0; c < layout.values; ++c) append(fields.values.real(i, c));
    if (layout.softening > 0) append(orZero(fields.softenings));
    if (layout.internalEnergy > 0) append(orZero(fields.internalEnergies));
    if (layout.potential > 0) append(fields.potentials.real(i));
    if (layout.mass > 0) row[layout.mass] = bitCast<u64>(fields.mass(i) + 0.0);
    for (int c = 0; c < layout.candidates; ++c) row[layout.candidate + c] = fields.candidates.integer(i, c);
  }
};

template <class Real>
Records recordMembers(Device& device, const MemberSource<Real>& source, const Records::KeyBits& bits) {
  const i64 items = source.points.count + source.attachedPoints.count;
  checkItemCount(items);
  return sortLocally(device, select(device, items, [source] KITH_DEVICE(i64 item) { return source.group(item) >= 0; }),
                     source, source.layout.width, bits);
}

}  // namespace kith::KITH_BACKEND
