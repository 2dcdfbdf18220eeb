#include "domain/subhaloes/waves.hpp"

#include <cmath>

#include "domain/catalogue/unwrapping.hpp"
#include "src/gravity/softening.hpp"

namespace kith::KITH_BACKEND {
namespace {

constexpr int kCurveBits = 48;

/// Far below what single precision resolves in a group, and large enough for its square to be a normal number.
constexpr double kLeastSupport = 0x1p-50;

/// A member as the caller gave it, but with its group in one piece.
struct UnwrappedMembers {
  // The columns of `operator()`, after the three offsets.
  static constexpr int kSupport = 3;
  static constexpr int kMass = 4;
  static constexpr int kColumns = 5;

  MembersView members;
  const Cut* cuts;
  Point<double> period;
  const double* softenings;  ///< For members that have none of their own: one, or one for each type.
  bool byType;

  KITH_DEVICE double offset(i64 member, int axis) const {
    return cuts[i64{members.groups[member]} * 3 + axis].offsetOf(members.position(member, axis), period[axis]);
  }

  KITH_DEVICE double support(i64 member) const {
    const double own = members.layout.softening > 0 ? members.real(member, members.layout.softening) : 0;
    return kSupportInSoftenings * (own > 0 ? own : softenings[byType ? members.type(member) : 0]);
  }

  KITH_DEVICE Span operator()(i64 member, int column) const {
    const double value = column == kMass      ? members.mass(member)
                         : column == kSupport ? support(member)
                                              : offset(member, column);
    return {value, value};
  }
};

/// A group's own units, in which single precision is enough whatever the caller's units are.
struct GroupUnits {
  double middle[3];
  double perLength;
  double perMass;
  double perVelocity;
};

/// One over a power of two that is above `value`.
KITH_DEVICE double inverseBound(double value) {
  int exponent = 0;
  std::frexp(value, &exponent);
  return std::ldexp(1.0, -exponent);
}

/// Collective.
Buffer<GroupUnits> chooseUnits(const Members& members, const UnwrappedMembers& unwrapped,
                               const CatalogueOptions& options) {
  const Buffer<Span> spans = foldGroups<Span>(members, UnwrappedMembers::kColumns, unwrapped);
  return tabulate<GroupUnits>(members.runtime.device, members.seen,
                              [all = spans.data(), strength = options.gravitational_constant / options.scale_factor]
                              KITH_DEVICE(i64 group) {
                                const Span* const span = all + group * UnwrappedMembers::kColumns;
                                GroupUnits units{};
                                double length = span[UnwrappedMembers::kSupport].high;
                                for (int axis = 0; axis < 3; ++axis) {
                                  units.middle[axis] = span[axis].high / 2;
                                  length = greater(length, span[axis].high);
                                }
                                units.perLength = inverseBound(length);
                                units.perMass = inverseBound(span[UnwrappedMembers::kMass].high);
                                units.perVelocity = squareRoot(units.perMass / units.perLength / strength);
                                return units;
                              });
}

/// A member in its group's units.
struct ScaledMembers {
  UnwrappedMembers given;
  const GroupUnits* unitsOfGroup;
  double velocityFactor;
  double expansion;  ///< Velocity over comoving distance.

  KITH_DEVICE Body body(i64 member) const {
    const GroupUnits& units = unitsOfGroup[given.members.groups[member]];
    Body body{{},
              static_cast<float>(given.members.mass(member) * units.perMass),
              static_cast<float>(greater(given.support(member) * units.perLength, kLeastSupport))};
    for (int axis = 0; axis < 3; ++axis) {
      body.at[axis] = static_cast<float>((given.offset(member, axis) - units.middle[axis]) * units.perLength);
    }
    return body;
  }

  /// The Hubble flow is taken from the group's middle. Any other origin would only shift all velocities alike.
  KITH_DEVICE Motion motion(i64 member) const {
    const MembersView& members = given.members;
    const GroupUnits& units = unitsOfGroup[members.groups[member]];
    const double heat = members.layout.internalEnergy > 0 ? members.real(member, members.layout.internalEnergy) : 0;
    Motion motion{{}, static_cast<float>(heat * units.perVelocity * units.perVelocity)};
    for (int axis = 0; axis < 3; ++axis) {
      const double peculiar = velocityFactor * members.real(member, members.layout.velocity + axis);
      const double flow = expansion * (given.offset(member, axis) - units.middle[axis]);
      motion.velocity[axis] = static_cast<float>((peculiar + flow) * units.perVelocity);
    }
    return motion;
  }
};

/// Sorts the `offered` members by candidate, and along a curve through their group. The ranks get equal shares, so a
/// large candidate is spread over many. Collective.
std::pair<ExchangePlan, Grouping> sortByCandidate(const Members& members, const ScaledMembers& scaled,
                                                  HilbertCurve hilbert, const Buffer<u32>& offered,
                                                  Buffer<int> labels) {
  const Runtime& runtime = members.runtime;
  Device& device = runtime.device;
  const u32* const member = offered.data();
  const int* const label = labels.data();
  const auto labelOf = [=] KITH_DEVICE(i64 i) -> int { return label[member[i]]; };
  const int labelBits = bitWidth(runtime.comm.max(reduce(device, offered.size(), 0, labelOf, Most{})));
  Records keys{{device, 2 * offered.size()}, 2};
  forEach(device, offered.size(), [=, firstGroup = members.firstSeen, out = keys.words.data()] KITH_DEVICE(i64 i) {
    const Body body = scaled.body(member[i]);
    const u64 group = firstGroup + scaled.given.members.groups[member[i]];
    out[2 * i] = group << labelBits | label[member[i]];
    out[2 * i + 1] =
        hilbert.key(Point<float>{{body.at[0], body.at[1], body.at[2]}}, Cube{{{-0.5, -0.5, -0.5}}, 1}, kCurveBits);
  });
  labels = {};
  ExchangePlan plan = planSort(runtime, keys, {bitWidth(members.total) + labelBits, kCurveBits, 0});
  return {std::move(plan), Grouping::byKey(runtime, keys.column(device, 0))};
}

/// Offers the members that nothing holds yet to their candidates in one wave. Collective.
void unbindWave(const Members& members, const ScaledMembers& scaled, HilbertCurve hilbert, Buffer<int> labels,
                i64 smallest, i64 firstNumber, Bond* bonds) {
  Device& device = members.runtime.device;
  const Buffer<u32> offered = select(device, members.count(), [bonds, label = labels.data()] KITH_DEVICE(i64 member) {
    return label[member] >= 0 && bonds[member].subhalo < 0;
  });
  const auto [plan, candidates] = sortByCandidate(members, scaled, hilbert, offered, std::move(labels));
  const u32* const member = offered.data();
  const auto bodyOf = [=] KITH_DEVICE(i64 i) -> Body { return scaled.body(member[i]); };
  const auto motionOf = [=] KITH_DEVICE(i64 i) -> Motion { return scaled.motion(member[i]); };
  Buffer<Body> bodies = plan.forward(tabulate<Body>(device, offered.size(), bodyOf).data());
  Buffer<Motion> motions = plan.forward(tabulate<Motion>(device, offered.size(), motionOf).data());
  const Buffer<Bond> found =
      plan.backward(unbind(candidates, std::move(bodies), std::move(motions), smallest, firstNumber).data());
  device.copyRows({bonds, found.data(), found.size(), sizeof(Bond), member});
}

}  // namespace

Buffer<Bond> bindMembers(const Members& members, const SubhaloCandidates& candidates, const Space<double>& space,
                         HilbertCurve hilbert, const CatalogueOptions& options) {
  const Runtime& runtime = members.runtime;
  Device& device = runtime.device;
  const Phase unbinding(runtime, "unbind");
  const Buffer<Cut> cuts = cutGroups(members, space);
  const Buffer<double> softenings(device, options.softening);
  const UnwrappedMembers unwrapped{members.view(), cuts.data(), space.period, softenings.data(), softenings.size() > 1};
  const Buffer<GroupUnits> units = chooseUnits(members, unwrapped, options);
  const ScaledMembers scaled{unwrapped, units.data(), options.velocity_factor,
                             options.scale_factor * options.hubble_rate};

  Buffer<Bond> bonds = tabulate<Bond>(device, members.count(), [] KITH_DEVICE(i64 /*member*/) { return Bond{}; });
  const i64 total = runtime.comm.sum(members.count());
  for (int wave = 0; wave < candidates.waves(); ++wave) {
    runtime.reportProgress("unbind", wave, candidates.waves());
    unbindWave(members, scaled, hilbert, candidates.labels(wave), options.link_neighbours, wave * total, bonds.data());
  }
  runtime.reportProgress("unbind", 1, 1);
  return bonds;
}

}  // namespace kith::KITH_BACKEND
